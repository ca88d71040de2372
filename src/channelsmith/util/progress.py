"""Progress lines. The library logs them; the command line decides where they go."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("channelsmith")
WORTH_TIMING_SECONDS = 2
_subject: ContextVar[str] = ContextVar("subject", default="")


def _name_subject(record: logging.LogRecord) -> bool:
    if (subject := _subject.get()) and (message := record.getMessage()).startswith("  "):
        record.msg, record.args = f"  {subject}: {message.lstrip()}", ()
    return True


log.addFilter(_name_subject)


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Name what this thread's indented lines belong to, as other threads' lines come between them."""
    token = _subject.set(subject)
    try:
        yield
    finally:
        _subject.reset(token)


@contextmanager
def step(title: str) -> Iterator[None]:
    started = time.monotonic()
    log.info("%s ...", title)
    yield
    if (seconds := time.monotonic() - started) >= WORTH_TIMING_SECONDS:
        log.info("  done in %.0f s", seconds)
