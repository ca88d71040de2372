"""Where each job's package stands, and what to do next: the library call behind `channelsmith status`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from channelsmith.builder.published import PublishedBuilds
from channelsmith.channel.destination import Destination, open_destination
from channelsmith.channel.gate import Gate
from channelsmith.channel.releases import Releases
from channelsmith.channel.rules import Rules
from channelsmith.channel.status import ChannelStatus, Commands, PackageStatus, State
from channelsmith.package.evidence import Evidence
from channelsmith.pipeline.project_rules import rules_of
from channelsmith.plan.failures import Failure
from channelsmith.plan.inputs import Planner, key_of, open_planner
from channelsmith.plan.jobs import Job, all_jobs, select_jobs, with_prerequisites
from channelsmith.project import Project
from channelsmith.util.errors import InputError


@dataclass(frozen=True)
class JobStatus:
    recipe: str
    # Empty if the recipe cannot be rendered.
    version: str
    stack: str
    platform: str
    state: State
    reason: str
    # The command to run next. None if there is nothing to do.
    next: str | None


def project_status(
    folder: Path,
    recipes: Sequence[str] = (),
    *,
    stacks: Sequence[str] = (),
    platform: str | None = None,
    channel: Path | str | None = None,
) -> list[JobStatus]:
    """The status of each selected job in `channel`, by default the project's own. Nothing is changed."""
    planner, broken = open_planner(folder), list[Failure]()
    jobs = select_jobs(planner.project, recipes, stacks, platform, broken=broken)
    if not recipes:
        platforms = {job.platform for job in jobs}
        jobs = [job for job in with_prerequisites(jobs) if job.platform in platforms]
    destination = open_destination(channel or planner.project.channel)
    reader = StatusReader(planner, destination, commands_for(folder, planner.project, destination))
    return [*map(reader.of_broken, broken), *map(reader.of, jobs)]


def commands_for(folder: Path, project: Project, destination: Destination) -> Commands:
    """Commands that work from the folder that the user is in."""
    is_own = Path(destination.location).resolve() == project.channel
    return Commands(None if folder == Path() else str(folder), None if is_own else destination.location)


class StatusReader:
    """Judges by the project's present tests and by results that it has recorded but not yet published."""

    def __init__(self, planner: Planner, destination: Destination, commands: Commands) -> None:
        self._planner = planner
        self._destination = destination
        self._commands = commands
        self._published = PublishedBuilds(destination, planner.ledger)
        catalog, project = self._published.releases.catalog, planner.project
        rules = (catalog.rules or Rules()).updated(rules_of(project, all_jobs(project)))
        self._releases = Releases(replace(catalog, rules=rules))
        self._channel = ChannelStatus(Gate(self._releases, self._evidence), commands)

    def _evidence(self, sha256: str) -> Evidence | None:
        theirs, ours = self._destination.evidence(sha256), self._planner.project.evidence.get(sha256)
        return theirs.merged(ours) if theirs and ours else theirs or ours

    def of_broken(self, failure: Failure) -> JobStatus:
        where = (failure.stack, failure.platform)
        next_step = self._commands.run(failure.recipe, *where)
        return JobStatus(failure.recipe, failure.version, *where, "build-failed", failure.summary, next_step)

    def of(self, job: Job) -> JobStatus:
        try:
            status = self._status(job)
        except InputError as error:
            status = PackageStatus("build-failed", error.message, self._run(job))
        where = (job.stack, job.platform.subdir)
        return JobStatus(job.name, job.recipe.version, *where, status.state, status.reason, status.next)

    def in_channel(self, path: str) -> PackageStatus:
        return self._channel.of(path)

    def _run(self, job: Job) -> str:
        return self._commands.run(job.name, job.stack, job.platform.subdir)

    def _status(self, job: Job) -> PackageStatus:
        planner, inputs = self._planner, self._planner.inputs(job)
        key = key_of(inputs) if inputs else None
        local, failure = planner.status(job), planner.ledger.failure(job, key)
        path = self._published.find(job, key) if key else None
        if path and (not failure or self._releases.is_released(path)):
            return self.in_channel(path)
        if failure:
            state: State = "build-failed" if failure.step == "build" else "test-failed"
            return PackageStatus(state, f"{failure.reason}{self._users_get(job)}", self._run(job))
        if local.build and not local.reason:
            if self._published.would_be_picked(job, local.build):
                return PackageStatus("built", "It is built, and not yet audited or staged.", self._run(job))
            why = "The channel has a later build, so this one needs a new build number."
        elif reported := self._releases.catalog.failed_builds.get(job.identity):
            return PackageStatus("build-failed", f"{reported.reason}{self._users_get(job)}", self._run(job))
        elif local.build:
            why = f"Its package is out of date ({local.reason})."
        elif self._published.builds_of(job):
            why = "The channel has no current build of the recipe as it is now."
        else:
            return PackageStatus("not-built", "It has not been built.", self._run(job))
        return PackageStatus("outdated", f"{why}{self._users_get(job)}", self._run(job))

    def _users_get(self, job: Job) -> str:
        released = next(filter(self._releases.is_released, self._published.builds_of(job)), None)
        return f" Users get {Path(released).name}." if released else ""
