"""clean."""

import click

from channelsmith.builder.cache_gc import clean_cache
from channelsmith.cli.output import json_option, print_json, print_table, say
from channelsmith.util.cache import cache_dir
from channelsmith.util.units import format_size


@click.command()
@click.option("--all", "everything", is_flag=True, help="Downloads and tools too, which need a network.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@json_option
def clean(everything: bool, dry_run: bool, as_json: bool) -> None:
    """Empty the compile caches and the unpacked packages. No project or channel is touched."""
    sizes = clean_cache(everything=everything, dry_run=dry_run)
    if as_json:
        print_json({"cache": cache_dir(), "removed": not dry_run, "bytes": sizes})
        return
    if sizes:
        print_table(("PART", "SIZE"), [(name, format_size(size)) for name, size in sizes.items()])
    say(f"{'Would remove' if dry_run else 'Removed'} {format_size(sum(sizes.values()))} from {cache_dir()}.")
