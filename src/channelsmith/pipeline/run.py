"""Take a project from recipes to a tested channel: the library call behind `channelsmith run`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from channelsmith.builder import DEFAULT_ENGINE
from channelsmith.package.evidence import Level
from channelsmith.pipeline.build import build_result
from channelsmith.pipeline.results import BuildResult
from channelsmith.pipeline.stages import Pipeline, require_passes
from channelsmith.pipeline.workers import open_workers
from channelsmith.plan.inputs import open_planner
from channelsmith.plan.jobs import Job
from channelsmith.plan.selection import jobs_to_build, split_by_source
from channelsmith.smoke.client import served
from channelsmith.smoke.payload.session import is_failure
from channelsmith.smoke.result import SmokeResult


@dataclass(frozen=True)
class RunResult:
    """What `run_project` built and promoted, and what it left for later."""

    # The channel's folder.
    channel: Path
    build: BuildResult
    # The jobs whose packages users can now install.
    promoted: list[Job]
    # The jobs that stay in staging, each with the evidence that it or a dependency still lacks.
    waiting: dict[Job, Level]
    # The smoke test that followed the user's own install command. None if there was nothing to test.
    acceptance: SmokeResult | None
    # The stacks that were left out because they are not default stacks, each with its recipes.
    other_stacks: dict[str, list[str]]


def run_project(
    folder: Path,
    *,
    stacks: Sequence[str] = (),
    platform: str | None = None,
    sources: Sequence[str] = (),
    engine: str = DEFAULT_ENGINE,
    max_jobs: int | None = None,
    scheduler: str | None = None,
) -> RunResult:
    """Build, audit, publish to staging, install, smoke-test and promote the project in `folder`.

    The arguments are those of `channelsmith run`; each of `sources` is NAME=PATH. A refusal or a
    failed step raises ChannelsmithError. Work that is already done is not repeated.
    """
    planner = open_planner(folder, tuple(sources))
    project = planner.project
    jobs = jobs_to_build(project, (), stacks, platform)
    selected, skipped = split_by_source(jobs, planner.sources)
    with open_workers(planner, scheduler, engine, max_jobs=max_jobs) as workers:
        outcomes = workers.builder.build(selected)
        # A job that the user built earlier by name is tested and promoted with the rest.
        skipped = [job for job in skipped if not planner.ledger.latest(job)]
        pipeline = Pipeline(planner, [job for job in jobs if job not in skipped])
        pipeline.stage()
        if workers.remote_tester:
            require_passes(pipeline.smoke_side_by_side(workers.remote_tester))
    with served(project) as channel:
        if not workers.remote_tester:
            require_passes(pipeline.smoke(channel, None, again=False))
        promotion = pipeline.promote()
        acceptance = pipeline.accept(channel)
    if acceptance and any(map(is_failure, acceptance["packages"])):
        require_passes([acceptance])
    covered = {job.stack for job in jobs}
    other_stacks = {name: each.recipes for name, each in project.config.stacks.items() if name not in covered}
    return RunResult(
        channel=project.channel,
        build=build_result(outcomes, skipped),
        promoted=promotion.promoted,
        waiting=promotion.waiting,
        acceptance=acceptance,
        other_stacks={} if stacks else other_stacks,
    )
