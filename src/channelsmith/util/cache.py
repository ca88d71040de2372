"""Locates channelsmith's cache folder, and keeps it from being emptied while it is in use."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


def cache_dir(*parts: str) -> Path:
    """A folder inside the cache, made if it is missing."""
    if chosen := os.environ.get("CHANNELSMITH_CACHE"):
        root = Path(chosen).expanduser()
    else:
        root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "channelsmith"
    folder = root.absolute().joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


class CacheUse:
    """One build's or test's hold on the cache."""

    def __init__(self, lock: IO[str]) -> None:
        self._lock = lock

    @contextmanager
    def alone(self) -> Iterator[bool]:
        """Whether nothing else uses the cache. If so, nothing can begin to until the block ends."""
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            is_alone = False
            # A change of mode that fails lets go of the lock.
            fcntl.flock(self._lock, fcntl.LOCK_SH)
        else:
            is_alone = True
        try:
            yield is_alone
        finally:
            fcntl.flock(self._lock, fcntl.LOCK_SH)


@contextmanager
def cache_in_use() -> Iterator[CacheUse]:
    """Keeps others from removing anything from the cache. Any number of builds may hold this."""
    with (cache_dir() / "in-use.lock").open("a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield CacheUse(lock)
