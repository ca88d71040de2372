"""The connection to a Dask scheduler. All traffic passes through it, so no route to a worker is needed."""

import asyncio
import concurrent.futures
import ipaddress
import logging
import ssl
import subprocess
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import dask.config
from distributed import Client, Security
from distributed.comm.core import CommClosedError

from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.progress import log

CONNECT_SECONDS = 15
LIST_SECONDS = 1
SCHEDULER_SECONDS = 60


class WorkerLostError(Exception):
    """The worker died, stopped answering (`is_silent`), or has a fault of its own, such as a full disk."""

    def __init__(self, reason: str, *, is_silent: bool = False) -> None:
        super().__init__(reason)
        self.is_silent = is_silent


def _reason(error: BaseException) -> str:
    cause = error
    while cause.__cause__:
        cause = cause.__cause__
    if isinstance(error, CommClosedError) and not isinstance(cause, ssl.SSLError):
        return "the connection broke"
    return str(cause) or type(cause).__name__


class DaskConnection:
    """Lists a scheduler's workers, and runs functions and programs on them."""

    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address
        self._closed = threading.Event()
        self._failure = ""
        self._workers = self._list_workers()
        self._watcher = threading.Thread(target=self._watch_workers, daemon=True)
        self._watcher.start()

    def _list_workers(self) -> dict[str, str]:
        info = self._wait(
            lambda: self._client.scheduler.identity(n_workers=-1), SCHEDULER_SECONDS, self._closed.is_set
        )
        return {address: str(worker["name"]) for address, worker in info["workers"].items()}

    def _watch_workers(self) -> None:
        while not self._closed.wait(LIST_SECONDS):
            try:
                self._workers = self._list_workers()
            except Exception as error:
                self._failure = _reason(error)
                return

    def close(self) -> None:
        self._closed.set()
        self._watcher.join()
        with suppress(OSError):
            self._client.close(timeout=5)

    def workers(self) -> dict[str, str]:
        """Each connected worker's name, by its address."""
        if self._failure:
            raise ChannelsmithError(
                f"lost the Dask scheduler at {self._address}: {self._failure}",
                "Finished jobs are kept. Run the command again once it is back.",
            )
        return self._workers

    def _wait(self, request: Callable[[], Any], seconds: float, give_up: Callable[[], bool]) -> Any:
        """Wait for a request until it times out or `give_up` is true. Dask's own wait cannot be cancelled."""

        async def ask() -> Any:
            # On its own event loop, a client's methods return awaitables.
            return await request()

        future = asyncio.run_coroutine_threadsafe(ask(), self._client.loop.asyncio_loop)
        deadline = time.monotonic() + seconds
        try:
            while not concurrent.futures.wait([future], 0.1).done:
                if give_up():
                    raise ConnectionError("it left the cluster")
                if time.monotonic() > deadline:
                    raise TimeoutError(f"no answer for {seconds:.0f} s")
            return future.result()
        finally:
            future.cancel()

    def call(
        self,
        worker: str,
        function: Callable[..., Any],
        *arguments: object,
        seconds: float,
        raise_if_cancelled: Callable[[], None] = lambda: None,
    ) -> object:
        """Run a function of the agent on a worker, and return its reply unvalidated."""

        def has_left() -> bool:
            raise_if_cancelled()
            return worker not in self.workers()

        try:
            replies = self._wait(
                lambda: self._client.run(function, *arguments, workers=[worker]), seconds, has_left
            )
            return replies[worker]
        except (OSError, RuntimeError, concurrent.futures.CancelledError) as error:
            raise WorkerLostError(_reason(error), is_silent=True) from error

    def start(self, worker: str, name: str, command: Sequence[str]) -> Any:
        """Start a program on a worker, and return its Dask future. It occupies one of the worker's threads.

        The scheduler unpickles each Dask task. This one is `subprocess.run`, so it needs no channelsmith.
        """
        return self._client.submit(
            subprocess.run,
            list(command),
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            key=name,
            workers=[worker],
        )

    def exit_reason(self, future: Any) -> str:
        """How the program behind a future from `start` ended; empty while it runs."""
        if not future.done():
            return ""
        try:
            finished = self._wait(future.result, CONNECT_SECONDS, self._closed.is_set)
        except Exception as error:
            return _reason(error)
        last_line = finished.stdout.decode(errors="replace").strip().rpartition("\n")[2][:300]
        code = finished.returncode
        how = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
        return f"its process {how}" + (f": {last_line}" if last_line else "")


def dask_security(role: str = "client") -> Any:
    """Dask's own TLS settings, from its files and DASK_ variables; None if they name no CA."""
    try:
        security = Security()
        return security if security.get_connection_args(role)["ssl_context"] else None
    except (OSError, ValueError) as error:
        kind = "are not valid" if isinstance(error, ssl.SSLError | ValueError) else "name an unreadable file"
        raise InputError(f"Dask's settings under distributed.comm.tls {kind}: {error}") from error


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@contextmanager
def quiet_dask() -> Iterator[None]:
    """Silence Dask, which logs a traceback for each lost connection. We report those in one line."""
    for name in ("distributed", "tornado", "asyncio", "dask_jobqueue"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    for name in [name for name in logging.root.manager.loggerDict if name.startswith(("distr", "tornado"))]:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    with warnings.catch_warnings(), dask.config.set({"distributed.scheduler.http.routes": []}):
        warnings.filterwarnings("ignore", module="distributed|dask")
        yield


@contextmanager
def connect(address: str, security: Any = None) -> Iterator[DaskConnection]:
    """A connection for the length of the block. Without `security`, TLS uses Dask's own settings."""
    if address.startswith("tls://"):
        if not (security := security or dask_security()):
            raise InputError(
                f"{address} needs a certificate, and Dask's settings name none",
                "Set distributed.comm.tls.ca-file, .client.cert and .client.key.",
            )
    elif dask.config.get("distributed.comm.require-encryption", None):
        raise InputError(f"Dask's settings require encryption, and {address} has none", "Use tls://.")
    elif not _is_loopback(urlsplit(address).hostname or ""):
        log.warning(
            "%s has no TLS: whoever reaches it can run code on its workers and on this machine", address
        )
    try:
        client = Client(
            address, security=security, timeout=CONNECT_SECONDS, set_as_default=False, name="channelsmith"
        )
        connection = DaskConnection(client, address)
    except (OSError, RuntimeError) as error:
        raise ChannelsmithError(
            f"cannot connect to a Dask scheduler at {address}: {_reason(error)}",
            "Is it running there, and does it use the same protocol (tcp or tls) and CA?",
        ) from error
    try:
        yield connection
    finally:
        connection.close()
