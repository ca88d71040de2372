"""Finds machine code in a file by its content, also inside nested archives and compressed files."""

import bz2
import errno
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from typing import IO, Any

import zstandard

from channelsmith.conda import archive
from channelsmith.package.audit.binaries import CHUNK_BYTES, spool
from channelsmith.package.audit.signatures import FATBIN_MAGIC, HEAD_BYTES, kind_of

# Each archive and each compression is a layer: a .tar.gz is two.
MAX_DEPTH = 8
MAX_NESTED_BYTES = 4 * 2**30
MAX_NESTED_FILES = 200_000

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b\x08": lambda stream: gzip.GzipFile(fileobj=stream, mode="rb"),
    rb"BZh[1-9](?:1AY&SY|\x17rE8P)": bz2.BZ2File,
    rb"\xfd7zXZ\0|\x5d\0\0..\xff{8}": lzma.LZMAFile,
    rb"\x28\xb5\x2f\xfd": lambda stream: zstandard.ZstdDecompressor().stream_reader(
        stream, read_across_frames=True, closefd=False
    ),
}
_UNSUPPORTED_FORMATS = {
    b"7z\xbc\xaf\x27\x1c": "7z",
    b"Rar!\x1a\x07": "RAR",
    b"\xed\xab\xee\xdb": "RPM",
    b"\x04\x22\x4d\x18": "LZ4",
    b"LZIP\x01": "lzip",
    b"MSCF\0\0\0\0": "CAB",
}
# A whole, plausible ELF header: the four magic bytes alone also occur in programs that parse ELF.
_EMBEDDED_ELF = re.compile(
    rb"\x7fELF[\x01\x02](?:\x01\x01.{9}[\x01-\x03]\0..\x01\0\0\0|\x02\x01.{9}\0[\x01-\x03]..\0\0\0\x01)",
    re.DOTALL,
)
_OVERLAP_BYTES = 32
_DAMAGE = (
    *archive.DAMAGE,
    lzma.LZMAError,
    RuntimeError,
    ValueError,
    OverflowError,
)


class LimitError(Exception):
    """A package's nested archives are too deep or too large to search."""


class Search:
    """One search through a package. Its limits are shared by all the package's files."""

    def __init__(self) -> None:
        self._nested_bytes = 0
        self._nested_files = 0

    def obstacles(self, name: str, content: IO[bytes], depth: int = 0) -> Iterator[str]:
        """A line for each piece of machine code, and for each file that might hide some."""
        if depth > MAX_DEPTH:
            raise LimitError(f"{name} is nested more than {MAX_DEPTH} layers deep")
        head = content.read(HEAD_BYTES)
        self._count(name, depth, files=1, size=len(head))
        if kind := kind_of(head):
            yield f"{name} is machine code ({kind})"
            return
        with spool() as copy:
            copy.write(head)
            while chunk := content.read(CHUNK_BYTES):
                self._count(name, depth, size=len(chunk))
                copy.write(chunk)
            try:
                yield from self._inside(name, head, copy, depth)
            except (*_DAMAGE, OSError) as error:
                # gzip and bz2 report bad data as an OSError without an errno. A full disk has one.
                if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                    raise
                yield f"{name} cannot be searched for machine code ({error})"

    def _inside(self, name: str, head: bytes, stream: IO[bytes], depth: int) -> Iterator[str]:
        stream.seek(0)
        for magic, decompressor in _DECOMPRESSORS.items():
            if re.match(magic, head, re.DOTALL):
                with decompressor(stream) as plain:
                    yield from self.obstacles(name, plain, depth + 1)
                return
        for magic, format_name in _UNSUPPORTED_FORMATS.items():
            if head.startswith(magic):
                yield f"{name} cannot be searched for machine code (it is in {format_name} format)"
                return
        if head.startswith(b"ustar", 257):
            for member, content in archive.tar_members(stream):
                if content:
                    yield from self.obstacles(f"{name}!{member.name}", content, depth + 1)
        # A zip may follow a script, as in a Python zip application.
        elif head.startswith(b"PK\x03\x04") or (head.startswith(b"#!") and zipfile.is_zipfile(stream)):
            with zipfile.ZipFile(stream) as nested:
                self._refuse_if_over(name, sum(entry.file_size for entry in nested.infolist()))
                for entry in nested.infolist():
                    with nested.open(entry) as content:
                        yield from self.obstacles(f"{name}!{entry.filename}", content, depth + 1)
        elif embedded := _embedded_code(stream):
            yield f"{name} has machine code inside ({embedded})"

    def _count(self, name: str, depth: int, *, files: int = 0, size: int = 0) -> None:
        if depth:
            self._nested_files += files
            self._nested_bytes += size
            self._refuse_if_over(name)

    def _refuse_if_over(self, name: str, announced: int = 0) -> None:
        if self._nested_bytes + announced > MAX_NESTED_BYTES or self._nested_files > MAX_NESTED_FILES:
            limits = f"{MAX_NESTED_BYTES // 2**30} GiB or {MAX_NESTED_FILES} files"
            raise LimitError(f"with {name}, the archives inside it unpack to more than {limits}")


def _embedded_code(stream: IO[bytes]) -> str:
    """Finds code that is stored uncompressed in a format that is not opened: a cpio, a pickle, a script."""
    stream.seek(0)
    window = b""
    while chunk := stream.read(CHUNK_BYTES):
        window = window[-_OVERLAP_BYTES:] + chunk
        if _EMBEDDED_ELF.search(window):
            return "ELF"
        if FATBIN_MAGIC in window:
            return "fatbin"
    return ""
