"""Replaces many files in a folder atomically, even if the process is killed or the disk fills.

Every new file is first written to a work folder. Writing the plan there is the commit: what is left is
renames and deletions, which take no space and which the next command repeats if this one dies.
"""

import hashlib
import json
import os
import shutil
import stat
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from channelsmith.channel.layout import PRIVATE
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.files import read_versioned_json
from channelsmith.util.permissions import NotWritableError, Permissions, require_writable

FORMAT = 1


class Transaction:
    """One set of file replacements, applied in the order added. The caller must hold the channel's lock."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._work = root / PRIVATE / "work"
        self._plan = self._work / "plan.json"
        self._keys: list[str] = []
        self._removals: list[str] = []

    @cached_property
    def _permissions(self) -> Permissions:
        return Permissions.of(self._root)

    @property
    def is_unfinished(self) -> bool:
        return os.path.lexists(self._plan)

    def add_bytes(self, key: str, data: bytes) -> None:
        staged = self._stage(key)
        staged.write_bytes(data)
        _ensure_later_mtime(self._root / key, staged)
        self._permissions.apply(staged)
        _sync(staged)

    def add_copy(self, key: str, source: Path, sha256: str, *, may_link: bool) -> None:
        staged = self._stage(key)
        if not (may_link and _link(source, staged)):
            digest = hashlib.sha256()
            with source.open("rb") as reader, staged.open("wb") as writer:
                while chunk := reader.read(2**20):
                    digest.update(chunk)
                    writer.write(chunk)
            if digest.hexdigest() != sha256:
                raise ChannelsmithError(f"{source} changed after it was checked; nothing was published")
        self._permissions.apply(staged)
        _sync(staged)

    def remove(self, key: str) -> None:
        """Deletes a file, after every replacement has been made."""
        if os.path.lexists(self._root / key):
            self._permissions.make_folder(self._work)
            self._require_changeable(self._root / key)
            self._removals.append(key)

    def commit(self) -> None:
        if self._keys or self._removals:
            for folder in {(self._root / key).parent for key in self._keys}:
                self._permissions.make_folder(folder)
            _sync(self._work)
            plan = {"format": FORMAT, "keys": self._keys, "removals": self._removals}
            self._permissions.write(self._plan, json.dumps(plan).encode())
            _sync(self._work)
            self.finish()

    def finish(self) -> None:
        """Carry out a committed plan, and throw away anything that was not committed."""
        if self.is_unfinished:
            try:
                self._carry_out()
            except PermissionError as error:
                blocked = Path(error.filename2 or error.filename).parent
                folder = next(each for each in (blocked, *blocked.parents) if os.path.lexists(each))
                raise NotWritableError(folder, "an interrupted change cannot be completed") from error
        shutil.rmtree(self._work, ignore_errors=True)
        # Another user who was killed may have left it empty and closed.
        with suppress(OSError):
            self._work.rmdir()

    def _carry_out(self) -> None:
        plan = read_versioned_json(self._plan, FORMAT)
        targets, removals = self._paths(plan.get("keys")), self._paths(plan.get("removals", []))
        for number, target in enumerate(targets):
            if (staged := self._work / str(number)).exists():
                self._permissions.make_folder(target.parent)
                staged.replace(target)
        # Before any deletion, so that a power cut cannot bring back an index that names a deleted file.
        for folder in {folder for target in targets for folder in target.parents[:2]}:
            _sync(folder)
        for path in removals:
            path.unlink(missing_ok=True)
        for folder in {path.parent for path in removals}:
            _sync(folder)
        self._plan.unlink()

    def _paths(self, keys: object) -> list[Path]:
        if not isinstance(keys, list) or not all(map(_stays_inside, keys)):
            raise InputError(f"{self._plan} is damaged", "Delete its folder, then run 'verify --repair'.")
        return [self._root / key for key in keys]

    def _stage(self, key: str) -> Path:
        require_writable(self._work)
        self._permissions.make_folder(self._work)
        self._require_changeable(self._root / key)
        self._keys.append(key)
        return self._work / str(len(self._keys) - 1)

    def _require_changeable(self, target: Path) -> None:
        """Refuses now what would fail after the commit, and then stop every later command."""
        require_writable(target.parent)
        if target.is_dir():
            raise ChannelsmithError(f"{target} is a folder; nothing was changed", "Move it away.")
        folder = next(each for each in target.parents if each.exists())
        status = folder.stat()
        if status.st_dev != self._work.stat().st_dev:
            raise ChannelsmithError(
                f"{folder} is on another file system than {self._work.parent}; nothing was changed",
                "Keep the whole channel on one file system.",
            )
        is_guarded = status.st_mode & stat.S_ISVTX and target.exists()
        if is_guarded and os.geteuid() not in (0, status.st_uid, target.lstat().st_uid):
            raise ChannelsmithError(
                f"{folder} has the sticky bit, and {target.name} is another user's; nothing was changed",
                "Have the folder's owner remove that bit with 'chmod -t'.",
            )


def _stays_inside(key: object) -> bool:
    return isinstance(key, str) and not key.startswith("/") and ".." not in PurePosixPath(key).parts


def _link(source: Path, target: Path) -> bool:
    try:
        target.hardlink_to(source)
    except OSError:
        return False
    return True


def _ensure_later_mtime(old: Path, new: Path) -> None:
    """Dates `new` at least a second after `old`: Last-Modified and nginx's ETag count whole seconds."""
    try:
        earliest = int(old.stat().st_mtime) + 1
    except (FileNotFoundError, NotADirectoryError):
        return
    if new.stat().st_mtime < earliest:
        os.utime(new, (time.time(), earliest))


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
