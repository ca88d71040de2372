"""Reads a log of any size, compression and encoding as blocks of plain UTF-8 lines."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from channelsmith.util.errors import InputError
from channelsmith.util.files import text_encoding

BLOCK_BYTES = 2**20
MAX_LOG_BYTES = 4 * 2**30

_COMPRESSED: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"BZh9": bz2.open,
}
_NOT_LOGS = (b"\x7fELF", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"%PDF", b"\x28\xb5\x2f\xfd")
# Colours, cursor moves and hyperlinks.
_ESCAPES = re.compile(rb"\x1b(?:\[[0-9;?]*[A-Za-z]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\(B)")


class _Rewound(io.RawIOBase):
    """Puts back the bytes that were read from the start of a stream, since a pipe cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def read(self, size: int = -1) -> bytes:
        return self._head.read(size) or self._rest.read(size)


def blocks_of(stream: IO[bytes], origin: str) -> Iterator[bytes]:
    """The log in blocks. Each ends at a line's end, unless that line is longer than a block."""
    pending = b""
    for piece in _as_utf8(_unpacked(stream, origin), origin):
        text = pending + piece
        cut = text.rfind(b"\n") + 1
        if not cut and len(text) > BLOCK_BYTES:
            cut = text.rfind(b"\r") + 1 or len(text)
        pending = text[cut:]
        if cut:
            yield _plain(text[:cut])
    if pending:
        yield _plain(pending)


def _plain(block: bytes) -> bytes:
    if b"\x1b" in block:
        block = _ESCAPES.sub(b"", block)
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return block


def _unpacked(stream: IO[bytes], origin: str) -> Iterator[bytes]:
    head = stream.read(8)
    opener = next((opener for magic, opener in _COMPRESSED.items() if head.startswith(magic)), None)
    if opener:
        stream, head = opener(_Rewound(head, stream)), b""
    total = 0
    try:
        while piece := head + stream.read(BLOCK_BYTES):
            if (total := total + len(piece)) > MAX_LOG_BYTES:
                raise too_large(origin)
            head = b""
            yield piece
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"cannot read {origin}: {error}", "The file is damaged or cut short.") from error


def too_large(origin: str) -> InputError:
    return InputError(
        f"{origin} is larger than the limit of {MAX_LOG_BYTES // 2**30} GiB", "Pass the part that failed."
    )


def _as_utf8(pieces: Iterator[bytes], origin: str) -> Iterator[bytes]:
    first = next(pieces, b"")
    mark, encoding = text_encoding(first)
    first = first.removeprefix(mark)
    if not mark:
        encoding = _utf16_without_mark(first[:4096]) or encoding
    if encoding != "utf-8":
        decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
        yield decoder.decode(first).encode()
        yield from (decoder.decode(piece).encode() for piece in pieces)
        return
    if first.startswith(_NOT_LOGS) or _is_binary(first[:4096]):
        raise InputError(f"{origin} is not a text log", "Pass the output of the build, plain or gzipped.")
    # Bytes that are not UTF-8 pass through, since the scanner reads such a line as Windows-1252.
    yield first
    yield from pieces


def _utf16_without_mark(sample: bytes) -> str | None:
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if abs(even - odd) > len(sample) // 4:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _is_binary(sample: bytes) -> bool:
    # NUL does not count, because a crash on a network file system can leave runs of it in a log.
    controls = len(sample) - len(sample.translate(None, bytes([*range(1, 7), *range(14, 27)])))
    return controls > len(sample) // 32
