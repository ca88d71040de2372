"""Validates a whole package file before it is published."""

import hashlib
import json
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import IO, Any

import rattler
from rattler.exceptions import InvalidVersionError

from channelsmith.channel.layout import PACKAGE_FILE, SUBDIR
from channelsmith.conda import archive
from channelsmith.conda.specs import SpecError, check_dependency
from channelsmith.package.metadata import INDEX_FILE, PATHS_FILE, PackageMetadata
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.redact import TOKEN

MAX_INDEX_BYTES = 2**20
MAX_INDEX_DEPTH = 8

_TOKEN_BYTES = re.compile(TOKEN.pattern.encode())
_NAME = re.compile(r"[a-z0-9_][a-z0-9_.-]*")
_BUILD = re.compile(r"[A-Za-z0-9_.+]+")
_ARCH_NAMES = {
    "64": {"x86_64", "amd64", "64"},
    "32": {"x86", "i386", "i686", "32"},
    "aarch64": {"aarch64", "arm64"},
    "arm64": {"aarch64", "arm64"},
}
# One value of the wrong type makes strict clients reject the whole index, not just that package.
_TEXT_KEYS = ("arch", "platform", "license", "license_family", "features", "python_site_packages_path")
_NUMBER_KEYS = ("build_number", "timestamp", "indexed_timestamp", "legacy_bz2_size")
_LIST_KEYS = ("depends", "constrains", "purls", "flags")
# These would send clients somewhere else for the file.
_LOCATION_KEYS = ("url", "fn", "channel")


class RefusedPackageError(ChannelsmithError):
    """A package that can be read, but may not be published."""

    def __init__(self, package: Path, reason: str, advice: str = "") -> None:
        super().__init__(f"{package} was refused: {reason}", advice or "Nothing was published.")


def check_file_name(package: Path) -> None:
    archive.stem_of(package)
    if not package.is_file():
        raise InputError(f"cannot read {package}: {'not a file' if package.exists() else 'no such file'}")
    if not PACKAGE_FILE.fullmatch(package.name):
        raise RefusedPackageError(package, "its file name is not name-version-build in plain characters")


def check_folder(package: Path, subdir: str) -> None:
    folder = package.absolute().parent.name
    if SUBDIR.fullmatch(folder) and folder != subdir:
        raise RefusedPackageError(
            package,
            f"it lies in {folder}/, but its metadata says subdir {subdir}",
            "If it was converted, convert it again with 'channelsmith convert', which updates the metadata.",
        )


def inspect_package(package: Path, metadata: PackageMetadata | None = None) -> dict[str, Any]:
    """Checks that a package's name, metadata and contents agree, and returns its index record.

    A caller that wants more of the metadata passes it in, so that the file is unpacked only once.
    """
    check_file_name(package)
    metadata = metadata or PackageMetadata(package)
    with archive.reading(package):
        hashes = _hashes(package)
        contents = _read_members(metadata)
        _read_envelope(package)
    index = metadata.index
    _check_identity(package, index)
    _check_values(package, index)
    subdir = _subdir_of(package, index)
    check_folder(package, subdir)
    _check_contents(metadata, contents)
    kept = {key: value for key, value in index.items() if value is not None and key not in _LOCATION_KEYS}
    return dict(sorted(({"depends": []} | kept | {"subdir": subdir} | hashes).items()))


def _hashes(package: Path) -> dict[str, Any]:
    sha256, md5, size = hashlib.sha256(), hashlib.md5(usedforsecurity=False), 0
    with package.open("rb") as stream:
        while chunk := stream.read(2**20):
            sha256.update(chunk)
            md5.update(chunk)
            size += len(chunk)
    return {"sha256": sha256.hexdigest(), "md5": md5.hexdigest(), "size": size}


def _read_members(metadata: PackageMetadata) -> dict[str, str | None]:
    """The sha256 of each member by name. It is None for links, folders, index.json and paths.json."""
    package = metadata.package
    contents: dict[str, str | None] = {}
    seen_metadata: set[str] = set()
    for member, content in metadata.members():
        name = member.name
        if name.startswith("/") or ".." in PurePosixPath(name).parts or member.isdev():
            raise RefusedPackageError(package, f"its member {name!r} is no file inside an environment")
        contents[name] = None
        if content is None:
            continue
        if name not in (INDEX_FILE, PATHS_FILE):
            contents[name] = _digest_member(package, name, content)
        elif name in seen_metadata:
            raise RefusedPackageError(package, f"it holds {name} twice")
        elif name == INDEX_FILE and member.size > MAX_INDEX_BYTES:
            raise RefusedPackageError(package, f"{name} is over the limit of {MAX_INDEX_BYTES >> 20} MiB")
        else:
            seen_metadata.add(name)
    return contents


def _read_envelope(package: Path) -> None:
    """Reads metadata.json, the remaining member of a .conda file, so that zipfile checks its CRC too."""
    if not package.name.endswith(".conda"):
        return
    with zipfile.ZipFile(package) as outer:
        if "metadata.json" in outer.namelist():
            try:
                with outer.open("metadata.json") as stream:
                    stream.read(MAX_INDEX_BYTES)
            except (RuntimeError, ValueError) as error:
                # A damaged header can pass for encryption, or for an unknown compression.
                raise zipfile.BadZipFile(error) from error


def _digest_member(package: Path, name: str, content: IO[bytes]) -> str:
    digest, tail = hashlib.sha256(), b""
    while chunk := content.read(2**20):
        digest.update(chunk)
        if _TOKEN_BYTES.search(chunk) or _TOKEN_BYTES.search(tail + chunk[:64]):
            raise _holds_token(package, name)
        tail = chunk[-64:]
    return digest.hexdigest()


def _holds_token(package: Path, name: str) -> RefusedPackageError:
    return RefusedPackageError(
        package, f"{name!r} in it holds a channel token", "Revoke that token, and rebuild without it."
    )


def _check_identity(package: Path, index: dict[str, Any]) -> None:
    for key in ("name", "version", "build", "build_number"):
        if not isinstance(index.get(key), int if key == "build_number" else str):
            raise RefusedPackageError(package, f"{INDEX_FILE} has no valid '{key}'")
    stem = f"{index['name']}-{index['version']}-{index['build']}"
    if stem != archive.stem_of(package):
        raise RefusedPackageError(package, f"its metadata says {stem!r}, which is not its file name")
    if not _NAME.fullmatch(index["name"]) or "-" in index["version"] or not _BUILD.fullmatch(index["build"]):
        raise RefusedPackageError(package, "conda does not allow its name, version or build string")
    try:
        rattler.Version(index["version"])
    except InvalidVersionError as error:
        raise RefusedPackageError(package, f"{index['version']!r} is not a conda version") from error


def _check_values(package: Path, index: dict[str, Any]) -> None:
    for key, value in index.items():
        if value is not None and not (_is_plain(value) and _has_right_type(key, value)):
            raise RefusedPackageError(package, f"{INDEX_FILE} has an invalid {key!r}")
    try:
        text = json.dumps(index, allow_nan=False, ensure_ascii=False).encode()
    except ValueError as error:
        raise RefusedPackageError(package, f"{INDEX_FILE} holds invalid text or numbers") from error
    if _TOKEN_BYTES.search(text):
        raise _holds_token(package, INDEX_FILE)
    for spec in (*(index.get("depends") or ()), *(index.get("constrains") or ())):
        try:
            check_dependency(spec)
        except SpecError as error:
            reason = f"its dependency {spec!r} is not a package spec: {error.reason}"
            raise RefusedPackageError(package, reason) from error


def _is_plain(value: object, depth: int = 1) -> bool:
    """Whether `value` is small and shallow enough for both the JSON and the msgpack index."""
    if isinstance(value, dict | list):
        items: Iterable[object] = value.values() if isinstance(value, dict) else value
        return depth < MAX_INDEX_DEPTH and all(_is_plain(item, depth + 1) for item in items)
    return not isinstance(value, int) or abs(value) < 2**63


def _has_right_type(key: str, value: object) -> bool:
    is_text_list = isinstance(value, list) and all(isinstance(item, str) for item in value)
    if key in _NUMBER_KEYS:
        # The bound is the year 9999 in milliseconds.
        return type(value) is int and 0 <= value < 253_402_300_800_000
    if key in _LIST_KEYS:
        return is_text_list
    if key == "track_features":
        return is_text_list or isinstance(value, str)
    if key == "noarch":
        return isinstance(value, bool) or value in ("python", "generic")
    return key not in _TEXT_KEYS or isinstance(value, str)


def _subdir_of(package: Path, index: dict[str, Any]) -> str:
    system, arch, subdir = index.get("platform"), index.get("arch"), index.get("subdir")
    if subdir is None:
        # Old packages name only their platform and architecture.
        ending = {"x86_64": "64", "x86": "32"}.get(str(arch), arch)
        subdir = "noarch" if index.get("noarch") else f"{system}-{ending}"
    if not isinstance(subdir, str) or not SUBDIR.fullmatch(subdir):
        raise RefusedPackageError(package, f"its subdir {index.get('subdir')!r} is not a conda platform")
    if subdir == "noarch":
        if system not in (None, "noarch") and not index.get("noarch"):
            raise RefusedPackageError(package, f"its metadata says subdir noarch, but platform {system!r}")
        return subdir
    own_system, _, ending = subdir.partition("-")
    if system not in (None, own_system):
        raise RefusedPackageError(package, f"its metadata says subdir {subdir}, but platform {system!r}")
    if arch is not None and arch not in _ARCH_NAMES.get(ending, {ending}):
        raise RefusedPackageError(package, f"its metadata says subdir {subdir}, but arch {arch!r}")
    # An extension for Python's stable ABI is "noarch: python" in a platform's folder (CEP 20).
    if index.get("noarch") not in (None, False, "python"):
        raise RefusedPackageError(package, f"its metadata says noarch, but subdir {subdir}")
    return subdir


def _check_contents(metadata: PackageMetadata, contents: dict[str, str | None]) -> None:
    package = metadata.package
    if "paths" not in (metadata.document(PATHS_FILE) or {}):
        return
    try:
        entries = metadata.path_entries()
    except InputError as error:
        raise RefusedPackageError(package, error.message.removeprefix(f"{package}: ")) from error
    for item in entries:
        path = item["_path"]
        if item.get("path_type") == "directory":
            continue
        if path not in contents:
            raise RefusedPackageError(package, f"it is damaged: it lists {path!r} but does not hold it")
        if contents[path] and item.get("sha256") not in (None, contents[path]):
            raise RefusedPackageError(package, f"it is damaged: {path!r} has not the sha256 that it lists")
