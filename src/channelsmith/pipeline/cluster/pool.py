"""Which workers there are, and which of them gets a piece of work."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from channelsmith.pipeline.cluster import agent
from channelsmith.pipeline.cluster.batch import Batch
from channelsmith.pipeline.cluster.connection import DaskConnection, WorkerLostError
from channelsmith.pipeline.cluster.machine import Machine, WorkerRequirements
from channelsmith.pipeline.cluster.release import release
from channelsmith.project.config import ClusterConfig
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.progress import log

DESCRIBE_SECONDS = 60
LOOK_SECONDS = 0.2
LISTED_WORKERS = 10


@dataclass(eq=False)
class Worker:
    address: str
    name: str
    # None until it has described itself, and if it is refused.
    machine: Machine | None = None
    refusal: str = ""
    busy: int = 0
    # Files that it is known to have, and a lock so that two jobs never send it the same one.
    holds: set[str] = field(default_factory=set)
    sending: threading.Lock = field(default_factory=threading.Lock)

    def objection(self, need: WorkerRequirements) -> str:
        return need.objection(self.machine) if self.machine else self.refusal or "it has not answered"


class Pool:
    def __init__(
        self, link: DaskConnection, config: ClusterConfig, batch: Batch | None, check: Callable[[], None]
    ) -> None:
        """`check` raises once the run is to stop."""
        self._link = link
        self._config = config
        self._batch = batch
        self._check = check
        self._release = release()
        self._workers: dict[str, Worker] = {}
        self._waiting: Counter[str | None] = Counter()
        self._lock = threading.Lock()

    def _survey(self) -> list[Worker]:
        self._check()
        present = self._link.workers()
        self._workers = {address: w for address, w in self._workers.items() if address in present}
        for address in present.keys() - self._workers.keys():
            self._workers[address] = Worker(address, present[address])
            threading.Thread(target=self._interview, args=[self._workers[address]], daemon=True).start()
        if self._batch:
            self._batch.review(set(present.values()))
        return list(self._workers.values())

    def _interview(self, worker: Worker) -> None:
        try:
            said = self._link.call(worker.address, agent.describe, seconds=DESCRIBE_SECONDS)
        except (WorkerLostError, ChannelsmithError):
            self.mark_suspect(worker)
            return
        except Exception as error:
            # On its way through the scheduler, an error may keep its kind only in its text.
            is_absent = any(
                kind in repr(error) for kind in ("ModuleNotFoundError", "ImportError", "AttributeError")
            )
            problem = "cannot load this channelsmith" if is_absent else "failed to describe itself"
            worker.refusal = f"it {problem}: {error}"
        else:
            loaded, on_disk = said["releases"]
            if loaded == on_disk == self._release:
                worker.machine = Machine(**said["machine"])
            elif on_disk == self._release:
                worker.refusal = "it was started before its channelsmith was updated, and must be restarted"
            else:
                worker.refusal = f"it has channelsmith {on_disk}, and this machine has {self._release}"
        if worker.refusal:
            log.warning("the worker %s gets no work: %s", worker.name, worker.refusal)

    def mark_suspect(self, worker: Worker) -> None:
        """It gets no more work until it has answered again."""
        with self._lock:
            if self._workers.get(worker.address) is worker:
                del self._workers[worker.address]

    def offers(self, need: WorkerRequirements) -> bool:
        """Whether a connected worker fits, or a batch pool should."""
        if self._batch:
            return self._batch.pool_for(need) is not None
        deadline = time.monotonic() + self._config.wait_seconds
        while True:
            with self._lock:
                workers = self._survey()
            fits = any(not worker.objection(need) for worker in workers)
            all_heard = workers and all(worker.machine or worker.refusal for worker in workers)
            if fits or all_heard or time.monotonic() > deadline:
                return fits
            time.sleep(LOOK_SECONDS)

    def objections(self, need: WorkerRequirements) -> list[str]:
        """Why each worker will not do, a line for each."""
        lines = sorted(
            f"  {worker.name}: {worker.objection(need)}" for worker in list(self._workers.values())
        )
        if len(lines) > LISTED_WORKERS:
            lines[LISTED_WORKERS:] = [f"  and {len(lines) - LISTED_WORKERS} more"]
        return lines

    @contextmanager
    def lease(
        self, what: str, need: WorkerRequirements, sizes: dict[str, int], failed_on: Collection[str]
    ) -> Iterator[Worker]:
        """A free worker that fits. `sizes` has the bytes of each file that the work needs, by sha256."""
        pool = self._batch.pool_for(need) if self._batch else None
        if self._batch and not pool:
            raise ChannelsmithError(
                f"{what} needs {need}, and no pool in channel.yaml has one",
                "Add a pool under cluster, with that platform.",
            )
        with self._lock:
            self._waiting[pool] += 1
        try:
            worker = self._wait_for_worker(what, need, sizes, failed_on, pool)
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
        what: str,
        need: WorkerRequirements,
        sizes: dict[str, int],
        failed_on: Collection[str],
        pool: str | None,
    ) -> Worker:
        started = hopeless_since = queued_since = time.monotonic()
        has_said = False
        while True:
            with self._lock:
                workers, now = self._survey(), time.monotonic()
                candidates = _candidates(workers, need, failed_on)
                # Give the others a moment to answer, or the quickest would get work that is not for it.
                unheard = now - started < 5 and any(not (w.machine or w.refusal) for w in workers)
                free = [w for w in candidates if w.machine and w.busy < w.machine.slots]
                if free and not unheard:
                    worker = min(free, key=lambda w: (w.busy, -sum(sizes[s] for s in sizes if s in w.holds)))
                    worker.busy += 1
                    self._waiting[pool] -= 1
                    return worker
                if self._batch and pool and not unheard:
                    self._batch.supply(pool, self._waiting[pool])
                starting = self._batch.starting(pool) if self._batch else []
            if candidates:
                queued_since = now
            if candidates or starting:
                hopeless_since = now
            if now - hopeless_since > self._config.wait_seconds:
                reasons = "\n".join(self.objections(need)) or "  no worker is connected"
                raise ChannelsmithError(
                    f"{what} needs {need}, and none came in {self._config.wait_seconds} s:\n{reasons}",
                    "Start one, or raise cluster.wait_seconds in channel.yaml. Finished jobs are kept.",
                )
            if starting and now - queued_since > self._config.queue_wait_minutes * 60:
                raise ChannelsmithError(
                    f"{what} needs {need}, and none came in {self._config.queue_wait_minutes:g} minutes: "
                    f"job {starting[0]}",
                    "Ask for less in the pool, or raise cluster.queue_wait_minutes.",
                )
            if not candidates and not has_said and now - queued_since > 5:
                log.info("Waiting for %s for %s", need, what)
                has_said = True
            time.sleep(LOOK_SECONDS)


def _candidates(workers: list[Worker], need: WorkerRequirements, failed_on: Collection[str]) -> list[Worker]:
    """The workers that are worth waiting for. GPUs are kept for the work that needs them, if others fit."""
    fitting = [worker for worker in workers if not worker.objection(need)]
    fitting = [worker for worker in fitting if worker.address not in failed_on] or fitting
    return [worker for worker in fitting if worker.machine and not worker.machine.gpu] or fitting
