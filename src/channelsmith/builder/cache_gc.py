"""Keeps the cache within its size limit, and empties it for `clean`."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from channelsmith.util.cache import cache_dir, cache_locked
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.progress import log
from channelsmith.util.units import format_size, parse_size

LIMIT_VARIABLE = "CHANNELSMITH_CACHE_LIMIT"
DEFAULT_LIMIT = "40G"
# Unpacked packages and precompiled headers. ccache keeps a limit of its own.
_TRIMMED = (
    "headers/*.gch",
    "headers/*.unfinished",
    "store/[!.]*",
    "cluster/files/*",
)
# What a kill leaves, and where earlier releases unpacked packages.
_OF_NO_USE = ("store/*.unfinished", "smoke/tmp*", "build/*/packages", "smoke/packages", "rattler-build")
# What can be made again with no network, and what cannot.
_REMADE = (
    "build",
    "ccache",
    "headers",
    "store",
    "rattler-build",
    "smoke/packages",
    "cluster/files",
    "audit",
    "hashes-1",
    "recipes",
)
_FETCHED = ("downloads", "indexes", "git", "debian", "tools", "tool-packages", "tests", "benchmark")


@dataclass(frozen=True, order=True)
class _Entry:
    used: float
    size: int
    path: Path


def _measured(path: Path) -> _Entry:
    """An entry's size and last use. Linking a file into an environment updates its ctime."""
    inside = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    used, sizes = 0.0, {}
    for file in inside if path.is_dir() else (path,):
        with suppress(FileNotFoundError):
            status = file.lstat()
            used, sizes[status.st_ino] = max(used, status.st_ctime), status.st_size
    return _Entry(used, sum(sizes.values()), path)


def _remove(path: Path) -> None:
    # Out of sight first, so that after a kill no half of it is taken for the whole.
    doomed = cache_dir("removing")
    shutil.rmtree(doomed)
    doomed.mkdir()
    path.rename(doomed / path.name)
    shutil.rmtree(doomed)


@contextmanager
def _cache_to_ourselves() -> Iterator[bool]:
    with ExitStack() as held:
        try:
            held.enter_context(cache_locked(fcntl.LOCK_EX | fcntl.LOCK_NB))
        except BlockingIOError:
            alone = False
        else:
            alone = True
        yield alone


def cache_limit() -> int:
    try:
        return parse_size(os.environ.get(LIMIT_VARIABLE) or DEFAULT_LIMIT)
    except InputError as error:
        raise InputError(f"{LIMIT_VARIABLE}: {error.message}", error.advice) from error


def _total_size(paths: Sequence[Path]) -> int:
    """The size of all `paths`. Each is measured once and remembered, as that takes seconds."""
    file = cache_dir() / "sizes.json"
    try:
        known = {name: int(size) for name, size in json.loads(file.read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        known = {}
    named = {f"{path} {path.lstat().st_mtime_ns}": path for path in paths}
    sizes = {name: known[name] if name in known else _measured(path).size for name, path in named.items()}
    file.write_text(json.dumps(sizes))
    return sum(sizes.values())


def trim_cache(limit: int) -> None:
    """Removes the least recently used entries until the cache fits `limit`.

    It does nothing while another build runs. The build that ends last trims the cache.
    """
    with _cache_to_ourselves() as alone:
        if not alone:
            return
        for path in [path for pattern in _OF_NO_USE for path in cache_dir().glob(pattern)]:
            _remove(path)
        paths = [path for pattern in _TRIMMED for path in cache_dir().glob(pattern)]
        if _total_size(paths) <= limit:
            return
        entries = sorted(map(_measured, paths))
        excess = sum(entry.size for entry in entries) - limit
        if excess > 0:
            log.info("Trimming the cache, which is %s over its limit", format_size(excess))
            # Their links would keep the packages' files on the disk.
            for path in list(cache_dir().glob("build/*/environments")):
                _remove(path)
        for entry in entries:
            if excess > 0:
                _remove(entry.path)
                excess -= entry.size


def clean_cache(*, everything: bool = False, dry_run: bool = False) -> dict[str, int]:
    """Empties the cache, and returns the size of each part that was removed."""
    parts = [name for name in (*_REMADE, *(_FETCHED if everything else ())) if (cache_dir() / name).exists()]
    with _cache_to_ourselves() as alone:
        if not alone and not dry_run:
            raise ChannelsmithError(
                f"a build or a test is using {cache_dir()}",
                "Nothing was removed. Try again when it has ended.",
            )
        sizes = {name: _measured(cache_dir() / name).size for name in parts}
        for name in () if dry_run else parts:
            _remove(cache_dir() / name)
    return sizes
