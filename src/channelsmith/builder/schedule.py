"""Running independent jobs side by side, within the machine's cores and free memory."""

import os
import queue
import runpy
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from channelsmith.plan.jobs import Job
from channelsmith.project import builtin
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.process import GRACE_SECONDS, children_stopped
from channelsmith.util.progress import about, log

# Each job at once loads its own PyTorch and engine, so beyond this the cores go to compilers.
MOST_JOBS_BY_DEFAULT = 4


@dataclass(frozen=True)
class ResourceBudget:
    """How many jobs may run at once, and the cores and memory that they share."""

    jobs: int
    # Both None where other machines do the work.
    cores: int | None = None
    memory: int | None = None
    # What one compiler may take: "cxx" and "nvcc".
    bytes_per_compiler: dict[str, int] | None = None

    @classmethod
    def of_this_machine(cls, jobs: int | None = None) -> "ResourceBudget":
        # The build scripts measure memory, and must do so without us.
        measures = runpy.run_path(str(builtin.LOGIC / "extension/compile_jobs.py"))
        cores = len(os.sched_getaffinity(0))
        jobs = jobs or min(cores, MOST_JOBS_BY_DEFAULT)
        return cls(jobs, cores, measures["free_memory"](), measures["BYTES_PER_JOB"])

    def is_oversubscribed_by(self, jobs: Sequence[Job]) -> bool:
        compiling = sum(job.compiles for job in jobs)
        return self.cores is not None and compiling > self.cores and self.jobs >= self.cores

    def has_one_compiling(self, jobs: Sequence[Job]) -> bool:
        """Whether no two of them will compile on this machine at once."""
        return self.cores is not None and min(self.jobs, sum(job.compiles for job in jobs)) == 1

    def memory_for(self, job: Job, compilers: int | None) -> int:
        sizes = self.bytes_per_compiler or {}
        return sizes.get("nvcc" if job.compiles_cuda else "cxx", 0) * (compilers or 1)

    def compilers_for(self, job: Job, memory_in_use: int, sharers: int) -> int | None:
        """How many compilers the job may run, or 0 if memory is short.

        `sharers` is the number of jobs that are about to divide what is left.
        """
        if self.cores is None or self.memory is None:
            return None
        fit_in_memory = (self.memory - memory_in_use) // self.memory_for(job, 1)
        if fit_in_memory < 1 and memory_in_use:
            return 0
        # Cores are not divided: they would stand idle once the other jobs end.
        return max(1, min(self.cores if job.compiles else 1, fit_in_memory // sharers))


def compiling_alike(job: Job, jobs: Sequence[Job]) -> int:
    """How many of `jobs` compile with the same PyTorch and GCC as `job`, whatever their Python."""

    def headers(each: Job) -> tuple[object, ...]:
        stack = each.recipe.stack
        return stack.platform, stack.pytorch_package, stack.pytorch_version, stack.gcc, stack.cuda_version

    return [headers(each) for each in jobs if each.compiles].count(headers(job))


def run_side_by_side(
    jobs: Sequence[Job], work: Callable[[Job, int | None], None], budget: ResourceBudget
) -> None:
    """Call `work(job, compilers)` for each job, after those of `jobs` that it needs.

    After a failure no job starts, but those that run may finish, so that their work is kept.
    """
    waiting = list(jobs)
    unfinished = {job.slot for job in jobs}
    running: dict[Job, tuple[threading.Thread, int]] = {}
    ended: queue.Queue[tuple[Job, BaseException | None]] = queue.Queue()
    errors: list[BaseException] = []

    def attempt(job: Job, compilers: int | None) -> None:
        try:
            with about(f"{job.title} [{job.stack}]"):
                work(job, compilers)
        except BaseException as error:
            ended.put((job, error))
        else:
            ended.put((job, None))

    def start_what_fits() -> None:
        ready = [
            job for job in waiting if not any(other.main.slot in unfinished for other in job.prerequisites)
        ]
        ready = ready[: budget.jobs - len(running)]
        for index, job in enumerate(ready):
            in_use = sum(memory for _, memory in running.values())
            compilers = budget.compilers_for(job, in_use, len(ready) - index)
            if compilers != 0:
                thread = threading.Thread(target=attempt, args=(job, compilers), daemon=True)
                waiting.remove(job)
                running[job] = (thread, budget.memory_for(job, compilers))
                thread.start()

    try:
        start_what_fits()
        while running:
            job, error = ended.get()
            del running[job]
            unfinished.remove(job.slot)
            if error:
                errors.append(error)
                if running:
                    log.info("%s failed; waiting for the jobs that are still running", job)
            if not errors:
                start_what_fits()
    except BaseException:
        with children_stopped():
            deadline = time.monotonic() + GRACE_SECONDS
            for thread, _ in running.values():
                thread.join(max(0, deadline - time.monotonic()))
        raise
    for error in errors[1:]:
        log.warning(
            "%s", f"{error.message}\n{error.advice}" if isinstance(error, ChannelsmithError) else error
        )
    if errors:
        raise errors[0]
