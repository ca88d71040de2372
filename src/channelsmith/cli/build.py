"""build and run."""

from collections.abc import Sequence
from pathlib import Path

import click

from channelsmith.build import DEFAULT_ENGINE, ENGINES
from channelsmith.build.outcome import Outcome, unchanged
from channelsmith.cli.cluster import open_machines, scheduler_option
from channelsmith.cli.options import offline_option, platform_option, source_option, stack_option
from channelsmith.cli.output import json_option, print_json, say
from channelsmith.cli.project import open_planner
from channelsmith.plan.jobs import Job
from channelsmith.plan.selection import build_command, jobs_to_build, split_by_source

_engine_option = click.option(
    "--engine", type=click.Choice(ENGINES), default=DEFAULT_ENGINE, help="The program that builds."
)
_jobs_option = click.option(
    "--jobs", "most_jobs", type=click.IntRange(min=1), metavar="N", help="The most builds at once."
)


def _job_json(job: Job, package: Path | None = None, built: bool = False) -> dict[str, object]:
    where = {"recipe": job.name, "stack": job.stack, "platform": job.platform.subdir}
    return where | {"built": built, "package": package}


def _outcomes_json(outcomes: Sequence[Outcome], left: Sequence[Job]) -> dict[str, object]:
    return {
        "jobs": [_job_json(outcome.job, outcome.package, outcome.built) for outcome in outcomes],
        "not_built": [_job_json(job) | {"command": build_command(job)} for job in left],
    }


def _say_left(left: Sequence[Job]) -> None:
    if left:
        say(
            "\nNot built, as no package registry serves the source (add --source NAME=PATH without internet):"
        )
    for job in left:
        say(f"  {job}: {build_command(job)}")


@click.command()
@click.argument("recipes", metavar="[RECIPE]...", nargs=-1)
@stack_option
@platform_option
@_engine_option
@_jobs_option
@scheduler_option
@source_option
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
    planner = open_planner(folder, sources, offline=offline)
    jobs = jobs_to_build(planner.project, recipes, stacks, platform)
    taken, left = (jobs, []) if recipes else split_by_source(jobs, planner.sources)
    if (outcomes := unchanged(planner, taken)) is None:
        from channelsmith.build.builder import Builder

        with open_machines(planner, scheduler, engine, offline=offline) as machines:
            most_jobs = most_jobs or machines.most_jobs
            outcomes = Builder(planner, offline=offline, maker=machines.maker, jobs=most_jobs).build(taken)
    if twice:
        from channelsmith.build.maker import LocalMaker
        from channelsmith.build.reproduce import check_reproducible

        checked = {each.job: each.built for each in outcomes if each.job in taken or not recipes}
        check_reproducible(planner, LocalMaker(planner, offline=offline, engine=engine), checked)
    if as_json:
        print_json(_outcomes_json(outcomes, left))
        return
    for outcome in outcomes:
        say(f"{'built     ' if outcome.built else 'up to date'}  {outcome.package}")
    _say_left(left)


@click.command()
@stack_option
@platform_option
@_engine_option
@_jobs_option
@scheduler_option
@source_option
@json_option
@click.pass_obj
def run(
    folder: Path,
    stacks: tuple[str, ...],
    platform: str | None,
    engine: str,
    most_jobs: int | None,
    scheduler: str | None,
    sources: tuple[str, ...],
    as_json: bool,
) -> None:
    """The main job: build, audit, publish to staging, install with conda, smoke-test, promote."""
    from channelsmith.build.builder import Builder
    from channelsmith.pipeline import Pipeline, require_passes
    from channelsmith.smoke.client import served
    from channelsmith.smoke.payload.session import is_failure, summary

    planner = open_planner(folder, sources)
    jobs = jobs_to_build(planner.project, (), stacks, platform)
    taken, left = split_by_source(jobs, planner.sources)
    with open_machines(planner, scheduler, engine) as machines:
        outcomes = Builder(planner, maker=machines.maker, jobs=most_jobs or machines.most_jobs).build(taken)
        # What the user built earlier by name goes along.
        left = [job for job in left if not planner.ledger.latest(job)]
        pipeline = Pipeline(planner, [job for job in jobs if job not in left])
        pipeline.stage()
        if machines.tester:
            require_passes(pipeline.smoke_side_by_side(machines.tester))
    with served(planner.project) as channel:
        if not machines.tester:
            require_passes(pipeline.smoke(channel, None, again=False))
        delivery = pipeline.promote()
        accepted = pipeline.accept(channel)
    if accepted and any(map(is_failure, accepted["packages"])):
        require_passes([accepted])
    if as_json:
        waiting = [_job_json(job) | {"needs": level} for job, level in delivery.waiting.items()]
        print_json(_outcomes_json(outcomes, left) | {"waiting": waiting, "acceptance": accepted})
        return
    built = sum(outcome.built for outcome in outcomes)
    say(f"\n{built} built, {len(outcomes) - built} up to date. The channel is {planner.project.channel}")
    for job, level in delivery.waiting.items():
        say(f"  {job} stays in staging until it has the evidence {level}")
    if "ran-gpu" in delivery.waiting.values():
        say("Take them to a GPU with 'smoke --stack S --bundle FILE', --record the result, and run again.")
    _say_left(left)
    others = [name for name in planner.project.config.stacks if all(job.stack != name for job in jobs)]
    if others and not stacks:
        say("\nNot built, as their stack is no default one:")
        for name in others:
            recipes = ", ".join(planner.project.config.stacks[name].recipes)
            say(f"  {recipes}: channelsmith run --stack {name}")
    say(f"\nTo serve it: channelsmith serve {planner.project.channel} --port 8080")
    for line in summary(accepted) if accepted else ():
        say(line)
