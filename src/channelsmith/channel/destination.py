"""The channel that a run works on, wherever it is kept: in a folder, in a bucket or on a server."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from functools import partial
from pathlib import Path
from typing import Protocol

from channelsmith.channel.address import open_store
from channelsmith.channel.api import is_server_address
from channelsmith.channel.catalog import Catalog
from channelsmith.channel.client_settings import ServedChannel
from channelsmith.channel.fetching import CHUNK_BYTES, AlteredPackageError, save_checked
from channelsmith.channel.folder import FolderStore
from channelsmith.channel.layout import STAGING, key_of
from channelsmith.channel.mistyped import refuse_part_of_channel
from channelsmith.channel.promote import Promotion, promote_chosen
from channelsmith.channel.publish import publish
from channelsmith.channel.rules import ProjectUpdate
from channelsmith.package.evidence import Evidence
from channelsmith.util.errors import InputError
from channelsmith.util.files import link_or_copy, replacing, sha256_of


class Destination(Protocol):
    # For messages and commands. It holds no secret.
    location: str

    def catalog(self) -> Catalog:
        """As it is now. A channel that has yet to be made has an empty one."""

    def evidence(self, sha256: str) -> Evidence | None: ...

    def merge_evidence(self, evidence: Evidence) -> None: ...

    def fetch(self, path: str, label: str, sha256: str, target: Path) -> None:
        """Copy the package "subdir/file" from that label to `target`, unless it has other bytes."""

    def update(self, update: ProjectUpdate) -> None:
        """Store a project's rules and failed builds, making the channel if need be."""

    def stage(self, packages: Sequence[Path], evidence_from: Path) -> None:
        """Publish to staging, with the evidence that the channel folder `evidence_from` has."""

    def promote(self, paths: Sequence[str]) -> list[Promotion]:
        """Promote staged packages, all or none. The channel judges their evidence itself."""

    def served(self) -> AbstractContextManager[ServedChannel]:
        """An address and a token with which conda can install from the channel during the block."""


class StoreDestination:
    """A channel in a folder or in a bucket."""

    def __init__(self, channel: Path | str) -> None:
        self._channel = channel
        self._store = open_store(channel)
        self.location = self._store.location
        _refuse_label(self.location)
        if isinstance(self._store, FolderStore):
            refuse_part_of_channel(self._store.root)

    def catalog(self) -> Catalog:
        return self._store.find_catalog() or Catalog()

    def evidence(self, sha256: str) -> Evidence | None:
        return self._store.evidence(sha256)

    def merge_evidence(self, evidence: Evidence) -> None:
        self._store.merge_evidence(evidence)

    def fetch(self, path: str, label: str, sha256: str, target: Path) -> None:
        key, origin = key_of(label, path), f"{path} in {self.location}"
        if not isinstance(self._store, FolderStore):
            if (stream := self._store.open(key)) is None:
                raise AlteredPackageError(origin)
            with closing(stream):
                save_checked(iter(partial(stream.read, CHUNK_BYTES), b""), target, sha256, origin)
            return
        if not (source := self._store.root / key).is_file():
            raise AlteredPackageError(origin)
        with replacing(target) as scratch:
            link_or_copy(source, scratch)
            if sha256_of(scratch) != sha256:
                raise AlteredPackageError(origin)

    def update(self, update: ProjectUpdate) -> None:
        self._store.change(lambda change: change.apply(update))

    def stage(self, packages: Sequence[Path], evidence_from: Path) -> None:
        # The project's own channel shares its builds' files. Any other must outlive a damaged project.
        is_own = (
            isinstance(self._store, FolderStore) and self._store.root.resolve() == evidence_from.resolve()
        )
        publish(packages, self._channel, STAGING, evidence_from=evidence_from, may_link=is_own)

    def promote(self, paths: Sequence[str]) -> list[Promotion]:
        return promote_chosen(self._store, paths)

    def served(self) -> AbstractContextManager[ServedChannel]:
        # Imported here, as the web server is slow to load.
        from channelsmith.channel.server.background import served_bucket, served_folder

        store = self._store
        return served_folder(store.root) if isinstance(store, FolderStore) else served_bucket(store)


def open_destination(channel: Path | str) -> Destination:
    """Opens a folder, an s3:// address or a server's address. Nothing is made or changed yet."""
    if isinstance(channel, str) and is_server_address(channel):
        # Imported here, as the HTTP client is slow to load.
        from channelsmith.channel.connection import ServerAddress
        from channelsmith.channel.remote import ServerDestination

        address = ServerAddress.parse(channel)
        _refuse_label(address.url + (f"/label/{address.label}" if address.label else ""))
        return ServerDestination(address)
    return StoreDestination(channel)


def _refuse_label(location: str) -> None:
    if match := re.fullmatch(r"(.+)/label/([^/]+)/*", location):
        raise InputError(
            f"{location} is the label '{match[2]}', and a run needs the whole channel",
            f"Did you mean {match[1]}? A stack's own label is set in channel.yaml.",
        )
