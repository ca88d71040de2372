"""Building the jobs that are out of date."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock

from channelsmith.builder.cache_gc import cache_limit, trim_cache
from channelsmith.builder.engine_recipe import final_meta
from channelsmith.builder.executor import BuildRequest, Executor, LocalExecutor
from channelsmith.builder.outcome import Outcome
from channelsmith.builder.preflight import check_pins
from channelsmith.builder.schedule import ResourceBudget, run_side_by_side
from channelsmith.channel.index import taken_file_names
from channelsmith.conda.solver import Solver
from channelsmith.package.build_string import BuildString
from channelsmith.package.convert import convert_package
from channelsmith.plan.cross.parts import parts_of
from channelsmith.plan.inputs import Planner, key_of
from channelsmith.plan.jobs import Job, with_prerequisites
from channelsmith.plan.ledger import Build
from channelsmith.plan.lock.resolve import lock_jobs
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import sha256_of
from channelsmith.util.progress import log, step
from channelsmith.util.versions import parse_version


class Builder:
    """Locks and builds jobs in dependency order, and records each package in the ledger."""

    def __init__(
        self,
        planner: Planner,
        *,
        offline: bool = False,
        maker: Executor | None = None,
        jobs: int | None = None,
    ) -> None:
        """`maker` runs the builds, by default on this machine. `jobs` is the most builds at once."""
        self._most_jobs = jobs
        self._planner = planner
        self._project = planner.project
        self._ledger = planner.ledger
        self._solver = Solver(offline=offline)
        self._executor = maker or LocalExecutor(planner, offline=offline)

    def build(self, wanted: Sequence[Job]) -> list[Outcome]:
        """Bring `wanted` and all that they need up to date. Refusals come before the first build."""
        jobs = with_prerequisites(wanted)
        with self._alone_in_project():
            for job in jobs:
                check_pins(job)
            lock_jobs(self._project, jobs, self._solver).raise_problems(self._project)
            due = self._due(jobs)
            for job in reversed(due):
                if not job.converted_from:
                    self._planner.sources.obtain(job.recipe)
            if due:
                limit, budget = cache_limit(), self._budget()
                is_oversubscribed, is_alone = budget.is_oversubscribed_by(due), budget.has_one_compiling(due)
                run_side_by_side(
                    due,
                    partial(self._bring_up_to_date, is_oversubscribed=is_oversubscribed, is_alone=is_alone),
                    budget,
                )
                trim_cache(limit)
            return [Outcome(job, job in due, self._ledger.package(self._latest(job))) for job in jobs]

    def _due(self, jobs: Sequence[Job]) -> list[Job]:
        """One job for each package that is out of date, or is converted from one that is."""
        due: dict[str, Job] = {}
        for job in jobs:
            if self._planner.status(job).reason or (job.converted_from and job.converted_from.slot in due):
                due.setdefault(job.slot, job)
        return list(due.values())

    def _budget(self) -> ResourceBudget:
        if isinstance(self._executor, LocalExecutor):
            return ResourceBudget.of_this_machine(self._most_jobs)
        return ResourceBudget(self._most_jobs or 1)

    @contextmanager
    def _alone_in_project(self) -> Iterator[None]:
        self._project.dist.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._project.dist / ".build.lock")
        try:
            lock.acquire(timeout=0)
        except TimeoutError:
            log.info("Waiting for another build of this project to end")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _bring_up_to_date(
        self, job: Job, compilers: int | None, is_oversubscribed: bool, is_alone: bool
    ) -> None:
        if is_alone and job.recipe.is_extension:
            # The shared build logic makes the best of a whole machine by itself.
            compilers = None
        status = self._planner.status(job)
        inputs = self._planner.inputs(job)
        assert inputs is not None, "every job was locked"
        if job.converted_from:
            with step(f"Converting {job}, as it holds no machine code"):
                origin = self._latest(job.converted_from)
                package = convert_package(self._ledger.package(origin), job.platform, self._ledger.folder)
                serial = origin.serial
        else:
            why = "it holds machine code" if parts_of(job) else "its requirements differ by platform"
            title = f"Cross-building {job}, as {why}" if job.is_cross else f"Building {job}"
            with step(f"{title} ({status.reason})"):
                package, serial = self._make(job, key_of(inputs), compilers, is_oversubscribed)
        build = Build(
            subdir=job.subdir, file=package.name, sha256=sha256_of(package), serial=serial, inputs=inputs
        )
        self._ledger.note(job, build)
        if status.build and status.build.file != build.file:
            self._ledger.package(status.build).unlink(missing_ok=True)

    def _latest(self, job: Job) -> Build:
        build = self._ledger.latest(job)
        assert build is not None, "jobs are built after what they need"
        return build

    def _next_serial(self, job: Job) -> int:
        """The next build number: above every earlier one in the ledger and in the channel."""
        last = self._ledger.last(job)
        serials = [last.serial] if last else []
        for taken in taken_file_names(self._project.channel):
            name, version, text = Path(taken).name.removesuffix(".conda").rsplit("-", 2)
            build = BuildString.parse(text)
            # A recipe that writes its own build string carries the serial at the end of its version.
            serial = parse_version(version)[-1:] if text == job.stack_tag else [build.number]
            if (name, build.stack) == (job.recipe.name, job.stack_tag) and taken.startswith(f"{job.subdir}/"):
                serials += [number for number in serial if number is not None]
        return max(serials, default=-1) + 1

    def _make(self, job: Job, key: str, compilers: int | None, is_oversubscribed: bool) -> tuple[Path, int]:
        serial = self._next_serial(job)
        meta = final_meta(self._project, job, key, serial)
        file = f"{job.recipe.name}-{meta['package']['version']}-{meta['build']['string']}.conda"
        if f"{job.subdir}/{file}" in taken_file_names(self._project.channel):
            raise ChannelsmithError(
                f"{job} would be named {file}, which is already published",
                "Remove build/string from the recipe, or put {{ build_serial }} into its version.",
            )
        package = self._ledger.folder / job.subdir / file
        self._executor.make(BuildRequest(job, key, serial, package, compilers, is_oversubscribed))
        return package, serial
