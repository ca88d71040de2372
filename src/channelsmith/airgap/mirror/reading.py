"""Reads and verifies a mirror archive. Only two tar headers are parsed; the manifest gives all offsets."""

import glob
import hashlib
import re
import tarfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from channelsmith.airgap.mirror.keys import fingerprint
from channelsmith.airgap.mirror.manifest import (
    MAX_MANIFEST_BYTES,
    Item,
    Manifest,
    parse_manifest,
    read_manifest,
)
from channelsmith.airgap.mirror.packing import CHUNK_BYTES, SIGNATURE_BYTES, padding, part_paths, part_sizes
from channelsmith.conda.mirror_layout import MANIFEST_FILE, SIGNATURE_FILE
from channelsmith.util.errors import ChannelsmithError, InputError

_PART = re.compile(r"(.+)\.([0-9]{3})")
_CLAIMED_KEY = re.compile(rb'\n "key": "([0-9a-f]{64})"')
_COPY_AGAIN = "Copy it again from where it was exported."

# Gives the stream that a file's bytes go to, or None to have them only checked.
Sink = Callable[[Item], AbstractContextManager[IO[bytes] | None]]


@dataclass(frozen=True)
class _Head:
    manifest: bytes
    signature: bytes
    size: int


def _member(stream: IO[bytes], name: str, limit: int) -> bytes:
    """Reads the manifest or the signature. No hash covers their tar framing, so it is checked strictly."""
    block = stream.read(tarfile.BLOCKSIZE)
    header = tarfile.TarInfo.frombuf(block, "ascii", "replace")
    if header.name != name or not 0 <= header.size <= limit or block[148:156] != b"%06o\0 " % header.chksum:
        raise tarfile.ReadError
    data, filler = stream.read(header.size), padding(header.size)
    if len(data) < header.size or stream.read(len(filler)) != filler:
        raise tarfile.ReadError
    return data


def _read_head(first: Path) -> _Head:
    try:
        with first.open("rb") as stream:
            manifest = _member(stream, MANIFEST_FILE, MAX_MANIFEST_BYTES)
            return _Head(manifest, _member(stream, SIGNATURE_FILE, SIGNATURE_BYTES), stream.tell())
    except tarfile.TarError as error:
        raise ChannelsmithError(
            f"{first} is damaged, or is no mirror archive: it does not start with a signed manifest",
            _COPY_AGAIN,
        ) from error
    except OSError as error:
        raise InputError(f"cannot read {first}: {error.strerror}") from error


def _locate(given: Sequence[Path]) -> tuple[Path, dict[str, Path]]:
    """The first part, and each part that can be found by its name: as given, or beside one that was."""
    wholes = [Path(match[1]) if (match := _PART.fullmatch(str(path))) else path for path in given]
    if len(names := sorted({whole.name for whole in wholes})) > 1:
        raise InputError(f"{names[0]} and {names[1]} are not parts of one archive", "Take one at a time.")
    if given[0] == wholes[0] and given[0].exists():
        return given[0], {}
    beside = [path for w in wholes for path in w.parent.glob(f"{glob.escape(w.name)}.[0-9][0-9][0-9]")]
    found = {path.name: path for path in (*beside, *given) if path.exists()}
    if not found:
        raise InputError(f"there is no {given[0]}")
    if (first := f"{names[0]}.001") not in found:
        raise ChannelsmithError(
            f"the part {first} is missing", "It holds the manifest, which names the others."
        )
    return found[first], found


def _check_signature(first: Path, head: _Head, keys: Mapping[Path, Ed25519PublicKey]) -> None:
    for key in keys.values():
        try:
            return key.verify(head.signature, head.manifest)
        except InvalidSignature:
            continue
    # This key is unverified. It is used only to choose the error message.
    claimed = _CLAIMED_KEY.search(head.manifest)
    if claimed and claimed[1].decode() not in map(fingerprint, keys.values()):
        given = ", ".join(f"{path} is {fingerprint(key)}" for path, key in keys.items())
        raise ChannelsmithError(
            f"wrong key: {first} says that it was signed with {claimed[1].decode()}, but {given}",
            "Get the public key from whoever exports, separately from the archive.",
        )
    raise ChannelsmithError(f"{first} is damaged: its manifest does not match its signature", _COPY_AGAIN)


class Archive:
    """An archive whose signature is valid, and whose parts are all present with the right sizes."""

    def __init__(self, given: Sequence[Path], keys: Mapping[Path, Ed25519PublicKey]) -> None:
        self.first, found = _locate(given)
        self._head = _read_head(self.first)
        _check_signature(self.first, self._head, keys)
        self.manifest = parse_manifest(self._head.manifest, self.first)
        sizes = part_sizes(self.manifest, self._head.size)
        if len(sizes) != len(self.manifest.parts):
            raise InputError(f"{self.first} has no valid manifest: its sizes and its parts disagree")
        self._shares = [sizes[0] - self._head.size, *sizes[1:]]
        # Where each part's share of the body lies. Parts that `cat` has joined again all lie in one file.
        if (not found and self.first.stat().st_size != sizes[0]) or len(sizes) == 1:
            _check_size(self.first, sum(sizes))
            self._places = [(self.first, sum(sizes[:number])) for number in range(len(sizes))]
        else:
            self._places = [(path, 0) for path in self._parts(found, sizes)]
        self._places[0] = (self.first, self._head.size)

    def _parts(self, found: Mapping[str, Path], sizes: Sequence[int]) -> list[Path]:
        whole = Path(self.first.name.removesuffix(".001"))
        names = [path.name for path in part_paths(whole, self.manifest)]
        if missing := [name for name in names if name not in found]:
            raise ChannelsmithError(
                f"of {len(names)} parts, {len(missing)} missing: {', '.join(missing)}",
                "Put all parts in one folder, or name each where it lies.",
            )
        for name, size in zip(names, sizes, strict=True):
            _check_size(found[name], size)
        return [found[name] for name in names]

    def _body(self, damaged: list[Path]) -> Iterator[bytes]:
        for (path, start), left, expected in zip(
            self._places, self._shares, self.manifest.parts, strict=True
        ):
            digest = hashlib.sha256()
            try:
                with path.open("rb") as stream:
                    stream.seek(start)
                    while left and (chunk := stream.read(min(left, CHUNK_BYTES))):
                        digest.update(chunk)
                        left -= len(chunk)
                        yield chunk
            except OSError as error:
                raise OSError(error.errno, error.strerror, path) from error
            if digest.hexdigest() != expected:
                damaged.append(path)

    def read(self, sink: Sink = lambda item: nullcontext()) -> None:
        """Verifies every byte, and writes each file to `sink`. Trust those files only if this returns."""
        parts: list[Path] = []
        files: list[str] = []
        body, position, rest = self._body(parts), 0, b""

        def until(end: int) -> Iterator[bytes]:
            nonlocal position, rest
            while position < end and (chunk := rest or next(body, b"")):
                chunk, rest = chunk[: end - position], chunk[end - position :]
                position += len(chunk)
                yield chunk

        for item in self.manifest.carried:
            assert item.offset is not None
            _skip(until(item.offset))
            digest = hashlib.sha256()
            with sink(item) as stream:
                for chunk in until(item.offset + item.size):
                    digest.update(chunk)
                    if stream:
                        stream.write(chunk)
            if digest.hexdigest() != item.sha256:
                files.append(item.path)
        _skip(body)
        if parts or files:
            names = ", ".join(map(str, dict.fromkeys(parts or [self.first])))
            where = (
                f"the sha256 of {some(files)} is wrong" if files else "bytes between its files have changed"
            )
            raise ChannelsmithError(f"damaged: {names}: {where}", _COPY_AGAIN)


def _skip(chunks: Iterator[bytes]) -> None:
    for _ in chunks:
        pass


def some(names: Sequence[str], limit: int = 3) -> str:
    """The first few names, for a message."""
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def _check_size(path: Path, expected: int) -> None:
    if (size := path.stat().st_size) != expected:
        problem = "cut short" if size < expected else "too long"
        raise ChannelsmithError(f"{path} is {problem}: it has {size} bytes, not {expected}", _COPY_AGAIN)


def earlier_manifest(path: Path) -> Manifest:
    """Reads the manifest for --since, from a manifest file or an archive.

    It is not verified: a wrong one can only make the import refuse.
    """
    try:
        return parse_manifest(_read_head(path).manifest, path)
    except InputError:
        raise
    except ChannelsmithError:
        return read_manifest(path)
