"""What a dependency's package file provides. They are large, so the answers are cached."""

import hashlib
import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from channelsmith.conda import archive
from channelsmith.package.audit.contents import listed_paths, read_file
from channelsmith.package.audit.policy import policy
from channelsmith.package.audit.specs import dependencies_of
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
    index = archive.read_index(package)
    libraries = [path for path in _paths_in(package) if _LIBRARY_NAME.search(path) and path.isprintable()]
    has_torch = policy().torch.core_library in map(posixpath.basename, libraries)
    dependency = Dependency(
        name=index["name"],
        depends=[spec.name for spec in dependencies_of(package, index)],
        libraries=libraries,
        cxx11_abi=_abi_of_torch(package) if has_torch else None,
    )
    write_text(cached, dependency.model_dump_json())
    return dependency


def _paths_in(package: Path) -> Iterable[str]:
    for member, content in archive.members(package, ("info",)):
        if member.name == "info/paths.json" and content:
            return listed_paths(package, archive.parse_metadata(package, member, content))
    return (member.name for member, _ in archive.members(package, ("pkg",)))


def _abi_of_torch(package: Path) -> bool | None:
    with archive.reading(package):
        for member, content in archive.members(package, ("pkg",)):
            if content and posixpath.basename(member.name) == policy().torch.core_library:
                _, binary = read_file(member.name, content)
                return min(binary.torch_abis) if binary and len(binary.torch_abis) == 1 else None
    return None
