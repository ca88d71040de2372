"""What SOURCE names, as a folder to read and as the recipe's `source` section."""

import os
import re
import zlib
from dataclasses import dataclass
from lzma import LZMAError
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidSdistFilename, canonicalize_name, parse_sdist_filename
from packaging.version import Version

from channelsmith.conda.download import UnreachableError, cached_path, download, fetch_pinned
from channelsmith.plan.sources.pypi import PackageIndex
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.files import link_or_copy, sha256_of
from channelsmith.util.progress import log
from channelsmith.util.tree import ARCHIVE_SUFFIXES, unpack

_CHECKSUM = re.compile(r"#sha256=([0-9a-f]{64})$")
_KINDS = "SOURCE is a folder, an sdist, or a PyPI name with an optional ==VERSION."


@dataclass(frozen=True)
class Origin:
    folder: Path
    # The archive that `folder` was unpacked from, if any.
    archive: Path | None = None
    pypi_project: str | None = None


def open_origin(source: str, scratch: Path, *, offline: bool) -> Origin:
    """Finds and unpacks SOURCE. A path that exists is taken before a PyPI name."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    if source and path.is_dir():
        return Origin(path.resolve())
    if source.endswith(".whl"):
        raise InputError(f"{source} is a wheel, which holds nothing to build", _KINDS)
    if path.is_file():
        if not path.name.endswith(ARCHIVE_SUFFIXES):
            raise InputError(
                f"{source} is not an sdist: its name ends in none of {', '.join(ARCHIVE_SUFFIXES)}"
            )
        return Origin(_unpacked(path, scratch), path)
    if "://" in source:
        raise InputError(f"{source} is an address; download or clone it first", _KINDS)
    if "/" in source or source.endswith(ARCHIVE_SUFFIXES):
        raise InputError(f"there is no {source}", _KINDS)
    try:
        wanted = Requirement(source)
    except InvalidRequirement as error:
        raise InputError(f"'{source}' is no folder, file or PyPI name", _KINDS) from error
    if wanted.extras or wanted.marker or wanted.url:
        raise InputError(f"'{source}' holds more than a name and a version", _KINDS)
    if offline:
        raise InputError(f"there is no folder or file {source}, and --offline forbids asking PyPI for it")
    archive = _fetch_sdist(wanted, scratch)
    return Origin(_unpacked(archive, scratch), archive, canonicalize_name(wanted.name))


def _unpacked(archive: Path, scratch: Path) -> Path:
    try:
        unpack(archive, scratch / "source")
    except (zlib.error, LZMAError, OSError) as error:
        raise InputError(f"cannot unpack {archive}: {error}") from error
    return scratch / "source"


def _listed_files(index: PackageIndex, project: str) -> dict[str, str]:
    files: dict[str, str] = {}
    failure = None
    for page in index.pages(project):
        try:
            files = index.links(page) | files
        except UnreachableError as error:
            failure = failure or error
            log.warning("%s", error.message)
    if failure and not files:
        raise failure
    return files


def _sdists(files: dict[str, str], project: str) -> dict[Version, str]:
    found = {}
    # Sorted backwards, so that a .tar.gz replaces a .zip of the same version.
    for file in sorted(files, reverse=True):
        try:
            name, version = parse_sdist_filename(file)
        except InvalidSdistFilename:
            continue
        if name == canonicalize_name(project) and re.fullmatch(r"[\w.+!-]+", file, re.ASCII):
            found[version] = file
    return found


def _fetch_sdist(wanted: Requirement, scratch: Path) -> Path:
    index = PackageIndex()
    files = _listed_files(index, wanted.name)
    sdists = _sdists(files, wanted.name)
    advice = "Check the name, or get the source and give its folder."
    if not sdists:
        held = "no sdist" if files else "nothing"
        raise ChannelsmithError(f"pip's indexes hold {held} of {wanted.name}", advice)
    fitting = list(wanted.specifier.filter(sdists))
    if not fitting:
        newest = ", ".join(map(str, sorted(sdists)[-8:]))
        raise ChannelsmithError(f"there is no sdist of {wanted}", f"The newest sdists are {newest}.")
    file = sdists[max(fitting)]
    url, checksum = files[file].partition("#")[0], _CHECKSUM.search(files[file])
    log.info("Fetching %s", file)
    if checksum:
        return fetch_pinned(index.session(url), url, checksum[1], file)
    download(index.session(url), url, scratch / file)
    if not (path := cached_path(sha256_of(scratch / file), file)).exists():
        link_or_copy(scratch / file, path)
    return path
