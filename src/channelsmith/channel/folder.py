"""A channel kept in a folder: plain files, usable as they are through file:// or any web server."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from filelock import FileLock, Timeout

from channelsmith.channel import repodata
from channelsmith.channel.catalog import Catalog
from channelsmith.channel.hashing import cached_sha256
from channelsmith.channel.layout import CATALOG_KEY, INDEX_FILES, PRIVATE, key_of
from channelsmith.channel.store import Change, Store
from channelsmith.channel.transaction import Transaction
from channelsmith.package.evidence import Evidence, EvidenceStore
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.files import sha256_of
from channelsmith.util.progress import log

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class DiskFullError(ChannelsmithError):
    """A write failed because the disk or the quota is full."""


def folder_at(channel: Path | str) -> Path:
    """The folder that a path or a file:// address names. Any other address is refused."""
    if isinstance(channel, str) and "://" in channel:
        parts = urlsplit(channel)
        if parts.scheme != "file" or parts.netloc not in ("", "localhost"):
            raise InputError(
                f"this command cannot reach a channel at {channel}", "Run it where the channel's folder is."
            )
        channel = unquote(parts.path)
    if not channel:
        raise InputError("the channel's folder is an empty string")
    folder = Path(channel)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a channel's folder")
    return folder


class FolderStore(Store):
    def __init__(self, root: Path) -> None:
        self.root = root
        self.location = str(root)
        self._private = root / PRIVATE
        self._lock = FileLock(self._private / "lock")

    def read(self, key: str) -> bytes | None:
        try:
            return (self.root / key).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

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
            if os.access(self._private, os.W_OK):
                stack.enter_context(self.locked())
            yield

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Holds the channel's write lock. The kernel releases it if the process is killed."""
        with self.reporting_full_disk():
            self._private.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(timeout=5)
            except Timeout:
                log.info("Waiting for another command that is changing %s", self.root)
                self._lock.acquire()
            try:
                if self._lock.lock_counter == 1:
                    self._recover()
                yield
            finally:
                self._lock.release()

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
                folder.mkdir(parents=True)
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
                self._stage_indexes(transaction, change)
                if change.edited or existing is None:
                    transaction.add_bytes(CATALOG_KEY, change.catalog.to_bytes())
                transaction.commit()
            finally:
                transaction.finish()

    def _stage_indexes(self, transaction: Transaction, change: Change) -> None:
        catalog = change.catalog
        indexes: dict[str, bytes] = {}
        subdirs = catalog.subdirs()
        for label in catalog.labels():
            for subdir in subdirs:
                place = key_of(label, subdir)
                is_complete = all((self.root / place / name).exists() for name in INDEX_FILES)
                if is_complete and subdir not in change.stale_subdirs:
                    continue
                rendered = repodata.render(subdir, repodata.listing(catalog, label, subdir))
                for name, data in rendered.shards.items():
                    if self.read(f"{place}/{name}") != data:
                        transaction.add_bytes(f"{place}/{name}", data)
                indexes |= {f"{place}/{name}": data for name, data in rendered.indexes.items()}
        # Last and back to back, so that the index formats disagree for no longer than a few renames take.
        for key, data in indexes.items():
            if self.read(key) != data:
                transaction.add_bytes(key, data)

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
