"""Reads what a conda package says about itself: the JSON files under its info/ folder."""

import io
import json
import tarfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Required, TypedDict, TypeGuard

from pydantic import BaseModel, ConfigDict, ValidationError

from channelsmith.conda import archive
from channelsmith.util.errors import InputError
from channelsmith.util.files import refuse_later_format

INDEX_FILE = "info/index.json"
PATHS_FILE = "info/paths.json"
CLAIMS_FILE = "info/channelsmith.json"
RUN_EXPORTS_FILE = "info/run_exports.json"
MAX_METADATA_BYTES = 64 * 2**20
# Room for an entry for each member that a package may have.
MAX_PATHS_BYTES = 320 * 2**20
NEWEST_CLAIMS_FORMAT = 1

_FILES = (INDEX_FILE, PATHS_FILE, CLAIMS_FILE, RUN_EXPORTS_FILE)


class PathEntry(TypedDict, total=False):
    """One installed file, as paths.json lists it. Only the type of `_path` is checked."""

    _path: Required[str]
    path_type: str
    sha256: str
    size_in_bytes: int
    prefix_placeholder: str
    file_mode: str


class RecordedClaims(BaseModel):
    """What the stack promised when channelsmith built the package."""

    model_config = ConfigDict(strict=True, frozen=True)

    format: int
    gpu_architectures: list[str] | None = None
    cuda: str | None = None
    cxx11_abi: bool | None = None


class PackageMetadata:
    """The metadata of one package file. Get it from `read_metadata`.

    Each file is parsed when it is first used, and raises InputError then if it is malformed. Code that reads
    the payload anyway should loop over `members()`, which picks up the metadata in the same pass.
    """

    def __init__(self, package: Path) -> None:
        self.package = package
        # None stands for a file over the size limit.
        self._files: dict[str, bytes | None] = {}
        self._has_seen_all = False

    def members(self) -> Iterator[archive.Member]:
        """Every member of the archive, as `archive.members` gives them."""
        for member, content in archive.members(self.package):
            yield member, self._keep(member, content)
        self._has_seen_all = True

    def has(self, name: str) -> bool:
        """Whether the package holds `name`, which is one of this module's *_FILE names."""
        if name not in self._files and not self._has_seen_all:
            self._search_for(name)
        return name in self._files

    def document(self, name: str) -> dict[str, Any] | None:
        """One metadata file as a plain JSON object, or None if the package lacks it."""
        if not self.has(name):
            return None
        if (raw := self._files[name]) is None:
            raise InputError(f"{self.package}: {name} is over the limit of {_limit_of(name) // 2**20} MiB")
        try:
            data = json.loads(raw)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.package}: {name} is not valid JSON") from error
        if not isinstance(data, dict):
            raise InputError(f"{self.package}: {name} is not a JSON object")
        return data

    @cached_property
    def index(self) -> dict[str, Any]:
        """All of index.json, with the keys that have no property here."""
        if (index := self.document(INDEX_FILE)) is None:
            raise InputError(f"{self.package} is not a conda package: it has no {INDEX_FILE}")
        return index

    @property
    def name(self) -> str:
        return self._required_text("name")

    @property
    def version(self) -> str:
        return self._required_text("version")

    @property
    def build(self) -> str:
        return self._required_text("build")

    @property
    def subdir(self) -> str:
        """Empty in very old packages, which name only their platform and architecture."""
        return str(self.index.get("subdir") or "")

    @property
    def depends(self) -> list[str]:
        return self._specs(self.index.get("depends") or [])

    @cached_property
    def paths(self) -> dict[str, PathEntry] | None:
        """The entries of paths.json by path. None in packages from before conda-build 2.1."""
        return {entry["_path"]: entry for entry in self.path_entries()} if self.has(PATHS_FILE) else None

    def path_entries(self) -> list[PathEntry]:
        """The entries of paths.json in their order, repeats included."""
        entries = (self.document(PATHS_FILE) or {}).get("paths")
        if not isinstance(entries, list) or not all(map(_is_path_entry, entries)):
            raise InputError(f"{self.package}: {PATHS_FILE} has no list of 'paths', each with a '_path'")
        return entries

    @cached_property
    def claims(self) -> RecordedClaims | None:
        """None unless channelsmith built the package."""
        if (data := self.document(CLAIMS_FILE)) is None:
            return None
        origin = f"{self.package}: {CLAIMS_FILE}"
        if isinstance(data.get("format"), int):
            refuse_later_format(origin, data["format"], NEWEST_CLAIMS_FORMAT)
        try:
            return RecordedClaims.model_validate(data)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"{origin}: {problem['loc'][0]}: {problem['msg']}") from error

    @cached_property
    def run_exports(self) -> dict[str, list[str]]:
        """The specs that it adds to packages built against it, by kind: "weak", "strong" and so on."""
        exports = self.document(RUN_EXPORTS_FILE) or {}
        return {kind: self._specs(specs) for kind, specs in exports.items()}

    def _search_for(self, name: str) -> None:
        # A .tar.bz2 mixes info/ with the payload, which is slow to unpack. So stop where the payload resumes.
        is_mixed = self.package.name.endswith(".tar.bz2")
        for member, content in archive.members(self.package, ("info", "pkg") if is_mixed else ("info",)):
            if name in self._files and not member.name.startswith("info/"):
                return
            self._keep(member, content)
        self._has_seen_all = True

    def _keep(self, member: tarfile.TarInfo, content: IO[bytes] | None) -> IO[bytes] | None:
        """Stores a metadata file, and returns the member's content, still unread."""
        if content is None or member.name not in _FILES or member.name in self._files:
            return content
        if member.size > _limit_of(member.name):
            self._files[member.name] = None
            return content
        with archive.reading(self.package):
            raw = self._files[member.name] = content.read()
        return io.BytesIO(raw)

    def _required_text(self, key: str) -> str:
        if not isinstance(value := self.index.get(key), str):
            raise InputError(f"{self.package}: {INDEX_FILE} has no '{key}'")
        return value

    def _specs(self, value: object) -> list[str]:
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise InputError(f"{self.package}: its dependencies are not a list of package specs")
        return value


def read_metadata(package: Path) -> PackageMetadata:
    """Reads a package's metadata, and as little of its payload as the format allows.

    Raises InputError unless the file is a conda package with a name, a version and a build string.
    """
    metadata = PackageMetadata(package)
    for key in ("name", "version", "build"):
        metadata._required_text(key)
    return metadata


def _limit_of(name: str) -> int:
    return MAX_PATHS_BYTES if name == PATHS_FILE else MAX_METADATA_BYTES


def _is_path_entry(item: object) -> TypeGuard[PathEntry]:
    return isinstance(item, dict) and isinstance(item.get("_path"), str)
