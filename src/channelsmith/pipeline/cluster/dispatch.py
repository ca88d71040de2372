"""Running a task on a worker: send its files, follow it, and retry on another worker if this one is lost."""

import codecs
import hashlib
import json
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, get_type_hints

from pydantic import TypeAdapter

from channelsmith.pipeline.cluster import agent
from channelsmith.pipeline.cluster.batch import COMMAND_SECONDS, Batch
from channelsmith.pipeline.cluster.blobs import Blob
from channelsmith.pipeline.cluster.connection import DaskConnection, WorkerLostError
from channelsmith.pipeline.cluster.folder import TaskFolder
from channelsmith.pipeline.cluster.messages import (
    AGENT_REPLY,
    TASK_OUTCOME,
    BuildWork,
    MalformedMessageError,
    PackageBuilt,
    SmokeTested,
    SmokeWork,
    TaskFailed,
    TaskOutcome,
    TaskRequest,
    WorkerFault,
    validating,
)
from channelsmith.pipeline.cluster.pool import Pool, Worker
from channelsmith.pipeline.cluster.requirements import WorkerRequirements
from channelsmith.project import Project
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.files import replacing
from channelsmith.util.process import fresh_log, raise_if_stopping
from channelsmith.util.progress import log, report_output
from channelsmith.util.redact import redact

ATTEMPTS = 3
REPLY_SECONDS = 60
LEASE_SECONDS = 90
# A worker hashes a file once it has arrived, on a disk that may be this slow.
SLOWEST_BYTES_PER_SECOND = 10**7

_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")
_Success = TypeVar("_Success", PackageBuilt, SmokeTested)
_PLAIN_DATA: TypeAdapter[Any] = TypeAdapter(Any)


@dataclass(frozen=True)
class RemoteTask:
    """A build or a smoke test for a worker, with the files that it needs."""

    title: str
    requirements: WorkerRequirements
    work: BuildWork | SmokeWork
    blobs: Sequence[Blob]
    # The worker writes the same file in its copy of the project, and this one follows it.
    log_file: Path
    # Where to write the package that a build makes.
    output: Path | None = None


class Dispatcher:
    """Runs tasks on the cluster's workers. Several threads may call `run` at once."""

    def __init__(self, project: Project, connection: DaskConnection, batch: Batch | None) -> None:
        self.project = project
        self.connection = connection
        self.pool = Pool(connection, project.config.cluster, batch, self.raise_if_cancelled)
        self._is_closing = False
        self._running = 0
        self._changed = threading.Condition()

    def raise_if_cancelled(self) -> None:
        """Ctrl-C reaches only the main thread, so the other threads call this while they wait."""
        raise_if_stopping()
        if self._is_closing:
            raise KeyboardInterrupt

    def close(self) -> None:
        """Cancel the tasks that still run, and wait until their threads have stopped them."""
        with self._changed:
            self._is_closing = True
            self._changed.wait_for(lambda: not self._running, COMMAND_SECONDS)

    def run(self, task: RemoteTask, expected: type[_Success]) -> _Success:
        """Run a task to its end. Only a lost worker causes a retry: a failed step would fail anywhere."""
        with self._changed:
            self._running += 1
        try:
            return self._try_workers(task, expected)
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def _try_workers(self, task: RemoteTask, expected: type[_Success]) -> _Success:
        sizes = {blob.sha256: blob.path.stat().st_size for blob in task.blobs}
        failed_on: set[str] = set()
        losses: list[str] = []
        for _ in range(ATTEMPTS):
            with self.pool.reserve(task.title, task.requirements, sizes, failed_on) as worker:
                try:
                    return _Attempt(self, task, worker, sizes).run(expected)
                except (WorkerLostError, MalformedMessageError) as error:
                    log.warning("lost %s on the worker %s: %s", task.title, worker.name, error)
                    losses.append(f"  {worker.name}: {error}")
                    failed_on.add(worker.address)
                    if isinstance(error, WorkerLostError) and error.is_silent:
                        self.pool.mark_suspect(worker)
        raise ChannelsmithError(
            "\n".join([f"{task.title} was lost {ATTEMPTS} times:", *losses]),
            f"Does it need more memory, disk or time than the workers have? Its log is {task.log_file}",
        )


@cache
def _return_type(function: Callable[..., object]) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(function, include_extras=True)["return"])


class _Attempt:
    """One try at a task, on one worker."""

    def __init__(
        self, dispatcher: Dispatcher, task: RemoteTask, worker: Worker, sizes: dict[str, int]
    ) -> None:
        self._connection = dispatcher.connection
        self._raise_if_cancelled = dispatcher.raise_if_cancelled
        self._root = dispatcher.project.root
        self._task = task
        self._worker = worker
        self._sizes = sizes
        self._name = f"{task.work.kind}-{secrets.token_hex(8)}"

    def _agent(
        self, function: Callable[Concatenate[TaskFolder, _Arguments], _Value], seconds: float = REPLY_SECONDS
    ) -> Callable[_Arguments, _Value]:
        """A function of the agent, made to run on the worker for this task."""

        def call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Value:
            assert not keywords, "only positional arguments are sent"
            data = self._connection.call(
                self._worker.address,
                agent.handle,
                function,
                self._name,
                *_PLAIN_DATA.dump_python(arguments),
                seconds=seconds,
                raise_if_cancelled=self._raise_if_cancelled,
            )
            with validating(f"the reply to '{function.__name__}'"):
                reply = AGENT_REPLY.validate_python(data)
                if isinstance(reply, WorkerFault):
                    raise WorkerLostError(reply.reason)
                value: _Value = _return_type(function).validate_python(reply.value)
            return value

        return call

    def run(self, expected: type[_Success]) -> _Success:
        worker, machine = self._worker, self._worker.machine
        assert machine is not None, "only workers that have described themselves are reserved"
        log.info("  on the worker %s", worker.name)
        fresh_log(self._task.log_file)
        request = TaskRequest(
            work=self._task.work,
            cores=max(1, machine.cores // machine.slots),
            memory=machine.memory // machine.slots,
            lease_seconds=LEASE_SECONDS,
        )
        future, is_silent = None, False
        try:
            folder = self._agent(agent.begin)(request)
            self._send_blobs()
            command = [machine.python, "-P", "-m", "channelsmith.pipeline.cluster.remote_task", folder]
            future = self._connection.start(worker.address, self._name, command)
            outcome = self._follow(future)
            if not isinstance(outcome, expected):
                raise self._error_of(outcome, TaskFolder(Path(folder)))
            if isinstance(outcome, PackageBuilt) and self._task.output:
                self._fetch_package(outcome, self._task.output)
            return outcome
        except WorkerLostError as error:
            is_silent = error.is_silent
            raise
        finally:
            # On a silent worker the task stops by itself, when its lease runs out.
            if not is_silent:
                with suppress(WorkerLostError, ChannelsmithError):
                    self._connection.call(
                        worker.address, agent.handle, agent.end, self._name, seconds=agent.STOP_SECONDS + 5
                    )
            if future:
                future.release()

    def _error_of(self, outcome: TaskOutcome, folder: TaskFolder) -> Exception:
        if isinstance(outcome, WorkerFault):
            return WorkerLostError(outcome.reason)
        if not isinstance(outcome, TaskFailed):
            return MalformedMessageError(f"a {self._task.work.kind} task ended as '{outcome.kind}'")
        # The log that the error names has been copied here, so name this copy.
        message, advice = (
            text.replace(str(folder.project), str(self._root)) for text in (outcome.message, outcome.advice)
        )
        kind = InputError if outcome.exit_code == InputError.exit_code else ChannelsmithError
        return kind(f"on the worker {self._worker.name}, {message}", advice)

    def _send_blobs(self) -> None:
        """Send the blobs that the worker's cache lacks."""
        blobs = {blob.id: blob for blob in self._task.blobs}
        while not self._worker.sending.acquire(timeout=0.2):
            self._raise_if_cancelled()
        try:
            missing = [blobs[blob_id] for blob_id in self._agent(agent.link_cached)(list(blobs))]
            started = time.monotonic()
            for blob in missing:
                with blob.path.open("rb") as stream:
                    while chunk := stream.read(agent.CHUNK_BYTES):
                        self._agent(agent.receive_chunk)(blob.sha256, chunk)
                hashing_seconds = self._sizes[blob.sha256] / SLOWEST_BYTES_PER_SECOND
                self._agent(agent.finish_upload, REPLY_SECONDS + hashing_seconds)(blob.id, blob.path.name)
        finally:
            self._worker.sending.release()
        self._worker.cached |= self._sizes.keys()
        if missing:
            megabytes = sum(self._sizes[blob.sha256] for blob in missing) / 1e6
            seconds = time.monotonic() - started
            files = f"{len(missing)} of {len(blobs)} files"
            log.info("  sent %s to %s: %.1f MB in %.0f s", files, self._worker.name, megabytes, seconds)

    def _follow(self, future: Any) -> TaskOutcome:
        """Pass on the task's progress and its log as they grow, until it has an outcome."""
        log_path = str(self._task.log_file.relative_to(self._root))
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        progress_offset, unfinished = 0, ""
        # The worker has already redacted the log, line by line.
        with self._task.log_file.open("ab", buffering=0) as log_file:
            while True:
                # Asked before the poll, so that the poll sees an outcome written just before the exit.
                exit_reason = self._connection.exit_reason(future)
                reply = self._agent(agent.poll)(progress_offset, log_path, log_file.tell())
                log_file.write(reply.log)
                report_output(reply.log.decode(errors="replace"))
                progress_offset += len(reply.progress)
                *lines, unfinished = (unfinished + decoder.decode(reply.progress)).split("\n")
                for line in lines:
                    log.info("  %s", redact(line.strip()))
                if reply.outcome_json:
                    with validating("the task's outcome"):
                        return TASK_OUTCOME.validate_python(json.loads(reply.outcome_json))
                if exit_reason and not reply.log and not reply.progress:
                    raise WorkerLostError(exit_reason)

    def _fetch_package(self, built: PackageBuilt, target: Path) -> None:
        digest, read_output = hashlib.sha256(), self._agent(agent.read_output)
        with replacing(target) as scratch, scratch.open("wb") as stream:
            while stream.tell() < built.size and (chunk := read_output(stream.tell())):
                digest.update(chunk)
                stream.write(chunk)
            if digest.hexdigest() != built.sha256:
                raise WorkerLostError(
                    f"{target.name} arrived with sha256 {digest.hexdigest()}, not {built.sha256}"
                )
        with suppress(WorkerLostError):
            self._agent(agent.cache_output)(built.sha256)
            self._worker.cached.add(built.sha256)
