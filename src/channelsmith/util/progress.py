"""Progress messages, and the steps that are running. The command line decides how to show both."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from channelsmith.util.redact import redact

log = logging.getLogger("channelsmith")
MIN_REPORTED_SECONDS = 2

# The parts of a build or an install.
Phase = Literal[
    "preparing the source",
    "fetching packages",
    "making the environment",
    "running the script",
    "compiling",
    "packaging",
    "installing",
    "testing",
    "normalising",
]
_PHASE = re.compile(f"  ({'|'.join(get_args(Phase))})")
_COMPILED = re.compile(r"  compiled (\d+/\d+)")
_LOG_FILE = "  log: "


@dataclass(eq=False)
class Step:
    """A step that is running, and how far it has come."""

    title: str
    outer: "Step | None" = None
    started: float = field(default_factory=time.monotonic)
    phase: str = ""
    # Such as "3/12".
    compiled: str = ""
    has_log_file: bool = False


_prefix: ContextVar[str] = ContextVar("prefix", default="")
_current: ContextVar[Step | None] = ContextVar("current", default=None)
_running: list[Step] = []


def running_steps() -> list[Step]:
    """The innermost running step of each thread, oldest first."""
    steps = list(_running)
    outer = {each.outer for each in steps}
    return [each for each in steps if each not in outer]


def is_step_state(record: logging.LogRecord) -> bool:
    """Whether a message says only what `running_steps` also tells."""
    return hasattr(record, "is_step_state")


def _follow_step(record: logging.LogRecord) -> bool:
    """Updates this thread's step from a message.

    It reads the text, because a cluster's worker passes on its messages as text.
    """
    if not (current := _current.get()) or record.levelno != logging.INFO:
        return True
    message = record.getMessage()
    if message.startswith(_LOG_FILE):
        # The first is the one on this machine. A worker then names its own copy, which does not last.
        is_first, current.has_log_file = not current.has_log_file, True
        return is_first
    if match := _PHASE.fullmatch(message):
        current.phase, record.is_step_state = match[1], True
    elif match := _COMPILED.fullmatch(message):
        current.compiled, record.is_step_state = match[1], True
    return True


def _add_prefix(record: logging.LogRecord) -> bool:
    if (prefix := _prefix.get()) and (message := record.getMessage()).startswith("  "):
        record.msg, record.args = f"  {prefix}: {message.lstrip()}", ()
    return True


log.addFilter(_follow_step)
log.addFilter(_add_prefix)


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Prefixes this thread's indented messages with `subject`, to tell them from other threads' messages."""
    token = _prefix.set(subject)
    try:
        yield
    finally:
        _prefix.reset(token)


@contextmanager
def step(title: str) -> Iterator[None]:
    """Logs the start of a step, lists it as running, and logs its duration if it was slow."""
    log.info("%s ...", title)
    current = Step(title, _current.get())
    token = _current.set(current)
    _running.append(current)
    try:
        yield
    finally:
        _running.remove(current)
        _current.reset(token)
    if (seconds := time.monotonic() - current.started) >= MIN_REPORTED_SECONDS:
        log.info("  done in %.0f s", seconds)


def report_phase(phase: Phase) -> None:
    log.info("  %s", phase)


def report_compiled(done: int, total: int) -> None:
    log.info("  compiled %d/%d", done, total)


def report_log_file(path: Path) -> None:
    log.info("%s%s", _LOG_FILE, path)


def report_output(text: str) -> None:
    """Logs what a program printed, at the level DEBUG, which --verbose shows."""
    if log.isEnabledFor(logging.DEBUG):
        for line in text.splitlines():
            log.debug("  | %s", redact(line))
