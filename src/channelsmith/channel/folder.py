"""A channel kept in a folder: plain files, usable as they are through file:// or any web server."""

import errno
import os
import secrets
import shutil
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urlsplit

from filelock import BaseFileLock, FileLock, Timeout

from channelsmith.channel import repodata
from channelsmith.channel.catalog import Catalog
from channelsmith.channel.hashing import cached_sha256
from channelsmith.channel.layout import CATALOG_KEY, PRIVATE, key_of
from channelsmith.channel.mistyped import likely_meant, refuse_address_without_scheme, refuse_part_of_channel
from channelsmith.channel.run_exports import RunExports, read_run_exports
from channelsmith.channel.store import Change, Store
from channelsmith.channel.transaction import Transaction
from channelsmith.package.evidence import Evidence, EvidenceStore
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.files import sha256_of
from channelsmith.util.permissions import Permissions, require_writable
from channelsmith.util.progress import log
from channelsmith.util.redact import redact

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class DiskFullError(ChannelsmithError):
    """A write failed because the disk or the quota is full."""


def folder_at(channel: Path | str) -> Path:
    """The folder that a path or a file:// address names. Any other address is refused."""
    if isinstance(channel, str) and "://" in channel:
        try:
            parts = urlsplit(channel)
        except ValueError as error:
            raise InputError(
                f"{redact(channel)} is not a valid address", "Write a folder as /PATH or file:///PATH."
            ) from error
        if parts.scheme != "file" or parts.netloc not in ("", "localhost"):
            raise InputError(
                f"this command cannot reach a channel at {redact(channel)}",
                "Run it where the channel's folder is.",
            )
        channel = unquote(parts.path)
    if not channel or "\0" in str(channel):
        raise InputError(f"the channel's folder {'holds a null byte' if channel else 'is an empty string'}")
    folder = Path(channel)
    if not folder.exists():
        refuse_address_without_scheme(channel)
    elif not folder.is_dir():
        raise InputError(f"{folder} is a file, not a channel's folder")
    return folder


class FolderStore(Store):
    def __init__(self, root: Path) -> None:
        self.root = root
        self.location = str(root)
        self._private = root / PRIVATE
        self._locks: dict[int, BaseFileLock] = {}

    def read(self, key: str) -> bytes | None:
        try:
            return (self.root / key).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def open(self, key: str) -> IO[bytes] | None:
        try:
            return (self.root / key).open("rb")
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def size_of(self, keys: Collection[str]) -> int:
        sizes = {}
        for key in keys:
            with suppress(FileNotFoundError):
                status = (self.root / key).stat()
                sizes[status.st_ino] = status.st_size
        return sum(sizes.values())

    def _stored_run_exports(self, key: str) -> RunExports | None:
        return read_run_exports(self.root / key)

    def _likely_meant(self) -> str | None:
        return likely_meant(self.root)

    def keys(self) -> Iterator[str]:
        for place in (self.root, *self.root.glob("label/*")):
            for path in (*place.glob("[!.]*/*"), *place.glob("[!.]*/shards/*")):
                if path.is_file():
                    yield path.relative_to(self.root).as_posix()

    def stored_sha256(self, key: str, *, trust_cache: bool = False) -> str | None:
        path = self.root / key
        if not path.is_file():
            return None
        return cached_sha256(path) if trust_cache else sha256_of(path)

    def evidence(self, sha256: str) -> Evidence | None:
        return EvidenceStore(self.root).get(sha256)

    def merge_evidence(self, evidence: Evidence) -> None:
        EvidenceStore(self.root).merge(evidence)

    def find_catalog(self) -> Catalog | None:
        if Transaction(self.root).is_unfinished:
            with self.settled():
                return super().find_catalog()
        return super().find_catalog()

    @contextmanager
    def settled(self) -> Iterator[None]:
        with ExitStack() as stack:
            # Somebody who may only read the channel can still look at it.
            lock = self._private / "lock"
            if os.access(self._private, os.W_OK) and (os.access(lock, os.W_OK) or not lock.exists()):
                stack.enter_context(self.locked())
            yield

    @contextmanager
    def locked(self, *, recover: bool = True) -> Iterator[None]:
        """Holds the channel's write lock. The kernel releases it if the process is killed.

        Without `recover`, an interrupted change is left alone, so that it cannot stop the caller.
        """
        with self.reporting_full_disk():
            if (lock := self._locks.get(threading.get_ident())) is None:
                lock = self._locks[threading.get_ident()] = self._new_lock()
            try:
                lock.acquire(timeout=5)
            except Timeout:
                log.info("Waiting for another command that is changing %s", self.root)
                lock.acquire()
            try:
                if recover and lock.lock_counter == 1:
                    self._recover()
                yield
            finally:
                lock.release()

    def _new_lock(self) -> BaseFileLock:
        if not self._private.is_dir():
            refuse_part_of_channel(self.root)
        permissions = Permissions.creating(self.root)
        permissions.prepare_lock(path := self._private / "lock")
        return FileLock(path, mode=permissions.file_mode)

    @contextmanager
    def reporting_full_disk(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in _DISK_FULL:
                raise
            is_committed = Transaction(self.root).is_unfinished
            outcome = "The next command completes the change" if is_committed else "Nothing was changed"
            raise DiskFullError(
                f"no room to write in {self.root}: {os.strerror(error.errno)}",
                f"{outcome}. Free some space, and run the command again.",
            ) from error

    @contextmanager
    def upload_folder(self) -> Iterator[Path]:
        """A temporary folder on the channel's disk for one upload. It is locked while in use."""
        folder = self._private / "incoming" / secrets.token_hex(8)
        in_use = FileLock(folder / ".lock", thread_local=False)
        try:
            with self.locked():
                require_writable(folder)
                Permissions.of(self.root).make_folder(folder)
                in_use.acquire()
            yield folder
        finally:
            in_use.release()
            shutil.rmtree(folder, ignore_errors=True)

    def change(self, edit: Callable[[Change], None]) -> None:
        with self.locked():
            existing = self.find_catalog()
            change = Change(existing or self._new_catalog())
            edit(change)
            rendered = self._complete(change)
            if change.evidence:
                EvidenceStore(self.root).prepare()
            transaction = Transaction(self.root)
            try:
                for placement in change.placements:
                    source = placement.source
                    transaction.add_copy(
                        placement.key,
                        source if isinstance(source, Path) else self.root / source,
                        placement.sha256,
                        may_link=placement.disposable or isinstance(source, str),
                    )
                self._stage_indexes(transaction, change.catalog, rendered)
                if change.edited or existing is None:
                    transaction.add_bytes(CATALOG_KEY, change.catalog.to_bytes())
                for key in change.removals:
                    transaction.remove(key)
                transaction.commit()
            finally:
                transaction.finish()
            for evidence in change.evidence:
                self.merge_evidence(evidence)

    def _stage_indexes(
        self, transaction: Transaction, catalog: Catalog, stale: dict[str, repodata.RenderedIndex]
    ) -> None:
        indexes: dict[str, bytes] = {}
        for label, subdir in catalog.places():
            place = key_of(label, subdir)
            files = (self.root / place / name for name in repodata.index_files(catalog))
            if place not in stale and all(map(os.path.exists, files)):
                continue
            rendered = stale.get(place) or repodata.render(catalog, label, subdir)
            for name, data in rendered.shards.items():
                if not self._holds(f"{place}/{name}", data):
                    transaction.add_bytes(f"{place}/{name}", data)
            indexes |= {f"{place}/{name}": data for name, data in rendered.indexes.items()}
        # Last and back to back, so that the index formats disagree for no longer than a few renames take.
        for key, data in indexes.items():
            if not self._holds(key, data):
                transaction.add_bytes(key, data)

    def _holds(self, key: str, data: bytes) -> bool:
        """False too for an index that another user left unreadable, so that it is replaced."""
        with suppress(PermissionError, IsADirectoryError):
            return self.read(key) == data
        return False

    def _recover(self) -> None:
        """Completes the transaction of a killed command, and removes its temporary files."""
        Transaction(self.root).finish()
        for scratch in self._private.glob(".*.partial"):
            scratch.unlink(missing_ok=True)
        for folder in self._private.glob("incoming/*"):
            with suppress(Timeout, OSError):
                with FileLock(folder / ".lock", timeout=0):
                    pass
                shutil.rmtree(folder)
