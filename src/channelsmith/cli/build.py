"""build. It loads the planner and the builder only when it needs them, so that it can answer at once."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from channelsmith.builder.noop_cache import NoOpCache
from channelsmith.cli.build_report import build_report, say_not_built
from channelsmith.cli.options import building_options, offline_option
from channelsmith.cli.output import json_option, print_json, say
from channelsmith.util.errors import ChannelsmithError

# Recipes, stacks and platform.
Selection = tuple[tuple[str, ...], tuple[str, ...], str | None]


@click.command()
@click.argument("recipes", metavar="[RECIPE]...", nargs=-1)
@building_options
@offline_option
@click.option(
    "--check-reproducible", "twice", is_flag=True, help="Build each job again, and compare the bytes."
)
@json_option
@click.pass_obj
def build(
    folder: Path,
    recipes: tuple[str, ...],
    stacks: tuple[str, ...],
    platform: str | None,
    engine: str,
    most_jobs: int | None,
    scheduler: str | None,
    sources: tuple[str, ...],
    offline: bool,
    twice: bool,
    as_json: bool,
) -> None:
    """Build the jobs that are out of date; without --stack, those of the default stacks."""
    selection = (recipes, stacks, platform)
    report = None if sources or twice else NoOpCache(folder, selection).read()
    if report is None:
        report = _build(
            folder, selection, sources, engine, most_jobs, scheduler, offline=offline, twice=twice
        )
        if not sources:
            _leave_receipt(folder, selection)
    if as_json:
        print_json(report)
        return
    for job in report["jobs"]:
        say(f"{'built     ' if job['built'] else 'up to date'}  {job['package']}")
    say_not_built(report)


def _build(
    folder: Path,
    selection: Selection,
    sources: tuple[str, ...],
    engine: str,
    most_jobs: int | None,
    scheduler: str | None,
    *,
    offline: bool,
    twice: bool,
) -> dict[str, Any]:
    from channelsmith.builder.outcome import unchanged
    from channelsmith.plan.inputs import open_planner
    from channelsmith.plan.selection import partition_jobs

    planner = open_planner(folder, sources, offline=offline)
    taken, left = partition_jobs(planner.project, planner.sources, *selection)
    if (outcomes := unchanged(planner, taken)) is None:
        from channelsmith.builder.builder import Builder
        from channelsmith.cli.cluster import open_machines

        with open_machines(planner, scheduler, engine, offline=offline) as machines:
            most_jobs = most_jobs or machines.most_jobs
            outcomes = Builder(planner, offline=offline, maker=machines.maker, jobs=most_jobs).build(taken)
    if twice:
        from channelsmith.builder.executor import LocalExecutor
        from channelsmith.builder.reproduce import check_reproducible

        checked = {each.job: each.built for each in outcomes if each.job in taken or not selection[0]}
        check_reproducible(planner, LocalExecutor(planner, offline=offline, engine=engine), checked)
    return build_report(outcomes, left)


def _leave_receipt(folder: Path, selection: Selection) -> None:
    """From a new plan, as the project may have been edited while it was built."""
    from channelsmith.builder.outcome import has_external_inputs, unchanged
    from channelsmith.plan.inputs import open_planner
    from channelsmith.plan.selection import partition_jobs

    receipt = NoOpCache(folder, selection)
    with suppress(ChannelsmithError):
        planner = open_planner(folder)
        taken, left = partition_jobs(planner.project, planner.sources, *selection)
        if not has_external_inputs([*taken, *left]) and (outcomes := unchanged(planner, taken)):
            receipt.keep(build_report(outcomes, left))
