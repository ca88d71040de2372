"""The channel that a run works on, wherever it is kept: in a folder, in a bucket or on a server."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from channelsmith.channel.address import open_store
from channelsmith.channel.catalog import Catalog
from channelsmith.channel.client_settings import ServedChannel
from channelsmith.channel.folder import FolderStore
from channelsmith.channel.layout import STAGING, key_of
from channelsmith.channel.promote import Promotion, promote_chosen
from channelsmith.channel.publish import publish
from channelsmith.channel.rules import ProjectUpdate
from channelsmith.package.evidence import Evidence
from channelsmith.util.errors import ChannelsmithError, InputError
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

    def catalog(self) -> Catalog:
        return self._store.find_catalog() or Catalog()

    def evidence(self, sha256: str) -> Evidence | None:
        return self._store.evidence(sha256)

    def merge_evidence(self, evidence: Evidence) -> None:
        self._store.merge_evidence(evidence)

    def fetch(self, path: str, label: str, sha256: str, target: Path) -> None:
        assert isinstance(self._store, FolderStore)
        with replacing(target) as scratch:
            link_or_copy(self._store.root / key_of(label, path), scratch)
            if sha256_of(scratch) != sha256:
                raise ChannelsmithError(
                    f"{path} in {self.location} is not the file that was published",
                    "'channelsmith verify' checks the whole channel.",
                )

    def update(self, update: ProjectUpdate) -> None:
        self._store.change(lambda change: change.apply(update))

    def stage(self, packages: Sequence[Path], evidence_from: Path) -> None:
        publish(packages, self._channel, STAGING, evidence_from=evidence_from)

    def promote(self, paths: Sequence[str]) -> list[Promotion]:
        return promote_chosen(self._store, paths)

    @contextmanager
    def served(self) -> Iterator[ServedChannel]:
        # Imported here, as the web server is slow to load.
        from channelsmith.channel.server.background import served_folder

        assert isinstance(self._store, FolderStore)
        with served_folder(self._store.root) as channel:
            yield channel


def open_destination(channel: Path | str) -> Destination:
    if isinstance(channel, str) and channel.lower().startswith(("http://", "https://", "s3://")):
        raise InputError(f"{channel} is not a folder")
    return StoreDestination(channel)
