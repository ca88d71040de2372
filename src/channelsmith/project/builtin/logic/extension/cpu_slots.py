"""Keeps compilers to one a core, where several builds or modules compile at once.

A slot is a lock on one byte of a file. It holds across network namespaces, and ends with its process.
"""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

POLL_SECONDS = 0.05


def _take(file: int, slots: int) -> None:
    # The first byte is the queue, so that only the compiler at its head polls.
    fcntl.lockf(file, fcntl.LOCK_EX, 1, 0)
    while True:
        for slot in range(1, slots + 1):
            with suppress(BlockingIOError, PermissionError):
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, slot)
                fcntl.lockf(file, fcntl.LOCK_UN, 1, 0)
                return
        time.sleep(POLL_SECONDS)


@contextmanager
def own_core() -> Iterator[None]:
    """Waits for this compiler's turn, which lasts to the end of the block, or of the program that it execs.

    Compilers that share a core evict each other's data from its caches. $MODULE_SLOTS is the file of one
    source's modules, and $COMPILE_SLOTS that of all of a run's builds.
    """
    cores, jobs = len(os.sched_getaffinity(0)), os.environ.get("MAX_JOBS", "")
    limits = {"MODULE_SLOTS": max(1, int(jobs)) if jobs.isdigit() else cores, "COMPILE_SLOTS": cores}
    with ExitStack() as held:
        for variable, slots in limits.items():
            # Where files cannot be locked, nobody waits.
            with suppress(KeyError, OSError):
                file = held.enter_context(Path(os.environ[variable]).open("a")).fileno()
                os.set_inheritable(file, True)
                _take(file, slots)
        yield
