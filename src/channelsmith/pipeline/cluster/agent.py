"""What runs inside a Dask worker: small requests about files. The work itself has a process of its own."""

import asyncio
import ctypes
import os
import platform
import secrets
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from channelsmith.conda.download import cached_path, check_sha256
from channelsmith.conda.platforms import host_platform
from channelsmith.pipeline.cluster.folder import TaskFolder, errand_folders
from channelsmith.pipeline.cluster.release import release
from channelsmith.smoke.payload.machine import gpu_name
from channelsmith.util.cache import cache_dir
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import link_or_copy, write_json

CHUNK_BYTES = 8 * 2**20
NEWS_BYTES = 2**20
NEWS_SECONDS = 3
STOP_SECONDS = 15
KEPT_SECONDS = 3 * 24 * 3600
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76

_LOADED_RELEASE = release()


async def describe(dask_worker: Any) -> dict[str, Any]:
    """Other releases call this too, so its name and the key `releases` must stay as they are."""
    from dask.system import CPU_COUNT
    from distributed.system import MEMORY_LIMIT

    granted = dask_worker.state.total_resources
    machine = {
        "python": sys.executable,
        "platform": host_platform().subdir,
        "glibc": platform.libc_ver()[1] or "0",
        "cores": int(granted.get("cores", CPU_COUNT)),
        "memory": int(granted.get("memory", MEMORY_LIMIT)),
        "slots": dask_worker.state.nthreads,
        **await asyncio.to_thread(_gpu),
    }
    # They differ if channelsmith was upgraded under a running worker.
    return {"releases": [_LOADED_RELEASE, await asyncio.to_thread(release)], "machine": machine}


def _gpu() -> dict[str, str]:
    if not gpu_name():
        return {}
    driver = ctypes.CDLL("libcuda.so.1")
    device, major, minor, cuda = (ctypes.c_int() for _ in range(4))
    driver.cuDeviceGet(ctypes.byref(device), 0)
    driver.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, device)
    driver.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, device)
    driver.cuDriverGetVersion(ctypes.byref(cuda))
    return {"gpu": f"{major.value}.{minor.value}", "cuda": f"{cuda.value // 1000}.{cuda.value % 1000 // 10}"}


async def answer(request: Callable[..., Any], errand: str, *arguments: Any) -> dict[str, Any]:
    """In a thread, since a worker whose event loop waits for a disk is taken for dead."""
    try:
        return {"value": await asyncio.to_thread(request, TaskFolder.named(errand), *arguments)}
    except (OSError, ChannelsmithError) as error:
        return {"trouble": str(error)}


def _kept(sha256: str, download: str) -> Path:
    """A download lies where a build looks for it; the project's own files, where the cache is trimmed."""
    return cached_path(sha256, download) if download else cache_dir("cluster", "files") / sha256


def begin(folder: TaskFolder, order: dict[str, Any]) -> str:
    _prune()
    write_json(folder.order, order | {"worker_pid": os.getpid()})
    _renew(folder)
    return str(folder.root)


def _prune() -> None:
    """The folders of errands that were killed outright."""
    for path in errand_folders().iterdir():
        # Another worker may share this cache, and be pruning too.
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - KEPT_SECONDS:
                shutil.rmtree(path)


def _renew(folder: TaskFolder) -> None:
    folder.lease.write_text(secrets.token_hex(4))


def claim(folder: TaskFolder, files: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Link the files that this worker has into the errand's folder, and return the others."""
    missing = []
    for sha256, download in files:
        path = _kept(sha256, download)
        if not path.exists():
            missing.append((sha256, download))
        elif not folder.parcel(sha256).exists():
            link_or_copy(path, folder.parcel(sha256))
    return missing


def receive(folder: TaskFolder, sha256: str, chunk: bytes) -> None:
    with (folder.root / f"{sha256}.partial").open("ab") as stream:
        stream.write(chunk)


def seal(folder: TaskFolder, sha256: str, download: str, title: str) -> None:
    """Keep a file that has arrived whole."""
    partial = folder.root / f"{sha256}.partial"
    with partial.open("ab") as stream:
        os.fsync(stream.fileno())
    check_sha256(partial, sha256, f"{title} as it arrived")
    _keep(partial, _kept(sha256, download))
    claim(folder, [(sha256, download)])


def _keep(source: Path, target: Path) -> None:
    scratch = target.with_name(f".{secrets.token_hex(8)}.partial")
    link_or_copy(source, scratch)
    scratch.replace(target)


def keep_output(folder: TaskFolder, sha256: str) -> None:
    """So that a package is never sent to the worker that built it."""
    _keep(folder.output, _kept(sha256, ""))


def read_output(folder: TaskFolder, offset: int) -> bytes:
    return _read(folder.output, offset, CHUNK_BYTES)


def _read(path: Path, offset: int, limit: int) -> bytes:
    try:
        with path.open("rb") as stream:
            stream.seek(offset)
            return stream.read(limit)
    except FileNotFoundError:
        return b""


def poll(folder: TaskFolder, progress_offset: int, log: str, log_offset: int) -> dict[str, Any]:
    """What the errand has written since, once there is a result or after a short wait."""
    _renew(folder)
    deadline = time.monotonic() + NEWS_SECONDS
    while not folder.result.exists() and time.monotonic() < deadline:
        if _read(folder.progress, progress_offset, 1):
            break
        time.sleep(0.1)
    # The result is read first, since it is written last.
    result = folder.result.read_text() if folder.result.exists() else ""
    progress = _read(folder.progress, progress_offset, NEWS_BYTES)
    logged = _read(folder.project / log, log_offset, NEWS_BYTES)
    has_more = NEWS_BYTES in (len(progress), len(logged))
    return {"progress": progress, "log": logged, "result": "" if has_more else result}


def end(folder: TaskFolder) -> None:
    """Stop the errand if it still runs, wait for that, and remove its folder."""
    if folder.root.exists():
        folder.lease.unlink(missing_ok=True)
        with suppress(Timeout, OSError), FileLock(folder.running, timeout=STOP_SECONDS):
            pass
        shutil.rmtree(folder.root, ignore_errors=True)
