"""Progress lines. The library logs them; the command line decides where they go."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("channelsmith")
WORTH_TIMING_SECONDS = 2


@contextmanager
def step(title: str) -> Iterator[None]:
    started = time.monotonic()
    log.info("%s ...", title)
    yield
    if (seconds := time.monotonic() - started) >= WORTH_TIMING_SECONDS:
        log.info("  done in %.0f s", seconds)
