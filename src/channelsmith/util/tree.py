"""Source folders and archives: listing, hashing, copying and unpacking them."""

import codecs
import fnmatch
import hashlib
import os
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

from channelsmith.util.errors import InputError
from channelsmith.util.files import sha256_of

MAX_FILES = 500_000
MAX_BYTES = 20 * 2**30
ARCHIVE_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")

# Left by tools, not written by people. An old build's objects must not reach a build for another Python.
_LEFTOVERS = (
    *(".git", ".hg", ".svn", "__pycache__", ".*_cache", ".eggs", "*.egg-info", ".DS_Store"),
    *("*.pyc", "*.o", "*.cpython-*.so", "*.swp", "*~"),
)
_LEFTOVER = re.compile("|".join(map(fnmatch.translate, _LEFTOVERS)))
_TOP_LEVEL_LEFTOVERS = ("build", "dist", ".venv", ".tox")


def tree_files(folder: Path) -> list[Path]:
    """The files and links that count as source, in a fixed order."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        here = Path(parent)
        folders[:] = [
            name
            for name in folders
            if not _LEFTOVER.match(name) and not (here == folder and name in _TOP_LEVEL_LEFTOVERS)
        ]
        links = [name for name in folders if (here / name).is_symlink()]
        paths = [here / name for name in (*names, *links) if not _LEFTOVER.match(name)]
        found += [path for path in paths if path.is_symlink() or path.is_file()]
        if len(found) > MAX_FILES:
            raise InputError(f"{folder} holds more than the limit of {MAX_FILES} files")
    return sorted(found)


def portable_content(path: Path) -> bytes:
    """A file's bytes, less the byte-order mark and line ends that depend on the editor and on git."""
    content = path.read_bytes()
    is_text = b"\0" not in content and path.suffix not in (".patch", ".diff")
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n") if is_text else content


def tree_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in tree_files(folder):
        content = path.readlink() if path.is_symlink() else (sha256_of(path), os.access(path, os.X_OK))
        digest.update(repr((str(path.relative_to(folder)), str(content))).encode())
    return digest.hexdigest()


def copy_tree(folder: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for path in tree_files(folder):
        copy = target / path.relative_to(folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy, follow_symlinks=False)


def unpack(archive: Path, target: Path) -> None:
    """Unpack a source archive to the new folder `target`, without the single folder that may wrap it."""
    scratch = target.with_name(f"{target.name}.unpacking")
    scratch.mkdir(parents=True)
    try:
        if tarfile.is_tarfile(archive):
            _unpack_tar(archive, scratch)
        else:
            _unpack_zip(archive, scratch)
        entries = [entry for entry in scratch.iterdir() if entry.name != "__MACOSX"]
        (entries[0] if len(entries) == 1 and entries[0].is_dir() else scratch).rename(target)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise InputError(f"{archive} is not a whole tar or zip archive: {error}") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _check_size(archive: Path, count: int, size: int) -> None:
    if count > MAX_FILES or size > MAX_BYTES:
        raise InputError(f"{archive} unpacks to more than {MAX_FILES} files or {MAX_BYTES // 2**30} GiB")


def _unpack_zip(archive: Path, target: Path) -> None:
    with zipfile.ZipFile(archive) as source:
        entries = source.infolist()
        _check_size(archive, len(entries), sum(entry.file_size for entry in entries))
        for entry in entries:
            path = Path(source.extract(entry, target))
            if entry.external_attr >> 16 & 0o100:
                path.chmod(0o755)


def _unpack_tar(archive: Path, target: Path) -> None:
    root, size = target.resolve(), 0
    with tarfile.open(archive) as source:
        # Each member is checked below, since Python before 3.11.4 has no extraction filters.
        source.extraction_filter = lambda member, _: member
        for count, member in enumerate(source):
            size += member.size
            _check_size(archive, count, size)
            path = root / member.name
            linked = (path.parent if member.issym() else root) / member.linkname
            if member.isdev() or not all(place.resolve().is_relative_to(root) for place in (path, linked)):
                raise InputError(f"{archive}: the member {member.name} leads outside the archive's folder")
            source.extract(member, root, set_attrs=False)
            if member.isreg() and member.mode & 0o100:
                path.chmod(0o755)
