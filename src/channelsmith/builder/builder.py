"""Building the jobs that are out of date."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock

from channelsmith.builder.engine_recipe import final_meta, package_file
from channelsmith.builder.executor import BuildRequest, Executor, LocalExecutor
from channelsmith.builder.outcome import Outcome
from channelsmith.builder.preflight import check_pins
from channelsmith.builder.published import PublishedBuilds, next_serial
from channelsmith.builder.schedule import ResourceBudget, compiling_alike, run_side_by_side
from channelsmith.channel.destination import Destination
from channelsmith.channel.index import taken_file_names
from channelsmith.conda.solver import Solver
from channelsmith.package.convert import convert_package
from channelsmith.plan.cross.parts import parts_of
from channelsmith.plan.failures import Failure
from channelsmith.plan.inputs import Planner, key_of
from channelsmith.plan.jobs import Job, with_aliases, with_prerequisites
from channelsmith.plan.ledger import Build
from channelsmith.plan.lock.resolve import UnlockedJobsError, lock_jobs
from channelsmith.util.cache_gc import cache_limit, trim_cache
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.files import sha256_of
from channelsmith.util.progress import log, step


def _unaffected(wanted: Sequence[Job], unlocked: Sequence[Job]) -> list[Job]:
    """The wanted jobs that need none of `unlocked`. A stack on which nothing can be compiled has none."""
    slots = {job.slot for job in unlocked}
    free = [job for job in wanted if not any(each.main.slot in slots for each in with_prerequisites([job]))]
    unusable = {job.stack for job in wanted if job.compiles} - {job.stack for job in free if job.compiles}
    return [job for job in free if job.stack not in unusable]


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
        self._keep_going = False
        self._published: PublishedBuilds | None = None
        # By slot.
        self._failures: dict[str, Failure] = {}
        # The slot that each new package's path is for.
        self._claimed: dict[str, str] = {}

    def build(self, wanted: Sequence[Job]) -> list[Outcome]:
        """Bring `wanted` and all that they need up to date. Refusals come before the first build.

        If the channels cannot meet some jobs' requirements, the others are built before that is raised.
        """
        self._keep_going, self._published = False, None
        with self._alone_in_project():
            try:
                return self._build(with_prerequisites(wanted))
            except UnlockedJobsError as error:
                if not (others := _unaffected(wanted, error.jobs)):
                    raise
                log.warning("%s\nThe other jobs go on.", error.message)
                self._build(with_prerequisites(others))
                left = ", ".join(str(job) for job in wanted if job.main is job and job not in others)
                raise ChannelsmithError(
                    f"{error.message}\nNot built: {left}. The other jobs are up to date."
                ) from error

    def build_for(
        self, wanted: Sequence[Job], destination: Destination
    ) -> tuple[list[Outcome], list[Failure]]:
        """Like `build`, but a job's failure stops only the jobs that need it.

        Packages that the channel has are taken from there, and new ones get higher build numbers.
        """
        with self._alone_in_project():
            self._keep_going, self._published = True, PublishedBuilds(destination, self._ledger)
            return self._build(with_prerequisites(wanted)), list(self._failures.values())

    def _build(self, jobs: list[Job]) -> list[Outcome]:
        self._failures = {}
        # One job of each engine run stands for its other outputs too.
        outputs, jobs = jobs, [job for job in jobs if job.main is job]
        for job in jobs:
            self._attempt(job, partial(check_pins, job))
        self._lock(jobs)
        # A new lock may show that a job needs the stack's PyTorch through another channel's package.
        jobs = with_prerequisites([*jobs, *with_aliases([job for job in jobs if job.indirect_names()])])
        due: dict[str, Job] = {}
        for job in jobs:
            self._attempt(job, partial(self._decide, job, due))
        for job in reversed(due.values()):
            if not job.converted_from:
                self._attempt(job, partial(self._planner.sources.obtain, job.recipe))
        if todo := [job for job in due.values() if job.slot not in self._failures]:
            limit, budget = cache_limit(), self._budget()
            load = {
                "is_oversubscribed": budget.is_oversubscribed_by(todo),
                "is_alone": budget.has_one_compiling(todo),
            }

            def work(job: Job, compilers: int | None) -> None:
                alike = compiling_alike(job, todo)
                self._attempt(job, partial(self._bring_up_to_date, job, compilers, alike, **load))

            run_side_by_side(todo, work, budget)
            trim_cache(limit)
        return [
            Outcome(job, job.main in todo, self._ledger.package(self._latest(job)))
            for job in outputs
            if job.main.slot not in self._failures
        ]

    def _attempt(self, job: Job, action: Callable[[], object]) -> None:
        """One step of a job that has not failed yet. A failure is kept for `status`."""
        if job.slot in self._failures:
            return
        try:
            action()
        except ChannelsmithError as error:
            self._failures[job.slot] = failure = job.failure("build", error)
            for each in job.outputs:
                self._ledger.note_failure(each, failure, self._planner.key(job))
            if not self._keep_going:
                raise
            log.info("%s failed, and the other jobs go on", job)

    def _lock(self, jobs: Sequence[Job]) -> None:
        def lock(some: Sequence[Job]) -> None:
            lock_jobs(self._project, some, self._solver).raise_problems(self._project)

        try:
            lock([job for job in jobs if job.slot not in self._failures])
        except ChannelsmithError:
            if not self._keep_going:
                raise
            # Those that could be locked are by now. Each of the others gets its own message.
            for job in jobs:
                self._attempt(job, partial(lock, [job]))

    def _require_prerequisites(self, job: Job) -> None:
        if failed := next((other for other in job.prerequisites if other.main.slot in self._failures), None):
            raise ChannelsmithError(f"{job} was not built, as it needs {failed.name}, which failed")

    def _decide(self, job: Job, due: dict[str, Job]) -> None:
        """Add the job to `due` unless its package is current, here or in the channel."""
        if job.slot in due:
            return
        published, inputs = self._published, self._planner.inputs(job)
        if inputs is None:
            self._require_prerequisites(job)
        key = key_of(inputs) if inputs else None
        found = {each: published.find(each, key) if published and key else None for each in job.outputs}
        if job.converted_from and job.converted_from.main.slot in due:
            due[job.slot] = job
        elif published and inputs and all(found.values()):
            for each, path in found.items():
                if path and (self._planner.status(each).reason or not published.is_in_ledger(each, path)):
                    with step(f"Taking {path} from the channel"):
                        self._ledger.note(each, published.download(path, inputs))
        # Outputs that the channel has already are as they should be, if only some were published.
        elif any(self._is_outdated(each, is_published=bool(path)) for each, path in found.items()):
            due[job.slot] = job
        for each in () if job.slot in due else job.outputs:
            self._ledger.clear_failure(each)

    def _is_outdated(self, job: Job, *, is_published: bool) -> bool:
        status, published = self._planner.status(job), self._published
        if status.reason or not status.build:
            return True
        return bool(published and not is_published and not published.would_be_picked(job, status.build))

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
        self, job: Job, compilers: int | None, alike: int, is_oversubscribed: bool, is_alone: bool
    ) -> None:
        self._require_prerequisites(job)
        if is_alone and job.compiles:
            # The shared build logic makes the best of a whole machine by itself.
            compilers = None
        reason = next(filter(None, (self._planner.status(each).reason for each in job.outputs)), None)
        inputs = self._planner.inputs(job)
        assert inputs is not None, "every job was locked"
        if job.converted_from:
            with step(f"Converting {job}, as it holds no machine code"):
                packages = {each: self._converted(each) for each in job.outputs}
                serial = self._latest(job.converted_from).serial
        else:
            why = "it holds machine code" if parts_of(job) else "its requirements differ by platform"
            title = f"Cross-building {job}, as {why}" if job.is_cross else f"Building {job}"
            with step(f"{title} ({reason or 'the channel has a later build'})"):
                packages, serial = self._make(job, key_of(inputs), compilers, alike, is_oversubscribed)
        for each, package in packages.items():
            facts = {"subdir": each.subdir, "file": package.name, "sha256": sha256_of(package)}
            self._ledger.note(each, Build.model_validate(facts | {"serial": serial, "inputs": inputs}))

    def _converted(self, job: Job) -> Path:
        origin = self._ledger.package(self._latest(job.converted_from or job))
        return origin if job.recipe.noarch else convert_package(origin, job.platform, self._ledger.folder)

    def _latest(self, job: Job) -> Build:
        build = self._ledger.latest(job)
        assert build is not None, "jobs are built after what they need"
        return build

    def _next_serial(self, job: Job, taken: Collection[str]) -> int:
        """The next build number: at least the recipe's own, and above those of the ledger and channel."""
        own = str(job.recipe.section("build").get("number") or 0)
        if not re.fullmatch(r"[0-9]{1,9}", own):
            raise InputError(f"{job.recipe.file}: build/number is '{own}', which is no whole number")
        last = self._ledger.last(job)
        return max(int(own), last.serial + 1 if last else 0, next_serial(job, taken))

    def _make(
        self, job: Job, key: str, compilers: int | None, alike: int, is_oversubscribed: bool
    ) -> tuple[dict[Job, Path], int]:
        taken = taken_file_names(self._project.channel) | (
            self._published.taken if self._published else set()
        )
        serial = max(self._next_serial(each, taken) for each in job.outputs)
        meta = final_meta(self._project, job, key, serial)
        paths = {each: f"{each.subdir}/{package_file(meta, each)}" for each in job.outputs}
        for each, path in paths.items():
            is_published = path in taken
            if (
                is_published
                or self._claimed.setdefault(path, each.slot) != each.slot
                or self._is_anothers(each, path)
            ):
                raise ChannelsmithError(
                    f"{each} would be named {Path(path).name}, which is "
                    + ("already published" if is_published else "also the name of another job's package"),
                    "Remove build/string from the recipe, or put {{ PKG_HASH }} into it.",
                )
        packages = {each: self._ledger.folder / path for each, path in paths.items()}
        others = {each: package for each, package in packages.items() if each is not job}
        self._executor.make(
            BuildRequest(job, key, serial, packages[job], compilers, is_oversubscribed, others, alike)
        )
        return packages, serial

    def _is_anothers(self, job: Job, path: str) -> bool:
        """Whether an earlier build of another stack or variant has a file of that name."""
        last = self._ledger.last(job)
        if not (self._ledger.folder / path).exists() or (last and f"{last.subdir}/{last.file}" == path):
            return False
        return any(f"{build.subdir}/{build.file}" == path for build in self._ledger.builds())
