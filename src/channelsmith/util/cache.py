"""Locates channelsmith's cache folder, and keeps it from being emptied while it is in use."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def cache_dir(*parts: str) -> Path:
    """A folder inside the cache, made if it is missing."""
    if chosen := os.environ.get("CHANNELSMITH_CACHE"):
        root = Path(chosen).expanduser()
    else:
        root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "channelsmith"
    folder = root.absolute().joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def cache_locked(mode: int) -> Iterator[None]:
    with (cache_dir() / "in-use.lock").open("a+") as lock:
        fcntl.flock(lock, mode)
        yield


@contextmanager
def cache_in_use() -> Iterator[None]:
    """Keeps anything from being removed from the cache. Any number of builds may hold this."""
    with cache_locked(fcntl.LOCK_SH):
        yield
