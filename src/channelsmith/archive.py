"""Reading and writing conda packages, in both formats, as streams."""

import bz2
import io
import json
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, Literal, cast

import zstandard

from channelsmith.errors import InputError
from channelsmith.files import replacing

SUFFIXES = (".conda", ".tar.bz2")
MAX_METADATA_BYTES = 64 * 2**20
# Higher levels take minutes on PyTorch's libraries, for a few percent.
ZSTD_LEVEL = 3
# The earliest time that a zip file can hold, plus a day to be clear of time zones.
FIXED_MTIME = 315619200

Component = Literal["info", "pkg"]
Member = tuple[tarfile.TarInfo, IO[bytes] | None]

_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zstandard.ZstdError, zlib.error, EOFError)


def stem_of(path: Path) -> str:
    """`name-version-build`."""
    for suffix in SUFFIXES:
        if path.name.endswith(suffix):
            return path.name.removesuffix(suffix)
    raise InputError(f"{path} is not a conda package: its name ends in neither .conda nor .tar.bz2")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report damage that the block meets while it reads `path` as one clear error."""
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"{path} is truncated, damaged or not a conda package: {error}") from error
    except OSError as error:
        # bz2 reports bad data as an OSError without a number.
        if error.errno is None:
            raise InputError(f"{path} is truncated, damaged or not a conda package: {error}") from error
        if error.filename == str(path):
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        raise


def _tar_members(stream: IO[bytes]) -> Iterator[Member]:
    with tarfile.open(fileobj=stream, mode="r|") as tar:
        while member := tar.next():
            member.name = member.name.removeprefix("./")
            yield member, tar.extractfile(member) if member.isreg() else None
            tar.members.clear()  # type: ignore[attr-defined]
    # Checksums sit at the end of the stream, past tar's own end marker.
    while stream.read(2**20):
        pass


def members(path: Path, components: tuple[Component, ...] = ("info", "pkg")) -> Iterator[Member]:
    """Each archive member with its content, valid until the next. Read the content inside `reading`."""
    stem_of(path)
    with reading(path):
        if path.name.endswith(".tar.bz2"):
            with bz2.open(path) as stream:
                for member, content in _tar_members(cast(IO[bytes], stream)):
                    if ("info" if member.name.startswith("info/") else "pkg") in components:
                        yield member, content
            return
        with zipfile.ZipFile(path) as outer:
            for component in components:
                names = [n for n in outer.namelist() if n.startswith(f"{component}-") and n.endswith(".zst")]
                if len(names) != 1:
                    raise InputError(f"{path} is not a conda package: it has no single {component} part")
                decompressor = zstandard.ZstdDecompressor(max_window_size=2**30)
                with outer.open(names[0]) as packed:
                    yield from _tar_members(decompressor.stream_reader(packed, read_across_frames=True))


def parse_metadata(path: Path, member: tarfile.TarInfo, content: IO[bytes]) -> dict[str, Any]:
    if member.size > MAX_METADATA_BYTES:
        raise InputError(f"{path}: {member.name} is over the limit of {MAX_METADATA_BYTES // 2**20} MiB")
    try:
        with reading(path):
            data = json.loads(content.read())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {member.name} is not valid JSON") from error
    if not isinstance(data, dict):
        raise InputError(f"{path}: {member.name} is not a JSON object")
    return data


def read_index(path: Path) -> dict[str, Any]:
    """The package's info/index.json."""
    for member, content in members(path, ("info",)):
        if member.name == "info/index.json" and content:
            index = parse_metadata(path, member, content)
            for key in ("name", "version", "build"):
                if not isinstance(index.get(key), str):
                    raise InputError(f"{path}: info/index.json has no '{key}'")
            return index
    raise InputError(f"{path} is not a conda package: it has no info/index.json")


class PackageWriter:
    """Takes members one by one. The same members in the same order give the same bytes."""

    def __init__(self, info: tarfile.TarFile, payload: tarfile.TarFile) -> None:
        self._info = info
        self._payload = payload

    def add(self, member: tarfile.TarInfo, content: IO[bytes] | None) -> None:
        plain = tarfile.TarInfo(member.name)
        plain.type, plain.size, plain.linkname = member.type, member.size, member.linkname
        plain.mode = 0o755 if member.mode & 0o100 else 0o644
        plain.mtime = FIXED_MTIME
        (self._info if member.name.startswith("info/") else self._payload).addfile(plain, content)

    def add_bytes(self, name: str, data: bytes, mode: int = 0o644) -> None:
        member = tarfile.TarInfo(name)
        member.size, member.mode = len(data), mode
        self.add(member, io.BytesIO(data))


@contextmanager
def writing(path: Path) -> Iterator[PackageWriter]:
    """Write a package in the format that its name asks for. It appears whole or not at all."""
    stem = stem_of(path)
    with replacing(path) as scratch:
        if path.name.endswith(".tar.bz2"):
            with tarfile.open(scratch, "w:bz2") as tar:
                yield PackageWriter(tar, tar)
            return
        with zipfile.ZipFile(scratch, "w") as outer, tempfile.TemporaryFile(dir=path.parent) as info:
            outer.writestr(zipfile.ZipInfo("metadata.json"), '{"conda_pkg_format_version": 2}')
            with ExitStack() as stack:
                entry = zipfile.ZipInfo(f"pkg-{stem}.tar.zst")
                payload = stack.enter_context(outer.open(entry, "w", force_zip64=True))
                yield PackageWriter(_zstd_tar(stack, info), _zstd_tar(stack, payload))
            info.seek(0)
            with outer.open(zipfile.ZipInfo(f"info-{stem}.tar.zst"), "w") as entry_stream:
                shutil.copyfileobj(info, entry_stream)


def _zstd_tar(stack: ExitStack, target: IO[bytes]) -> tarfile.TarFile:
    # zstd's output is the same for any number of threads above zero.
    compressor = zstandard.ZstdCompressor(level=ZSTD_LEVEL, threads=-1, write_checksum=True)
    packed = stack.enter_context(compressor.stream_writer(target, closefd=False))
    tar = tarfile.open(fileobj=packed, mode="w", copybufsize=2**20)  # type: ignore[call-overload]  # noqa: SIM115
    return cast(tarfile.TarFile, stack.enter_context(tar))
