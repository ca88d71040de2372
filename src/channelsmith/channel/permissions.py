"""Finds and fixes the files of a channel folder that do not follow the permissions of its top folder."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from channelsmith.channel.layout import INDEX_FILES, PRIVATE, SUBDIR, TOKENS_KEY
from channelsmith.util.permissions import Permissions, describe, is_outside_group

_LOCKS = (f"{PRIVATE}/lock", f"{PRIVATE}/evidence/.lock")
_TEMPORARY = (f"{PRIVATE}/work", f"{PRIVATE}/incoming")


@dataclass(frozen=True)
class Problem:
    key: str
    kind: Literal["unreadable", "unwritable"]
    # Its mode, owner and group, for a message.
    permissions: str


def unreadable_index(root: Path) -> str | None:
    """The key of an index, or of its folder, that this process or the channel's readers cannot read.

    It reads no file, so a health check can call it at each request.
    """
    is_shared = Permissions.of(root).mode & 0o011
    for path in _index_paths(root):
        with suppress(FileNotFoundError):
            status = path.stat()
            needed = os.R_OK | os.X_OK if stat.S_ISDIR(status.st_mode) else os.R_OK
            if not os.access(path, needed, effective_ids=True) or (is_shared and not status.st_mode & 0o044):
                return path.relative_to(root).as_posix()
    return None


def _index_paths(root: Path) -> Iterator[Path]:
    """Each folder comes before what is in it."""
    yield root / "label"
    for place in (root, *root.glob("label/*/")):
        if place != root:
            yield place
        for folder in sorted(place.glob("*/")):
            if SUBDIR.fullmatch(folder.name):
                yield from (folder, folder / "shards", *(folder / name for name in INDEX_FILES))


def problems(root: Path) -> Iterator[Problem]:
    """What the channel's readers cannot read, and what its publishers cannot write to."""
    wanted = Permissions.of(root)
    for path in _own_paths(root):
        key = path.relative_to(root).as_posix()
        try:
            status = path.lstat()
        except (FileNotFoundError, PermissionError):
            continue
        is_folder = stat.S_ISDIR(status.st_mode)
        if not is_folder and not stat.S_ISREG(status.st_mode):
            continue
        if key == TOKENS_KEY:
            if not _allows(wanted, status, os.W_OK, os.R_OK):
                yield Problem(key, "unwritable", describe(status))
        elif key not in _LOCKS and not _allows(wanted, status, os.X_OK, os.R_OK | is_folder * os.X_OK):
            yield Problem(key, "unreadable", describe(status))
        elif (is_folder or key in _LOCKS) and not _allows(wanted, status, os.W_OK, os.W_OK):
            yield Problem(key, "unwritable", describe(status))


def _allows(top: Permissions, status: os.stat_result, right: int, needed: int) -> bool:
    """Whether all who have `right` on the top folder have `needed` on this file."""
    owner, group, other = (status.st_mode >> shift & needed == needed for shift in (6, 3, 0))
    if top.mode & right and not (group and other):
        return False
    if top.mode >> 3 & right and not (group if status.st_gid == top.gid else other):
        return False
    if status.st_uid == top.uid:
        return owner
    return top.uid == 0 or other or (group and not is_outside_group(top.uid, status.st_gid))


def _own_paths(root: Path) -> Iterator[Path]:
    """All that channelsmith keeps in the folder. Each folder comes before it is listed."""
    for top in sorted(root.iterdir()):
        if top.name in (PRIVATE, "label") or SUBDIR.fullmatch(top.name):
            yield from _tree(root, top)


def _tree(root: Path, path: Path) -> Iterator[Path]:
    if path.name.endswith(".partial") or path.relative_to(root).as_posix() in _TEMPORARY:
        return
    yield path
    with suppress(FileNotFoundError, PermissionError):
        for child in sorted(path.iterdir()) if path.is_dir() and not path.is_symlink() else ():
            yield from _tree(root, child)


def repair(root: Path) -> None:
    """Fixes each problem that this user may fix: root can fix all, and others their own files."""
    wanted = Permissions.of(root)
    for problem in problems(root):
        path = root / problem.key
        if problem.key == TOKENS_KEY:
            protect_tokens(root, path, None)
        else:
            wanted.apply(path)


def protect_tokens(root: Path, file: Path, earlier: os.stat_result | None) -> None:
    """Opens a tokens file to the channel's publishers, and to whoever could read the `earlier` one."""
    top = Permissions.of(root)
    mode = 0o600 | (0o060 if top.mode & 0o022 else 0) | (0o006 if top.mode & 0o002 else 0)
    if earlier is None:
        Permissions(mode, top.uid, top.gid).apply(file)
        return
    # The server may run as another user, whose group the admin has let read the file.
    has_own_group = earlier.st_gid != top.gid and earlier.st_mode & stat.S_IRGRP
    kept = stat.S_IMODE(earlier.st_mode)
    if has_own_group:
        Permissions(kept, top.uid, earlier.st_gid).apply(file)
    else:
        Permissions(kept | mode, earlier.st_uid if top.uid == 0 else top.uid, top.gid).apply(file)
    if has_own_group and file.stat().st_gid != earlier.st_gid:
        # Rather show the hashes, which open nothing, than shut the server out.
        Permissions(mode | 0o044, top.uid, top.gid).apply(file)
