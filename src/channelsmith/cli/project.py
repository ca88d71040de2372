"""init, plan, lock, lint and add-platform."""

from pathlib import Path

import click

from channelsmith.authoring import new_platform
from channelsmith.cli.options import platform_option, source_option, stack_option
from channelsmith.cli.output import json_option, print_json, print_table, report_findings, say
from channelsmith.conda.platforms import platform_named
from channelsmith.plan.inputs import open_planner
from channelsmith.plan.jobs import select_jobs, with_prerequisites
from channelsmith.project import load_project
from channelsmith.project.stock import create_project
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.progress import log


@click.command()
@click.argument("folder", metavar="DIR", type=Path)
@json_option
def init(folder: Path, as_json: bool) -> None:
    """Make a new project with the stock recipes and stacks."""
    create_project(folder)
    if as_json:
        print_json({"project": str(folder.resolve())})
    else:
        say(f"Made a project in {folder}. Next: channelsmith -C {folder} run")


@click.command()
@click.argument("recipes", metavar="[RECIPE]...", nargs=-1)
@stack_option
@platform_option
@source_option
@json_option
@click.pass_obj
def plan(
    folder: Path,
    recipes: tuple[str, ...],
    stacks: tuple[str, ...],
    platform: str | None,
    sources: tuple[str, ...],
    as_json: bool,
) -> None:
    """List every job, its evidence, and why it would be built."""
    planner = open_planner(folder, sources)
    jobs = select_jobs(planner.project, recipes, stacks, platform)
    if not recipes:
        asked = {job.platform for job in jobs}
        jobs = [job for job in with_prerequisites(jobs) if job.platform in asked]
    statuses = [(job, planner.status(job)) for job in jobs]
    if as_json:
        entries = [
            {
                "recipe": job.name,
                "version": job.recipe.version,
                "stack": job.stack,
                "platform": job.platform.subdir,
                "pins": job.recipe.pins,
                "up_to_date": not status.reason,
                "reason": status.reason or None,
                "evidence": status.evidence,
                "package": planner.ledger.package(status.build) if status.build else None,
            }
            for job, status in statuses
        ]
        print_json({"jobs": entries})
        return
    rows = [
        (job.stack, job.platform.subdir, job.name, job.recipe.version, s.evidence, s.reason or "up to date")
        for job, s in statuses
    ]
    print_table(("STACK", "PLATFORM", "RECIPE", "VERSION", "EVIDENCE", "STATE"), rows)


@click.command()
@click.argument("recipes", metavar="[RECIPE]...", nargs=-1)
@stack_option
@platform_option
@click.option("--update", is_flag=True, help="Move to the newest packages that fit.")
@json_option
@click.pass_obj
def lock(
    folder: Path,
    recipes: tuple[str, ...],
    stacks: tuple[str, ...],
    platform: str | None,
    update: bool,
    as_json: bool,
) -> None:
    """Pin each job's environments under channel/locks."""
    from channelsmith.conda.solver import Solver
    from channelsmith.plan.lock.resolve import lock_jobs

    before = open_planner(folder)
    project = before.project
    jobs = with_prerequisites(select_jobs(project, recipes, stacks, platform))
    old_inputs = {job: before.inputs(job) for job in jobs}
    report = lock_jobs(project, jobs, Solver(fresh=update), update=update)
    after = open_planner(folder)
    rebuilt = [job for job in jobs if before.ledger.latest(job) and old_inputs[job] != after.inputs(job)]
    problems = "\n".join(report.problems(project))
    # A stack that waits for a site's own channels must not keep the others from being locked.
    if report.conflicts or (problems and (stacks or recipes)):
        raise ChannelsmithError(problems)
    if problems:
        log.warning("not every job is locked: %s", problems)
    if as_json:
        moved = {job.slot: changes for job, changes in report.moved.items()}
        missing = {stack: list(specs) for stack, specs in report.missing.items()}
        print_json({"locked": moved, "rebuilds": [job.slot for job in rebuilt], "missing": missing})
        return
    for job, changes in report.moved.items():
        for change in changes:
            say(f"{job}: {change}")
    for job in rebuilt:
        say(f"To be rebuilt: {job}")
    say(f"Wrote {len(report.moved)} lock files under {project.locks}.")


@click.command()
@click.argument("recipes", metavar="[RECIPE]...", nargs=-1)
@json_option
@click.pass_obj
def lint(folder: Path, recipes: tuple[str, ...], as_json: bool) -> None:
    """Check the recipes with conda-smithy's rules and ours."""
    from channelsmith.authoring.lint import lint_project

    report_findings(lint_project(load_project(folder), recipes), as_json, if_none="The recipes pass.")


@click.command("add-platform")
@click.argument("name", metavar="P")
@json_option
@click.pass_obj
def add_platform(folder: Path, name: str, as_json: bool) -> None:
    """Have the next build make packages for another architecture. Changes only channel.yaml."""
    platform = platform_named(name)
    changes = new_platform.add_platform(load_project(folder), platform)
    if as_json:
        print_json({"platform": platform.subdir, "changes": changes})
    elif changes:
        say("\n".join([f"Added {platform.subdir}:", *(f"  {change}" for change in changes)]))
    else:
        say(f"The project already has {platform.subdir}.")
