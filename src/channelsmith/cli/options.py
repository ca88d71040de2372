"""Options that several project commands share."""

from collections.abc import Callable

import click

from channelsmith.builder import DEFAULT_ENGINE, ENGINES

stack_option = click.option(
    "--stack", "stacks", multiple=True, metavar="S", help="Only this stack; may repeat."
)
platform_option = click.option("--platform", metavar="P", help="Only this platform, such as linux-ppc64le.")
source_option = click.option(
    "--source", "sources", multiple=True, metavar="NAME=PATH", help="A tarball or checkout for that recipe."
)
offline_option = click.option("--offline", is_flag=True, help="Use only what the cache holds.")
engine_option = click.option(
    "--engine", type=click.Choice(ENGINES), default=DEFAULT_ENGINE, help="The program that builds."
)
jobs_option = click.option(
    "--jobs", "most_jobs", type=click.IntRange(min=1), metavar="N", help="The most builds at once."
)
scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Work on a Dask cluster: its address or scheduler file, slurm or lsf.",
)


def building_options(command: Callable[..., None]) -> Callable[..., None]:
    """Those that build and run share."""
    shared = (stack_option, platform_option, engine_option, jobs_option, scheduler_option, source_option)
    for option in reversed(shared):
        command = option(command)
    return command
