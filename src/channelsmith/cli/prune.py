"""The prune command."""

from pathlib import Path

import click

from channelsmith.cli.command import command, json_option
from channelsmith.cli.output import print_json, say
from channelsmith.cli.own_channel import channel_option
from channelsmith.pipeline.prune import prune_channel
from channelsmith.util.json_object import JsonObject, about
from channelsmith.util.units import format_size, parse_duration


class PruneOutput(JsonObject):
    """What was deleted, or without --yes what would be."""

    removed: list[str] = about("The paths in the channel: package files under every label, and then shards.")
    bytes: int = about("Their size. A file that several labels share in a folder counts once.")
    dry_run: bool = about("True if nothing was deleted, because --yes was not given.")


@command()
@channel_option("The channel: a folder or an s3:// address.")
@click.option(
    "--keep",
    type=click.IntRange(min=1),
    required=True,
    metavar="N",
    help="Keep the N newest builds of each package, for each stack and platform.",
)
@click.option("--older-than", metavar="AGE", help="Delete only builds that are older than this, such as 90d.")
@click.option("--yes", is_flag=True, help="Delete the files. Without it, they are only listed.")
@json_option(PruneOutput)
@click.pass_obj
def prune(folder: Path, channel: str, keep: int, older_than: str | None, yes: bool, as_json: bool) -> None:
    """Delete old builds from a channel, and the index shards that no client needs any more.

    It keeps what users get now, what a kept package needs, and inside a project what its locks name. The
    name of a deleted package can never be published with other content. Users' own locks are not known to
    it, so look at the list before you give --yes.
    """
    age = None if older_than is None else parse_duration(older_than)
    result = prune_channel(folder, channel, keep=keep, older_than=age, dry_run=not yes)
    if as_json:
        print_json(PruneOutput.from_attributes(result, dry_run=not yes))
        return
    for path in result.removed:
        say(f"{'deleted' if yes else 'would delete'} {path}")
    if not result.removed:
        say("There is nothing to delete.")
    elif yes:
        say(f"Freed {format_size(result.bytes)}.")
    else:
        say(f"Nothing was deleted. Give --yes to delete these, and to free {format_size(result.bytes)}.")
