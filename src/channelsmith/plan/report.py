"""List a project's jobs and their state: the library call behind `channelsmith plan`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from channelsmith.package.evidence import Level
from channelsmith.plan.inputs import open_planner
from channelsmith.plan.jobs import Job, select_jobs, with_prerequisites


@dataclass(frozen=True)
class JobState:
    job: Job
    # Why it would be built. None if it is up to date.
    reason: str | None
    evidence: Level
    # Its latest package, which may be out of date.
    package: Path | None
    # That package's version and evidence, if the recipe has another version by now.
    previous: tuple[str, Level] | None = None


def plan_project(
    folder: Path,
    recipes: Sequence[str] = (),
    *,
    stacks: Sequence[str] = (),
    platform: str | None = None,
    sources: Sequence[str] = (),
) -> list[JobState]:
    """The state of each selected job. Unless `recipes` are named, the jobs that they need are listed too."""
    planner = open_planner(folder, tuple(sources))
    jobs = select_jobs(planner.project, recipes, stacks, platform)
    if not recipes:
        platforms = {job.platform for job in jobs}
        jobs = [job for job in with_prerequisites(jobs) if job.platform in platforms]
    states = []
    for job in jobs:
        status = planner.status(job)
        package = planner.ledger.package(status.build) if status.build else None
        version = package.name.rsplit("-", 2)[1] if package and status.reason else job.recipe.version
        if version == job.recipe.version or "build_serial" in job.recipe.template:
            states.append(JobState(job, status.reason or None, status.evidence, package))
        else:
            states.append(JobState(job, status.reason, "rendered", package, (version, status.evidence)))
    return states
