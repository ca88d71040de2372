"""Reads which libraries a dependency's package file provides. The result is cached: the files are large."""

import hashlib
import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from channelsmith.conda import archive
from channelsmith.conda.specs import parse_dependencies
from channelsmith.package.audit.contents import read_file
from channelsmith.package.audit.policy import policy
from channelsmith.package.metadata import PackageMetadata, read_metadata
from channelsmith.util.cache import cache_dir
from channelsmith.util.files import write_text

_CACHE_FORMAT = 1
_LIBRARY_NAME = re.compile(r"\.so(\.[^/]*)?$")


class Dependency(BaseModel):
    name: str
    depends: list[str]
    libraries: list[str]
    # Set only in the package that holds PyTorch's core library.
    cxx11_abi: bool | None


def read_dependency(package: Path) -> Dependency:
    with archive.reading(package):
        status = package.stat()
    identity = f"{_CACHE_FORMAT} {package.name} {status.st_ino} {status.st_size} {status.st_mtime_ns}"
    cached = cache_dir("audit") / f"{hashlib.sha256(identity.encode()).hexdigest()}.json"
    with suppress(OSError, ValidationError):
        return Dependency.model_validate_json(cached.read_bytes())
    metadata = read_metadata(package)
    libraries = [path for path in _paths_in(metadata) if _LIBRARY_NAME.search(path) and path.isprintable()]
    has_torch = policy().torch.core_library in map(posixpath.basename, libraries)
    dependency = Dependency(
        name=metadata.name,
        depends=[spec.name for spec in parse_dependencies(package, metadata.depends)],
        libraries=libraries,
        cxx11_abi=_abi_of_torch(package) if has_torch else None,
    )
    write_text(cached, dependency.model_dump_json())
    return dependency


def _paths_in(metadata: PackageMetadata) -> Iterable[str]:
    if metadata.paths is not None:
        return metadata.paths
    return (member.name for member, _ in archive.members(metadata.package, ("pkg",)))


def _abi_of_torch(package: Path) -> bool | None:
    with archive.reading(package):
        for member, content in archive.members(package, ("pkg",)):
            if content and posixpath.basename(member.name) == policy().torch.core_library:
                _, binary = read_file(member.name, content)
                return min(binary.torch_abis) if binary and len(binary.torch_abis) == 1 else None
    return None
