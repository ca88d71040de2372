"""Progress lines. The library logs them; the command line decides where they go."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("channelsmith")


@contextmanager
def step(title: str) -> Iterator[None]:
    started = time.monotonic()
    log.info("%s ...", title)
    yield
    log.info("%s: done in %.0f s", title, time.monotonic() - started)
