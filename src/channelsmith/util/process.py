"""Runs programs with their output in a log file, and stops them when channelsmith stops."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from channelsmith.util.files import decode_text
from channelsmith.util.progress import report_log_file, report_output
from channelsmith.util.redact import redact

GRACE_SECONDS = 5
# Leads a program's process group and kills it when its stdin closes, which happens even if we get SIGKILL.
_WATCHDOG = ("/bin/sh", "-c", "trap '' TERM; read _; kill -KILL 0")
_groups: set[int] = set()
_stopping = threading.Event()


def run_logged(
    command: Sequence[str | Path],
    log_file: Path,
    *,
    env: Mapping[str, str],
    cwd: Path | None = None,
    on_line: Callable[[str], None] | None = None,
) -> int:
    """Runs a program, appends its redacted output to `log_file`, and returns its exit status.

    The program and its children never outlive this process.
    """
    log_file.parent.mkdir(parents=True, exist_ok=True)
    with (
        log_file.open("a", encoding="utf-8", buffering=1) as log,
        subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0) as watchdog,
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=env,
            cwd=cwd,
            encoding="utf-8",
            errors="replace",
            process_group=watchdog.pid,
        ) as child,
    ):
        _groups.add(watchdog.pid)
        try:
            raise_if_stopping()
            for line in child.stdout or ():
                log.write(redact(line))
                report_output(line)
                if on_line:
                    on_line(line)
            raise_if_stopping()
            return child.wait()
        except BaseException:
            _signal_group(watchdog.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                child.wait(GRACE_SECONDS)
            _signal_group(watchdog.pid, signal.SIGKILL)
            raise
        finally:
            _groups.discard(watchdog.pid)


def raise_if_stopping() -> None:
    if _stopping.is_set():
        raise KeyboardInterrupt


def _signal_group(group: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, number)


@contextmanager
def children_stopped() -> Iterator[None]:
    """Sends SIGTERM to the programs of all threads, and SIGKILL to those still running after the block."""
    _stopping.set()
    try:
        for group in list(_groups):
            _signal_group(group, signal.SIGTERM)
        yield
    finally:
        for group in list(_groups):
            _signal_group(group, signal.SIGKILL)
        _stopping.clear()


def fresh_log(path: Path) -> Path:
    """Creates or empties a log file, and tells the user where it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("")
    report_log_file(path)
    return path


def last_lines(log_file: Path, count: int = 15) -> str:
    """The last non-empty lines of a log, shortened for an error message."""
    with log_file.open("rb") as stream:
        stream.seek(max(0, log_file.stat().st_size - 2**16))
        lines = decode_text(stream.read(), strict=False).splitlines()
    return "\n".join([line[:300] for line in lines if line.strip()][-count:])
