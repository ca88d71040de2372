"""Keeps the cache within its size limit, and empties it for `clean`."""

import json
import os
import shutil
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from channelsmith.util.cache import CacheUse, cache_dir, cache_in_use
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.progress import log
from channelsmith.util.units import format_size, parse_size

LIMIT_VARIABLE = "CHANNELSMITH_CACHE_LIMIT"
DEFAULT_LIMIT = "40G"
# With no limit set, a test makes the cache no larger once it holds this much, downloads included.
GROWS_FREELY_TO = 7 * 10**9
# Less than this is not worth unpacking another package again.
_NEGLIGIBLE = 5 * 10**8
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


def _trimmed_paths() -> list[Path]:
    return [path for pattern in _TRIMMED for path in cache_dir().glob(pattern)]


def _drop_oldest(paths: Iterable[Path], excess: int) -> None:
    doomed, freed = [], 0
    for entry in sorted(map(_measured, paths)):
        if freed < excess:
            doomed.append(entry.path)
            freed += entry.size
    if doomed:
        log.info("Dropping %s from the cache, which can be made again", format_size(freed))
    names = {path.name for path in doomed}
    # Their links would keep the packages' files on the disk.
    for listing in list(cache_dir().glob("build/*/environments/*/packages")):
        if names.intersection(listing.read_text().split()):
            _remove(listing.parent)
    for path in doomed:
        _remove(path)


def trim_cache(limit: int) -> None:
    """Removes the least recently used entries until the cache fits `limit`.

    It does nothing while another build runs. The build that ends last trims the cache.
    """
    with cache_in_use() as use, use.alone() as alone:
        if not alone:
            return
        for path in [path for pattern in _OF_NO_USE for path in cache_dir().glob(pattern)]:
            _remove(path)
        paths = _trimmed_paths()
        if (excess := _total_size(paths) - limit) > 0:
            _drop_oldest(paths, excess)


def make_room(use: CacheUse, needed: int, spared: Collection[str]) -> None:
    """Removes as much as a test is about to add, apart from the packages whose sha256 is `spared`."""
    if os.environ.get(LIMIT_VARIABLE) or needed < _NEGLIGIBLE:
        return
    with use.alone() as alone:
        if not alone:
            return
        paths = _trimmed_paths()
        held = _total_size(paths) + _measured(cache_dir("downloads")).size
        if (excess := min(needed, held + needed - GROWS_FREELY_TO)) > 0:
            _drop_oldest([path for path in paths if path.name not in spared], excess)


def clean_cache(*, everything: bool = False, dry_run: bool = False) -> dict[str, int]:
    """Empties the cache, and returns the size of each part that was removed."""
    parts = [name for name in (*_REMADE, *(_FETCHED if everything else ())) if (cache_dir() / name).exists()]
    with cache_in_use() as use, use.alone() as alone:
        if not alone and not dry_run:
            raise ChannelsmithError(
                f"a build or a test is using {cache_dir()}",
                "Nothing was removed. Try again when it has ended.",
            )
        sizes = {name: _measured(cache_dir() / name).size for name in parts}
        for name in () if dry_run else parts:
            _remove(cache_dir() / name)
    return sizes
