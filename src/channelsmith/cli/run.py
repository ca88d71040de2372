"""run."""

from pathlib import Path

import click

from channelsmith.builder.builder import Builder
from channelsmith.cli.build_report import build_report, job_json, say_not_built
from channelsmith.cli.cluster import open_machines
from channelsmith.cli.options import building_options
from channelsmith.cli.output import json_option, print_json, say
from channelsmith.pipeline.stages import Pipeline, require_passes
from channelsmith.plan.inputs import open_planner
from channelsmith.plan.selection import jobs_to_build, split_by_source
from channelsmith.smoke.client import served
from channelsmith.smoke.payload.session import is_failure, summary


@click.command()
@building_options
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
    report = build_report(outcomes, left)
    if as_json:
        waiting = [job_json(job) | {"needs": level} for job, level in delivery.waiting.items()]
        print_json(report | {"waiting": waiting, "acceptance": accepted})
        return
    built = sum(outcome.built for outcome in outcomes)
    say(f"\n{built} built, {len(outcomes) - built} up to date. The channel is {planner.project.channel}")
    for job, level in delivery.waiting.items():
        say(f"  {job} stays in staging until it has the evidence {level}")
    if "ran-gpu" in delivery.waiting.values():
        say("Take them to a GPU with 'smoke --stack S --bundle FILE', --record the result, and run again.")
    say_not_built(report)
    others = [name for name in planner.project.config.stacks if all(job.stack != name for job in jobs)]
    if others and not stacks:
        say("\nNot built, as their stack is no default one:")
        for name in others:
            recipes = ", ".join(planner.project.config.stacks[name].recipes)
            say(f"  {recipes}: channelsmith run --stack {name}")
    say(f"\nTo serve it: channelsmith serve {planner.project.channel} --port 8080")
    for line in summary(accepted) if accepted else ():
        say(line)
