"""The option and the argument that name a channel. Inside a project, they default to the project's own."""

from collections.abc import Callable
from pathlib import Path

import click

from channelsmith.cli.command import Function, argument

_DEFAULT = "By default, the project's own."


def own_channel(folder: Path) -> Path | None:
    """The channel of the project in `folder`, which need not exist yet. None if there is no project."""
    # Imported here, so that a command that names its channel does not wait for it.
    from channelsmith.project import CONFIG_FILE, load_project

    return load_project(folder).channel if (folder / CONFIG_FILE).exists() else None


def _or_own(
    usage: str, convert: Callable[[str], object]
) -> Callable[[click.Context, object, str | None], object]:
    def callback(context: click.Context, parameter: object, given: str | None) -> object:
        if given is not None:
            return convert(given)
        if channel := own_channel(context.obj):
            return convert(str(channel))
        raise click.UsageError(
            f"No channel was named, and {context.obj.resolve()} is not a project. "
            f"Give {usage}, or name the project with -C DIR.",
            context,
        )

    return callback


def channel_option(
    text: str, *, flag: str = "--channel", metavar: str = "CHANNEL", convert: Callable[[str], object] = str
) -> Callable[[Function], Function]:
    callback = _or_own(f"{flag} {metavar}", convert)
    return click.option(flag, metavar=metavar, callback=callback, help=f"{text} {_DEFAULT}")


def channel_argument(text: str, *, convert: Callable[[str], object] = str) -> Callable[[Function], Function]:
    callback = _or_own("CHANNEL", convert)
    return argument("channel", "[CHANNEL]", f"{text} {_DEFAULT}", required=False, callback=callback)
