"""Keeps the compilers of one run to one a core, where the run has more builds than cores.

$COMPILE_CROWDED is then set, to the same word in each of its builds.
"""

from __future__ import annotations

import errno
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

POLL_SECONDS = 0.05


def is_crowded() -> bool:
    """Whether other builds have work for any core that this one leaves idle."""
    return bool(os.environ.get("COMPILE_CROWDED"))


def _must_wait(claim: socket.socket) -> bool:
    for core in os.sched_getaffinity(0):
        try:
            claim.bind(f"\0channelsmith-{os.environ['COMPILE_CROWDED']}-core-{core}")
        except OSError as error:
            # Where such names are forbidden, nobody waits.
            if error.errno == errno.EADDRINUSE:
                continue
        return False
    return True


@contextmanager
def own_core() -> Iterator[None]:
    """Waits until fewer of the run's compilers are working than there are cores.

    Compilers that share a core evict each other's data from its caches. A slot is claimed by binding an
    abstract socket, which is local to this machine and is freed when its process ends.
    """
    with socket.socket(socket.AF_UNIX) as claim:
        while is_crowded() and _must_wait(claim):
            time.sleep(POLL_SECONDS)
        yield
