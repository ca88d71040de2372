"""The option and the argument that name a channel. Inside a project, they default to the project's own."""

from collections.abc import Callable
from pathlib import Path

import click

from channelsmith.cli.command import Function, argument
from channelsmith.util.errors import InputError

_DEFAULT = "By default, the project's own."


def _own_channel(context: click.Context, usage: str, may_be_new: bool) -> Path:
    # Imported here, so that a command that names its channel does not wait for it.
    from channelsmith.project import CONFIG_FILE, load_project

    folder: Path = context.obj
    if not (folder / CONFIG_FILE).exists():
        raise click.UsageError(
            f"No channel was named, and {folder.resolve()} is not a project. "
            f"Give {usage}, or name the project with -C DIR.",
            context,
        )
    channel = load_project(folder).channel
    if not may_be_new and not channel.exists():
        raise InputError(
            f"the project has no channel yet: there is no {channel}",
            f"'channelsmith run' makes it. For another channel, give {usage}.",
        )
    return channel


def _or_own(
    usage: str, convert: Callable[[str], object], may_be_new: bool = False
) -> Callable[[click.Context, object, str | None], object]:
    def callback(context: click.Context, parameter: object, given: str | None) -> object:
        return convert(str(_own_channel(context, usage, may_be_new)) if given is None else given)

    return callback


def channel_option(
    text: str,
    *,
    flag: str = "--channel",
    metavar: str = "CHANNEL",
    convert: Callable[[str], object] = str,
    may_be_new: bool = False,
) -> Callable[[Function], Function]:
    """`may_be_new` is for a command that makes the channel if need be."""
    callback = _or_own(f"{flag} {metavar}", convert, may_be_new)
    return click.option(flag, metavar=metavar, callback=callback, help=f"{text} {_DEFAULT}")


def channel_argument(text: str, *, convert: Callable[[str], object] = str) -> Callable[[Function], Function]:
    callback = _or_own("CHANNEL", convert)
    return argument("channel", "[CHANNEL]", f"{text} {_DEFAULT}", required=False, callback=callback)
