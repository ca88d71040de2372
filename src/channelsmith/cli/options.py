"""The options that several commands share."""

from collections.abc import Callable

import click

from channelsmith.builder import DEFAULT_ENGINE, ENGINES
from channelsmith.cli.command import Function, argument

recipes_argument = argument("recipes", "[RECIPE]...", "Only these recipes. By default, all.", nargs=-1)
platform_option = click.option(
    "--platform", metavar="P", help="Only this platform, such as linux-ppc64le. By default, all."
)
source_option = click.option(
    "--source",
    "sources",
    multiple=True,
    metavar="NAME=PATH",
    help="Use this tarball or checkout as the source of the recipe NAME. May be repeated.",
)
offline_option = click.option(
    "--offline", is_flag=True, help="Download nothing, and use only what is in the cache."
)
_engine_option = click.option(
    "--engine",
    type=click.Choice(ENGINES),
    default=DEFAULT_ENGINE,
    show_default=True,
    help="The program that builds the packages.",
)
_jobs_option = click.option(
    "--jobs",
    "max_jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Run at most N builds at once. By default, one for each core, up to 4; on a cluster, 64.",
)
_scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Do the work on a Dask cluster. Give the scheduler's address or its scheduler file; or give "
    "slurm or lsf to start workers as batch jobs.",
)


def stack_option(default: str) -> Callable[[Function], Function]:
    """`default` says in words which stacks the command takes without the option."""
    text = f"Only this stack. May be repeated. Without it, {default}."
    return click.option("--stack", "stacks", multiple=True, metavar="S", help=text)


def building_options(command: Function) -> Function:
    """Add the options that build and run share."""
    for option in (source_option, _scheduler_option, _jobs_option, _engine_option, platform_option):
        command = option(command)
    return stack_option("the default stacks")(command)
