"""Sends a channel's files, with the conditional and range requests that conda clients make."""

import asyncio
import os
import re
import stat
from collections.abc import Mapping
from email.utils import formatdate, parsedate_to_datetime
from pathlib import Path
from urllib.parse import quote

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from channelsmith.channel.layout import INDEX_KEY, PACKAGE_KEY, SHARD_KEY
from channelsmith.channel.server.access import refusal

CHUNK_BYTES = 2**19
# nginx sets this header to ask for the file's place, and then sends the file itself.
OFFLOAD_HEADER = "x-channelsmith-offload"

_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")


def offload_location(companion: str = "") -> str:
    return f"/.channelsmith-files-of-{companion}/" if companion else "/.channelsmith-files/"


def is_public(key: str) -> bool:
    """Whether clients may ask for this file: a package, an index or a shard."""
    return any(pattern.fullmatch(key) for pattern in (PACKAGE_KEY, INDEX_KEY, SHARD_KEY))


class Download(Response):
    """Sends one file. It is opened before its size is read, so a publish cannot mix two versions."""

    def __init__(self, root: Path, key: str, *, companion: str = "") -> None:
        super().__init__()
        self._root = root
        self._key = key
        self._companion = companion

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        descriptor = self._open()
        if descriptor is None:
            await refusal(404, "no such file in this channel")(scope, receive, send)
            return
        try:
            status, headers, span = self._answer(Headers(scope=scope), os.fstat(descriptor))
            raw_headers = [(name.encode(), value.encode()) for name, value in headers.items()]
            await send({"type": "http.response.start", "status": status, "headers": raw_headers})
            if span and scope["method"] == "GET":
                await _send_span(descriptor, span, receive, send)
            else:
                await send({"type": "http.response.body"})
        finally:
            os.close(descriptor)

    def _open(self) -> int | None:
        """Opens the file if it is a package, index or shard. Symbolic links are never followed."""
        if not is_public(self._key):
            return None
        path = self._root / self._key
        try:
            if path.resolve() != path or not stat.S_ISREG(path.lstat().st_mode):
                return None
            return os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
        except (FileNotFoundError, NotADirectoryError, RuntimeError):
            return None

    def _answer(self, request: Headers, file: os.stat_result) -> tuple[int, Mapping[str, str], range]:
        may_change = INDEX_KEY.fullmatch(self._key)
        headers = {
            "content-type": "application/json" if self._key.endswith(".json") else "application/octet-stream",
            "cache-control": "private, max-age=0, must-revalidate"
            if may_change
            else "private, max-age=31536000",
        }
        if OFFLOAD_HEADER in request:
            place = offload_location(self._companion) + quote(self._key)
            return 200, headers | {"x-accel-redirect": place, "content-length": "0"}, range(0)
        size = file.st_size
        headers |= {
            "etag": f'"{file.st_mtime_ns:x}-{size:x}"',
            "last-modified": formatdate(int(file.st_mtime), usegmt=True),
            "accept-ranges": "bytes",
        }
        if _is_current(request, headers["etag"], int(file.st_mtime)):
            return 304, headers, range(0)
        is_same_file = request.get("if-range") in (None, headers["etag"], headers["last-modified"])
        span = requested_span(request.get("range", ""), size) if is_same_file else None
        if span is None:
            return 200, headers | {"content-length": str(size)}, range(size)
        if not span:
            return 416, {"content-range": f"bytes */{size}", "content-length": "0"}, span
        headers["content-range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
        return 206, headers | {"content-length": str(len(span))}, span


def requested_span(header: str, size: int) -> range | None:
    """The bytes that a Range header asks for; None for one to ignore, as HTTP lets a server do."""
    match = _RANGE.fullmatch(header.strip())
    if not match or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return range(max(size - int(last), 0), size)
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)


def _is_current(request: Headers, etag: str, modified: int) -> bool:
    if (known := request.get("if-none-match")) is not None:
        return any(tag.strip().removeprefix("W/") in (etag, "*") for tag in known.split(","))
    try:
        return modified <= parsedate_to_datetime(request.get("if-modified-since", "")).timestamp()
    except (ValueError, OverflowError):
        return False


async def _send_span(descriptor: int, span: range, receive: Receive, send: Send) -> None:
    async def until_disconnect() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    gone = asyncio.create_task(until_disconnect())
    try:
        offset = span.start
        while offset < span.stop and not gone.done():
            chunk = await _read(descriptor, min(CHUNK_BYTES, span.stop - offset), offset)
            if not chunk:
                raise OSError(f"a file became shorter than {span.stop} bytes while it was being sent")
            offset += len(chunk)
            await send({"type": "http.response.body", "body": chunk, "more_body": offset < span.stop})
    finally:
        gone.cancel()


async def _read(descriptor: int, size: int, offset: int) -> bytes:
    """Reads a chunk. Only a page cache miss goes to a thread, since a thread costs more than a copy."""
    if not _is_cached(descriptor, offset + size - 1):
        return await asyncio.to_thread(os.pread, descriptor, size, offset)
    # A fast client would otherwise never let the others have a turn.
    await asyncio.sleep(0)
    return os.pread(descriptor, size, offset)


def _is_cached(descriptor: int, offset: int) -> bool:
    try:
        return hasattr(os, "RWF_NOWAIT") and os.preadv(descriptor, [bytearray(1)], offset, os.RWF_NOWAIT) == 1
    except OSError:
        return False
