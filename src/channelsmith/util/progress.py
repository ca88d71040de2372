"""Progress messages. The library logs them, and the command line decides where they go."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("channelsmith")
MIN_REPORTED_SECONDS = 2
_prefix: ContextVar[str] = ContextVar("prefix", default="")


def _add_prefix(record: logging.LogRecord) -> bool:
    if (prefix := _prefix.get()) and (message := record.getMessage()).startswith("  "):
        record.msg, record.args = f"  {prefix}: {message.lstrip()}", ()
    return True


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
    """Logs the start of a step, and its duration if it was slow."""
    started = time.monotonic()
    log.info("%s ...", title)
    yield
    if (seconds := time.monotonic() - started) >= MIN_REPORTED_SECONDS:
        log.info("  done in %.0f s", seconds)
