"""Seeing an errand through: choose a worker, send its files, follow it, and try again if it is lost."""

import codecs
import hashlib
import json
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from channelsmith.pipeline.cluster import agent
from channelsmith.pipeline.cluster.batch import COMMAND_SECONDS, Batch
from channelsmith.pipeline.cluster.blobs import Blob
from channelsmith.pipeline.cluster.connection import DaskConnection, WorkerLostError
from channelsmith.pipeline.cluster.folder import ORDER_FORMAT
from channelsmith.pipeline.cluster.machine import WorkerRequirements
from channelsmith.pipeline.cluster.pool import Pool, Worker
from channelsmith.project import Project
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.files import replacing
from channelsmith.util.process import fresh_log, raise_if_stopping
from channelsmith.util.progress import log
from channelsmith.util.redact import redact

ATTEMPTS = 3
ANSWER_SECONDS = 60
LEASE_SECONDS = 90
# A worker hashes a file once it has arrived, on a disk that may be this slow.
SLOWEST_BYTES_PER_SECOND = 10**7


@dataclass(frozen=True)
class RemoteTask:
    title: str
    need: WorkerRequirements
    order: dict[str, Any]
    parcels: Sequence[Blob]
    # The same file of the project, here and in the worker's copy.
    log_file: Path
    # Where the file that it makes is to go.
    output: Path | None = None


class Dispatcher:
    def __init__(self, project: Project, link: DaskConnection, batch: Batch | None) -> None:
        self.project = project
        self.link = link
        self.pool = Pool(link, project.config.cluster, batch, self.check)
        self._is_closing = False
        self._running = 0
        self._changed = threading.Condition()

    def check(self) -> None:
        """Ctrl-C reaches only the main thread, so the others ask."""
        raise_if_stopping()
        if self._is_closing:
            raise KeyboardInterrupt

    def close(self) -> None:
        """Wait until the threads that still follow an errand have stopped it."""
        with self._changed:
            self._is_closing = True
            self._changed.wait_for(lambda: not self._running, COMMAND_SECONDS)

    def run(self, errand: RemoteTask) -> dict[str, Any]:
        """A step that fails by itself is not tried again: it would fail on every worker."""
        with self._changed:
            self._running += 1
        try:
            return self._try_workers(errand)
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def _try_workers(self, errand: RemoteTask) -> dict[str, Any]:
        sizes = {parcel.sha256: parcel.path.stat().st_size for parcel in errand.parcels}
        failed_on: set[str] = set()
        losses = []
        for _ in range(ATTEMPTS):
            with self.pool.lease(errand.title, errand.need, sizes, failed_on) as worker:
                try:
                    return _Attempt(self, errand, worker, sizes).run()
                except WorkerLostError as error:
                    log.warning("lost %s on the worker %s: %s", errand.title, worker.name, error)
                    losses.append(f"  {worker.name}: {error}")
                    failed_on.add(worker.address)
                    if error.is_silent:
                        self.pool.mark_suspect(worker)
        raise ChannelsmithError(
            "\n".join([f"{errand.title} was lost {ATTEMPTS} times:", *losses]),
            f"Does it need more memory, disk or time than the workers have? Its log is {errand.log_file}",
        )


class _Attempt:
    def __init__(
        self, dispatcher: Dispatcher, errand: RemoteTask, worker: Worker, sizes: dict[str, int]
    ) -> None:
        self._link, self._check, self._root = dispatcher.link, dispatcher.check, dispatcher.project.root
        self._errand = errand
        self._worker = worker
        self._sizes = sizes
        self._name = f"{errand.order['kind']}-{secrets.token_hex(8)}"
        self._folder = ""

    def _ask(self, request: Callable[..., Any], *arguments: Any, size: int = 0) -> Any:
        seconds = ANSWER_SECONDS + size / SLOWEST_BYTES_PER_SECOND
        said = self._link.call(
            self._worker.address,
            agent.answer,
            request,
            self._name,
            *arguments,
            seconds=seconds,
            check=self._check,
        )
        return self._value_of(said)

    def _value_of(self, said: dict[str, Any]) -> Any:
        if "trouble" in said:
            raise WorkerLostError(said["trouble"])
        if "error" in said:
            # The log that it names has come back.
            texts = (
                said[key].replace(f"{self._folder}/project", str(self._root)) for key in ("error", "advice")
            )
            kind = InputError if said["exit_code"] == InputError.exit_code else ChannelsmithError
            raise kind(f"on the worker {self._worker.name}, {next(texts)}", next(texts))
        return said["value"]

    def run(self) -> dict[str, Any]:
        worker, machine = self._worker, self._worker.machine
        assert machine is not None, "only workers that fit are leased"
        log.info("  on the worker %s", worker.name)
        fresh_log(self._errand.log_file)
        order = self._errand.order | {"format": ORDER_FORMAT, "lease_seconds": LEASE_SECONDS}
        order |= {"cores": max(1, machine.cores // machine.slots), "memory": machine.memory // machine.slots}
        task, is_silent = None, False
        try:
            self._folder = self._ask(agent.begin, order)
            self._deliver()
            command = [machine.python, "-P", "-m", "channelsmith.pipeline.cluster.remote_task", self._folder]
            task = self._link.start(worker.address, self._name, command)
            value: dict[str, Any] = self._value_of(json.loads(self._follow(task)))
            if self._errand.output:
                self._collect(self._errand.output, value["sha256"], value["size"])
            return value
        except WorkerLostError as error:
            is_silent = error.is_silent
            raise
        finally:
            # A silent worker's errand stops by itself, as its lease runs out.
            if not is_silent:
                with suppress(WorkerLostError, ChannelsmithError):
                    self._link.call(
                        worker.address, agent.answer, agent.end, self._name, seconds=agent.STOP_SECONDS + 5
                    )
            if task:
                task.release()

    def _deliver(self) -> None:
        parcels = {parcel.label: parcel for parcel in self._errand.parcels}
        while not self._worker.sending.acquire(timeout=0.2):
            self._check()
        try:
            missing = [parcels[tuple(label)] for label in self._ask(agent.claim, list(parcels))]
            started = time.monotonic()
            for parcel in missing:
                with parcel.path.open("rb") as stream:
                    while chunk := stream.read(agent.CHUNK_BYTES):
                        self._ask(agent.receive, parcel.sha256, chunk)
                self._ask(agent.seal, *parcel.label, parcel.path.name, size=self._sizes[parcel.sha256])
        finally:
            self._worker.sending.release()
        self._worker.holds |= self._sizes.keys()
        if missing:
            megabytes = sum(self._sizes[parcel.sha256] for parcel in missing) / 1e6
            seconds = time.monotonic() - started
            files = f"{len(missing)} of {len(parcels)} files"
            log.info("  sent %s to %s: %.1f MB in %.0f s", files, self._worker.name, megabytes, seconds)

    def _follow(self, task: Any) -> str:
        """Pass on its progress and its log as they grow, and return its result."""
        place = str(self._errand.log_file.relative_to(self._root))
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        progress_offset, unfinished = 0, ""
        # The worker has redacted it, line by line.
        with self._errand.log_file.open("ab", buffering=0) as log_file:
            while True:
                # Asked first: a result that was written before the end is then among the news.
                ending = self._link.ending(task)
                news = self._ask(agent.poll, progress_offset, place, log_file.tell())
                log_file.write(news["log"])
                progress_offset += len(news["progress"])
                *lines, unfinished = (unfinished + decoder.decode(news["progress"])).split("\n")
                for line in lines:
                    log.info("  %s", redact(line.strip()))
                if news["result"]:
                    return str(news["result"])
                if ending and not news["log"] and not news["progress"]:
                    raise WorkerLostError(ending)

    def _collect(self, target: Path, sha256: str, size: int) -> None:
        digest = hashlib.sha256()
        with replacing(target) as scratch, scratch.open("wb") as stream:
            while stream.tell() < size and (chunk := self._ask(agent.read_output, stream.tell())):
                digest.update(chunk)
                stream.write(chunk)
            if digest.hexdigest() != sha256:
                raise WorkerLostError(f"{target.name} arrived with sha256 {digest.hexdigest()}, not {sha256}")
        with suppress(WorkerLostError):
            self._ask(agent.keep_output, sha256)
            self._worker.holds.add(sha256)
