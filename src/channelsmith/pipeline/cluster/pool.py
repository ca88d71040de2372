"""Keeping track of the cluster's workers, and choosing one for each task."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from channelsmith.pipeline.cluster import agent
from channelsmith.pipeline.cluster.batch import Batch
from channelsmith.pipeline.cluster.connection import DaskConnection, WorkerLostError
from channelsmith.pipeline.cluster.messages import Machine, WorkerDescription, WorkerReleases, validating
from channelsmith.pipeline.cluster.release import release
from channelsmith.pipeline.cluster.requirements import WorkerRequirements
from channelsmith.project.config import ClusterConfig
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.progress import log

DESCRIBE_SECONDS = 60
RECHECK_SECONDS = 0.2
LISTED_WORKERS = 10


@dataclass(eq=False)
class Worker:
    """A connected Dask worker, and what the client knows of it."""

    address: str
    name: str
    # None until it has described itself, and if it is refused.
    machine: Machine | None = None
    # Why it gets no work at all, such as having another channelsmith.
    refusal: str = ""
    # How many tasks it is running.
    busy: int = 0
    # The sha256 of each blob that it is known to have.
    cached: set[str] = field(default_factory=set)
    # Held while blobs are sent, so that two tasks never send it the same one.
    sending: threading.Lock = field(default_factory=threading.Lock)

    def mismatch(self, requirements: WorkerRequirements) -> str:
        return requirements.mismatch(self.machine) if self.machine else self.refusal or "it has not answered"


def described_machine(data: object, own_release: str) -> Machine:
    """The machine in a reply to `agent.describe`. It raises if the worker has another channelsmith."""
    with validating("its description"):
        # The releases come first, since another release may describe its machine in another form.
        loaded, on_disk = WorkerReleases.model_validate(data).releases
        if on_disk != own_release:
            raise ChannelsmithError(f"it has channelsmith {on_disk}, and this machine has {own_release}")
        if loaded != own_release:
            raise ChannelsmithError(
                "it was started before its channelsmith was updated, and must be restarted"
            )
        return WorkerDescription.model_validate(data).machine


class Pool:
    """The workers of a cluster. Several threads may use it at once."""

    def __init__(
        self,
        connection: DaskConnection,
        config: ClusterConfig,
        batch: Batch | None,
        raise_if_cancelled: Callable[[], None],
    ) -> None:
        self._connection = connection
        self._config = config
        self._batch = batch
        self._raise_if_cancelled = raise_if_cancelled
        self._release = release()
        self._workers: dict[str, Worker] = {}
        self._waiting: Counter[str | None] = Counter()
        self._lock = threading.Lock()

    def _refresh(self) -> list[Worker]:
        """The workers that are connected now. New ones are asked to describe themselves."""
        self._raise_if_cancelled()
        present = self._connection.workers()
        self._workers = {address: w for address, w in self._workers.items() if address in present}
        for address in present.keys() - self._workers.keys():
            self._workers[address] = Worker(address, present[address])
            threading.Thread(target=self._ask_to_describe, args=[self._workers[address]], daemon=True).start()
        if self._batch:
            self._batch.refresh(set(present.values()))
        return list(self._workers.values())

    def _ask_to_describe(self, worker: Worker) -> None:
        try:
            data = self._connection.call(worker.address, agent.describe, seconds=DESCRIBE_SECONDS)
        except (WorkerLostError, ChannelsmithError):
            self.mark_suspect(worker)
            return
        except Exception as error:
            # An error that passes through the scheduler may keep its type only in its text.
            is_absent = any(
                kind in repr(error) for kind in ("ModuleNotFoundError", "ImportError", "AttributeError")
            )
            problem = "cannot load this channelsmith" if is_absent else "failed to describe itself"
            worker.refusal = f"it {problem}: {error}"
        else:
            try:
                worker.machine = described_machine(data, self._release)
            except ChannelsmithError as error:
                worker.refusal = error.message
        if worker.refusal:
            log.warning("the worker %s gets no work: %s", worker.name, worker.refusal)

    def mark_suspect(self, worker: Worker) -> None:
        """Give the worker no more tasks until it has described itself again."""
        with self._lock:
            if self._workers.get(worker.address) is worker:
                del self._workers[worker.address]

    def can_meet(self, requirements: WorkerRequirements) -> bool:
        """Whether a connected worker meets the requirements, or a batch pool is declared to."""
        if self._batch:
            return self._batch.pool_for(requirements) is not None
        deadline = time.monotonic() + self._config.wait_seconds
        while True:
            with self._lock:
                workers = self._refresh()
            fits = any(not worker.mismatch(requirements) for worker in workers)
            all_answered = workers and all(worker.machine or worker.refusal for worker in workers)
            if fits or all_answered or time.monotonic() > deadline:
                return fits
            time.sleep(RECHECK_SECONDS)

    def mismatches(self, requirements: WorkerRequirements) -> list[str]:
        """Why the workers do not meet the requirements, one line for each."""
        lines = sorted(
            f"  {worker.name}: {worker.mismatch(requirements)}" for worker in list(self._workers.values())
        )
        if len(lines) > LISTED_WORKERS:
            lines[LISTED_WORKERS:] = [f"  and {len(lines) - LISTED_WORKERS} more"]
        return lines

    @contextmanager
    def reserve(
        self, title: str, requirements: WorkerRequirements, sizes: dict[str, int], failed_on: Collection[str]
    ) -> Iterator[Worker]:
        """Wait for a free worker that fits, and hold one of its slots.

        `sizes` has the size of each of the task's blobs, by sha256. Among equally busy workers, the one that
        already has most of those bytes is chosen.
        """
        pool = self._batch.pool_for(requirements) if self._batch else None
        if self._batch and not pool:
            raise ChannelsmithError(
                f"{title} needs {requirements}, and no pool in channel.yaml has one",
                "Add a pool under cluster, with that platform.",
            )
        with self._lock:
            self._waiting[pool] += 1
        try:
            worker = self._wait_for_worker(title, requirements, sizes, failed_on, pool)
        except BaseException:
            with self._lock:
                self._waiting[pool] -= 1
            raise
        try:
            yield worker
        finally:
            with self._lock:
                worker.busy -= 1

    def _wait_for_worker(
        self,
        title: str,
        requirements: WorkerRequirements,
        sizes: dict[str, int],
        failed_on: Collection[str],
        pool: str | None,
    ) -> Worker:
        started = none_in_sight_since = queued_since = time.monotonic()
        has_logged_wait = False
        while True:
            with self._lock:
                workers, now = self._refresh(), time.monotonic()
                candidates = _candidates(workers, requirements, failed_on)
                # Let all workers describe themselves first, or the quickest would win over a better fit.
                awaiting_answers = now - started < 5 and any(not (w.machine or w.refusal) for w in workers)
                free = [w for w in candidates if w.machine and w.busy < w.machine.slots]
                if free and not awaiting_answers:
                    worker = min(free, key=lambda w: (w.busy, -sum(sizes[s] for s in sizes if s in w.cached)))
                    worker.busy += 1
                    self._waiting[pool] -= 1
                    return worker
                if self._batch and pool and not awaiting_answers:
                    self._batch.submit_jobs(pool, self._waiting[pool])
                starting = self._batch.starting(pool) if self._batch else []
            if candidates:
                queued_since = now
            if candidates or starting:
                none_in_sight_since = now
            unmet = f"{title} needs {requirements}, and none came in"
            if now - none_in_sight_since > self._config.wait_seconds:
                reasons = "\n".join(self.mismatches(requirements)) or "  no worker is connected"
                raise ChannelsmithError(
                    f"{unmet} {self._config.wait_seconds} s:\n{reasons}",
                    "Start one, or raise cluster.wait_seconds in channel.yaml. Finished jobs are kept.",
                )
            if starting and now - queued_since > self._config.queue_wait_minutes * 60:
                raise ChannelsmithError(
                    f"{unmet} {self._config.queue_wait_minutes:g} minutes: job {starting[0]}",
                    "Ask for less in the pool, or raise cluster.queue_wait_minutes.",
                )
            if not candidates and not has_logged_wait and now - queued_since > 5:
                log.info("Waiting for %s for %s", requirements, title)
                has_logged_wait = True
            time.sleep(RECHECK_SECONDS)


def _candidates(
    workers: list[Worker], requirements: WorkerRequirements, failed_on: Collection[str]
) -> list[Worker]:
    """The workers that are worth waiting for. One with a GPU counts only if no other fits."""
    fitting = [worker for worker in workers if not worker.mismatch(requirements)]
    fitting = [worker for worker in fitting if worker.address not in failed_on] or fitting
    return [worker for worker in fitting if worker.machine and not worker.machine.gpu] or fitting
