"""Gives the files in a shared folder that folder's permissions, whoever writes them and with any umask."""

import grp
import os
import pwd
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import replacing

NEW_FOLDER_MODE = 0o755
_SHARED_WITH_GROUP = stat.S_ISGID | stat.S_IWGRP
REPAIR_ADVICE = "Have its owner or root run 'channelsmith verify --repair' on the channel."


class NotWritableError(ChannelsmithError):
    """This user may not change a file or folder that a change needs."""

    def __init__(self, path: Path, outcome: str = "nothing was changed") -> None:
        status = path.stat()
        super().__init__(
            f"you may not write to {path} ({describe(status)}); {outcome}",
            f"Only those who may write to a channel's top folder can change it. {REPAIR_ADVICE}",
        )


@dataclass(frozen=True)
class Permissions:
    """The mode, owner and group of a top folder, which everything below it follows."""

    mode: int
    uid: int
    gid: int

    @classmethod
    def of(cls, root: Path) -> Self:
        status = root.stat()
        # With the sticky bit, one publisher could not replace the index that another wrote.
        return cls(stat.S_IMODE(status.st_mode) & 0o2777 | 0o700, status.st_uid, status.st_gid)

    @classmethod
    def creating(cls, root: Path) -> Self:
        """Makes `root` if it is missing. All may read it, and a group that shares its parent may write."""
        if not root.is_dir():
            parent = cls.creating(root.absolute().parent)
            is_shared = parent.mode & _SHARED_WITH_GROUP == _SHARED_WITH_GROUP
            root.mkdir(exist_ok=True)
            mode = NEW_FOLDER_MODE | parent.mode & (_SHARED_WITH_GROUP if is_shared else stat.S_ISGID)
            if stat.S_IMODE(root.stat().st_mode) != mode:
                with suppress(OSError):
                    root.chmod(mode)
        return cls.of(root)

    @property
    def file_mode(self) -> int:
        return self.mode & 0o666

    def apply(self, path: Path) -> None:
        """Gives a file or folder these permissions, as far as this user and the file system allow."""
        # Through a descriptor, so that root follows no link that another user has put there.
        with suppress(OSError), _opened(path) as descriptor:
            for owner in ((-1, self.gid), (self.uid, -1)):
                with suppress(OSError):
                    os.fchown(descriptor, *owner)
            status = os.fstat(descriptor)
            if (mode := self._mode_for(status)) != stat.S_IMODE(status.st_mode):
                os.fchmod(descriptor, mode)

    def _mode_for(self, status: os.stat_result) -> int:
        mode = self.mode
        # Where a reader would be shut out, all may read. The top folder still decides who gets this far.
        if status.st_gid != self.gid:
            mode = mode & 0o707 | (mode & 0o007) << 3 | (0o055 if mode & stat.S_IXGRP else 0)
        if status.st_uid != self.uid and is_outside_group(self.uid, status.st_gid):
            mode |= 0o055
        return mode if stat.S_ISDIR(status.st_mode) else mode & 0o666

    def make_folder(self, folder: Path) -> None:
        """Makes a folder below the top one, with its missing parents."""
        if not folder.is_dir():
            self.make_folder(folder.parent)
            folder.mkdir(exist_ok=True)
            self.apply(folder)

    def write(self, path: Path, data: bytes) -> None:
        """Replaces a file atomically."""
        self.make_folder(path.parent)
        with replacing(path) as scratch:
            scratch.write_bytes(data)
            self.apply(scratch)

    def prepare_lock(self, path: Path) -> None:
        """Makes a lock file that every writer can open, or names what is in the way."""
        require_writable(path.parent)
        self.make_folder(path.parent)
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
        self.apply(path)
        if path.exists() and not os.access(path, os.R_OK | os.W_OK, effective_ids=True):
            raise NotWritableError(path)


def require_writable(folder: Path) -> None:
    """Refuses a folder that this user can neither write to nor make."""
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise ChannelsmithError(f"{nearest} is not a folder; nothing was changed", "Move it away.")
    if not os.access(nearest, os.R_OK | os.W_OK | os.X_OK, effective_ids=True):
        raise NotWritableError(nearest)


def is_outside_group(uid: int, gid: int) -> bool:
    """Whether this machine knows the user, and knows that the group's permissions do not help them."""
    try:
        user = pwd.getpwuid(uid)
    except KeyError:
        return False
    return uid != 0 and gid not in os.getgrouplist(user.pw_name, user.pw_gid)


def describe(status: os.stat_result) -> str:
    """A file's permissions for a message, as in "mode 600, alice:staff"."""
    user, group = str(status.st_uid), str(status.st_gid)
    with suppress(KeyError):
        user = pwd.getpwuid(status.st_uid).pw_name
    with suppress(KeyError):
        group = grp.getgrgid(status.st_gid).gr_name
    return f"mode {stat.S_IMODE(status.st_mode):o}, {user}:{group}"


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
