"""The clean command."""

from pathlib import Path

import click

from channelsmith.cli.command import command, json_option
from channelsmith.cli.output import print_json, print_table, say
from channelsmith.util.cache import cache_dir
from channelsmith.util.cache_gc import clean_cache
from channelsmith.util.json_object import JsonObject, about
from channelsmith.util.units import format_size


class CleanOutput(JsonObject):
    """What was removed from the cache."""

    cache: Path = about("The cache's folder.")
    removed: bool = about("False in a dry run.")
    bytes: dict[str, int] = about("The size of each part of the cache that was, or would be, removed.")


@command()
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Also remove downloads and tools. Getting them back needs a network.",
)
@click.option("--dry-run", is_flag=True, help="Show the sizes, and remove nothing.")
@json_option(CleanOutput)
def clean(everything: bool, dry_run: bool, as_json: bool) -> None:
    """Remove the compile caches and the unpacked packages from the cache.

    The cache is the folder in CHANNELSMITH_CACHE, or else ~/.cache/channelsmith. No project or channel is
    touched. It refuses while a build is using the cache.
    """
    sizes = clean_cache(everything=everything, dry_run=dry_run)
    if as_json:
        print_json(CleanOutput(cache=cache_dir(), removed=not dry_run, bytes=sizes))
        return
    if sizes:
        print_table(("PART", "SIZE"), [(name, format_size(size)) for name, size in sizes.items()])
    say(f"{'Would remove' if dry_run else 'Removed'} {format_size(sum(sizes.values()))} from {cache_dir()}.")
