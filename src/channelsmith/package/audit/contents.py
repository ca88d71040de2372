"""One pass over a package, which keeps the facts and none of the bytes."""

import hashlib
import tarfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Literal

from channelsmith.conda import archive
from channelsmith.package.audit.binaries import CHUNK_BYTES, Binary, read_binary, spool
from channelsmith.package.audit.signatures import HEAD_BYTES, kind_of
from channelsmith.package.audit.specs import Spec, dependencies_of
from channelsmith.util.errors import InputError

CLAIMS_FILE = "info/channelsmith.json"
_PATHS_FILE = "info/paths.json"

EntryType = Literal["file", "folder", "symlink", "hardlink", "special"]


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    type: EntryType
    size: int = 0
    sha256: str = ""
    target: str = ""


@dataclass
class Contents:
    package: Path
    index: dict[str, Any]
    entries: list[Entry] = field(default_factory=list)
    binaries: list[Binary] = field(default_factory=list)
    # paths.json by path; None in packages from before it existed.
    listed: dict[str, dict[str, Any]] | None = None
    recorded_claims: dict[str, Any] | None = None

    @property
    def subdir(self) -> str:
        return str(self.index.get("subdir") or "")

    @cached_property
    def depends(self) -> list[Spec]:
        return dependencies_of(self.package, self.index)

    @cached_property
    def installed(self) -> dict[str, Entry]:
        """The files and links outside info/."""
        return {
            entry.name: entry
            for entry in self.entries
            if entry.type != "folder" and not entry.name.startswith("info/")
        }


def read_contents(package: Path) -> Contents:
    contents = Contents(package, archive.read_index(package))
    with archive.reading(package):
        for member, content in archive.members(package):
            if content is None:
                contents.entries.append(Entry(member.name, _type_of(member), target=member.linkname))
                continue
            digest = ""
            if member.name == _PATHS_FILE:
                contents.listed = listed_paths(package, archive.parse_metadata(package, member, content))
            elif member.name == CLAIMS_FILE:
                contents.recorded_claims = archive.parse_metadata(package, member, content)
            elif not member.name.startswith("info/"):
                digest, binary = read_file(member.name, content)
                if binary:
                    contents.binaries.append(binary)
            contents.entries.append(Entry(member.name, "file", member.size, digest))
    return contents


def read_file(name: str, content: IO[bytes]) -> tuple[str, Binary | None]:
    """A member's sha256, and its facts if it is machine code."""
    chunk = content.read(HEAD_BYTES)
    kind = kind_of(chunk)
    digest = hashlib.sha256()
    with spool() as copy:
        while chunk:
            digest.update(chunk)
            if kind:
                copy.write(chunk)
            chunk = content.read(CHUNK_BYTES)
        return digest.hexdigest(), read_binary(name, kind, copy) if kind else None


def listed_paths(package: Path, paths_json: dict[str, Any]) -> dict[str, dict[str, Any]]:
    paths = paths_json.get("paths")
    if not isinstance(paths, list) or not all(
        isinstance(item, dict) and isinstance(item.get("_path"), str) for item in paths
    ):
        raise InputError(f"{package}: {_PATHS_FILE} has no list of 'paths', each with a '_path'")
    return {item["_path"]: item for item in paths}


def _type_of(member: tarfile.TarInfo) -> EntryType:
    if member.isdir():
        return "folder"
    if member.issym():
        return "symlink"
    return "hardlink" if member.islnk() else "special"
