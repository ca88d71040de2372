"""Replaces many files in a folder atomically, even if the process is killed or the disk fills.

Every new file is first written to a work folder. Writing the plan there is the commit: what is left is
renames, which take no space and which the next command repeats if this one dies.
"""

import hashlib
import os
import shutil
import time
from pathlib import Path, PurePosixPath

from channelsmith.channel.layout import PRIVATE
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.files import read_versioned_json, write_json

FORMAT = 1


class Transaction:
    """One set of file replacements, applied in the order added. The caller must hold the channel's lock."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._work = root / PRIVATE / "work"
        self._plan = self._work / "plan.json"
        self._keys: list[str] = []

    @property
    def is_unfinished(self) -> bool:
        return self._plan.exists()

    def add_bytes(self, key: str, data: bytes) -> None:
        staged = self._stage(key)
        staged.write_bytes(data)
        _ensure_later_mtime(self._root / key, staged)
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
        _sync(staged)

    def commit(self) -> None:
        if self._keys:
            for folder in {(self._root / key).parent for key in self._keys}:
                folder.mkdir(parents=True, exist_ok=True)
            _sync(self._work)
            write_json(self._plan, {"format": FORMAT, "keys": self._keys})
            _sync(self._work)
            self.finish()

    def finish(self) -> None:
        """Carry out a committed plan, and throw away anything that was not committed."""
        if self.is_unfinished:
            targets = [self._root / key for key in self._planned_keys()]
            for number, target in enumerate(targets):
                if (staged := self._work / str(number)).exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    staged.replace(target)
            for folder in {folder for target in targets for folder in target.parents[:2]}:
                _sync(folder)
            self._plan.unlink()
        shutil.rmtree(self._work, ignore_errors=True)

    def _planned_keys(self) -> list[str]:
        keys = read_versioned_json(self._plan, FORMAT).get("keys")
        if not isinstance(keys, list) or not all(map(_stays_inside, keys)):
            raise InputError(f"{self._plan} is damaged", "Delete its folder, then run 'verify --repair'.")
        return keys

    def _stage(self, key: str) -> Path:
        self._work.mkdir(exist_ok=True)
        self._keys.append(key)
        return self._work / str(len(self._keys) - 1)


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
    except FileNotFoundError:
        return
    if new.stat().st_mtime < earliest:
        os.utime(new, (time.time(), earliest))


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
