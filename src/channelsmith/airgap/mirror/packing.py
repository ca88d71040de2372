"""Writes a mirror archive: a plain tar file, cut into parts if need be.

Its head is the manifest and the signature; the rest is its body. `cat` and `tar` can open it, which is how
channelsmith itself gets onto a site.
"""

import gzip
import hashlib
import io
import shutil
import tarfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Self

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from channelsmith.airgap.mirror.keys import fingerprint
from channelsmith.airgap.mirror.manifest import MAX_MANIFEST_BYTES, MAX_PARTS, Item, Manifest, Stamp
from channelsmith.conda.archive import FIXED_MTIME
from channelsmith.conda.mirror_layout import MANIFEST_FILE, SIGNATURE_FILE
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.files import replacing, sha256_of
from channelsmith.util.units import format_size

CHUNK_BYTES = 2**20
SIGNATURE_BYTES = 64
_END_OF_TAR = bytes(2 * tarfile.BLOCKSIZE)


@dataclass(frozen=True)
class ArchiveMember:
    """A file to put in an archive, by its path in the mirror."""

    path: str
    source: Path | bytes
    sha256: str

    @classmethod
    def of(cls, path: str, source: Path | bytes) -> Self:
        return cls(
            path,
            source,
            sha256_of(source) if isinstance(source, Path) else hashlib.sha256(source).hexdigest(),
        )

    @property
    def size(self) -> int:
        return self.source.stat().st_size if isinstance(self.source, Path) else len(self.source)


def padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)


def _header(path: str, size: int) -> bytes:
    member = tarfile.TarInfo(path)
    member.size, member.mtime = size, FIXED_MTIME
    return member.tobuf(tarfile.GNU_FORMAT)


def _head(manifest: bytes, signature: bytes) -> bytes:
    members = ((MANIFEST_FILE, manifest), (SIGNATURE_FILE, signature))
    return b"".join(_header(name, len(data)) + data + padding(len(data)) for name, data in members)


def part_paths(archive: Path, manifest: Manifest) -> list[Path]:
    if manifest.part_size is None:
        return [archive]
    return [Path(f"{archive}.{number + 1:03}") for number in range(len(manifest.parts))]


def part_sizes(manifest: Manifest, head_size: int) -> list[int]:
    total = head_size + manifest.body_size
    each = manifest.part_size or total
    return [min(each, total - start) for start in range(0, min(total, each * (MAX_PARTS + 1)), each)]


def draft_manifest(
    members: Sequence[ArchiveMember],
    key: Ed25519PrivateKey,
    *,
    export: Stamp,
    since: Manifest | None,
    environments: Sequence[str],
    channels: Sequence[str],
    part_size: int | None,
) -> Manifest:
    """Lays out an archive. The parts' hashes are zeros until `write_archive` fills them in."""
    known = {item.sha256 for item in since.items} if since else set()
    items, position = [], 0
    for member in members:
        size, offset = member.size, None
        if member.sha256 not in known:
            offset = position + len(_header(member.path, size))
            position = offset + size + len(padding(size))
        items.append(Item(path=member.path, sha256=member.sha256, size=size, offset=offset))
    draft = Manifest(
        key=fingerprint(key.public_key()),
        export=export,
        base=since.export if since else None,
        environments=list(environments),
        channels=list(channels),
        body_size=position + len(_END_OF_TAR),
        part_size=part_size,
        parts=["0" * 64],
        items=items,
    )
    # Each part's hash lengthens the head, which may call for one more part.
    while (count := len(part_sizes(draft, _head_size(draft)))) != len(draft.parts):
        draft = draft.model_copy(update={"parts": ["0" * 64] * count})
    if count > MAX_PARTS or (part_size and part_size < _head_size(draft)):
        minimum = max(_head_size(draft), (draft.body_size + _head_size(draft)) // MAX_PARTS)
        raise InputError(
            f"--split is too small: the manifest must fit the first part, and {MAX_PARTS} parts is the limit",
            f"Use {minimum // 2**20 + 1}M or more.",
        )
    if len(draft.to_bytes()) > MAX_MANIFEST_BYTES:
        raise InputError(f"the manifest would pass the limit of {format_size(MAX_MANIFEST_BYTES)}")
    return draft


def _head_size(manifest: Manifest) -> int:
    return len(_head(manifest.to_bytes(), bytes(SIGNATURE_BYTES)))


def _body(manifest: Manifest, members: Sequence[ArchiveMember]) -> Iterator[bytes]:
    sources = {member.path: member.source for member in members}
    for item in manifest.carried:
        source, digest = sources[item.path], hashlib.sha256()
        yield _header(item.path, item.size)
        with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                digest.update(chunk)
                yield chunk
        if digest.hexdigest() != item.sha256:
            raise ChannelsmithError(
                f"{source!s} has sha256 {digest.hexdigest()}, not {item.sha256}; nothing was written",
                "If it is in the cache, delete it. If it is in the channel, run 'channelsmith verify'.",
            )
        yield padding(item.size)
    yield _END_OF_TAR


def require_free_space(folder: Path, size: int) -> None:
    if (free := shutil.disk_usage(folder).free) < size:
        raise ChannelsmithError(f"no room in {folder}: {format_size(size)} needed, {format_size(free)} free")


def write_archive(
    archive: Path, draft: Manifest, members: Sequence[ArchiveMember], key: Ed25519PrivateKey
) -> Manifest:
    """Writes and signs the archive. No part appears under its name before all are written."""
    head_size = _head_size(draft)
    sizes = part_sizes(draft, head_size)
    archive.parent.mkdir(parents=True, exist_ok=True)
    require_free_space(archive.parent, sum(sizes))
    body, rest, digests = _body(draft, members), b"", []
    with ExitStack() as stack:
        scratches = [stack.enter_context(replacing(path)) for path in part_paths(archive, draft)]
        for scratch, size, start in zip(scratches, sizes, chain([head_size], [0] * MAX_PARTS), strict=False):
            digest = hashlib.sha256()
            with scratch.open("wb") as stream:
                stream.seek(start)
                while room := size - stream.tell():
                    chunk = rest or next(body)
                    chunk, rest = chunk[:room], chunk[room:]
                    digest.update(chunk)
                    stream.write(chunk)
            digests.append(digest.hexdigest())
        # A source that has grown fills the parts early, and only its hash, at its end, shows that.
        for _ in body:
            pass
        manifest = draft.model_copy(update={"parts": digests})
        with scratches[0].open("r+b") as first:
            first.write(_head(manifest.to_bytes(), key.sign(manifest.to_bytes())))
    return manifest


def pack_tree(target: Path, files: Mapping[str, Path]) -> None:
    """Writes a reproducible .tar.gz, so that an update can leave it out if its files are unchanged."""
    with (
        target.open("wb") as raw,
        gzip.GzipFile("", "wb", 6, raw, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as tar,
    ):
        for name, path in sorted(files.items()):
            member = tarfile.TarInfo(name)
            member.mtime = FIXED_MTIME
            if path.is_symlink():
                member.type, member.linkname = tarfile.SYMTYPE, str(path.readlink())
                tar.addfile(member)
                continue
            status = path.stat()
            member.size, member.mode = status.st_size, 0o755 if status.st_mode & 0o100 else 0o644
            with path.open("rb") as content:
                tar.addfile(member, content)


def unique(members: Iterable[ArchiveMember]) -> list[ArchiveMember]:
    return list({member.path: member for member in members}.values())
