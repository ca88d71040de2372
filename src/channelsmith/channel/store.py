"""The interface to a channel's storage, which a folder and a bucket both implement."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from channelsmith.channel import repodata
from channelsmith.channel.catalog import Catalog, Event, local_user, now
from channelsmith.channel.layout import CATALOG_KEY, INDEX_KEY, SHARD_INDEX, key_of
from channelsmith.channel.rules import ProjectUpdate, Rules
from channelsmith.channel.run_exports import RunExports, read_run_exports
from channelsmith.package.evidence import Evidence
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.redact import redact


@dataclass(frozen=True)
class Placement:
    """A package file to put at `key`. Its source is a local file, or the key of a copy in the channel."""

    key: str
    source: Path | str
    sha256: str
    # The source is ours and will not be written again, so it may be linked rather than copied.
    disposable: bool = False
    # The key is listed already, and its file is missing or damaged.
    restores: bool = False


@dataclass
class Change:
    """A catalog that is being edited, and the files that go with the edit."""

    catalog: Catalog
    who: str = field(default_factory=local_user)
    placements: list[Placement] = field(default_factory=list)
    stale_subdirs: set[str] = field(default_factory=set)
    edited: bool = False
    # Keys to delete, once no index names them.
    removals: list[str] = field(default_factory=list)
    # To be merged with what the channel has, if the change is made.
    evidence: list[Evidence] = field(default_factory=list)

    def record(
        self,
        action: str,
        paths: list[str],
        *,
        label: str | None = None,
        reason: str | None = None,
        details: list[str] | None = None,
    ) -> None:
        """Log what was done to `paths`, if there are any, and mark their indexes for rewriting."""
        if paths:
            self.log(action, paths, label=label, reason=reason, details=details)

    def log(
        self,
        action: str,
        paths: list[str],
        *,
        label: str | None = None,
        reason: str | None = None,
        details: list[str] | None = None,
    ) -> None:
        # A solver's message may quote the address of another private channel.
        reason, details = reason and redact(reason), [redact(line) for line in details or ()]
        self.catalog.log.append(Event(now(), self.who, action, paths, label, reason, details))
        self.stale_subdirs.update(path.partition("/")[0] for path in paths)
        self.edited = True

    def apply(self, update: ProjectUpdate) -> None:
        """Take in a project's rules and failed builds. A change to what the gate demands is logged."""
        catalog, old = self.catalog, self.catalog.rules or Rules()
        new = old.updated(update.rules)
        details = [
            f"{name}: {each.evidence}" for name, each in new.stacks.items() if old.stacks.get(name) != each
        ]
        details += [f"support: {', '.join(new.support)}"] if new.support != old.support else []
        if details and catalog.rules:
            catalog.log.append(Event(now(), self.who, "set-rules", [], details=details))
        failed = {job: each for job, each in (catalog.failed_builds | update.failed_builds).items() if each}
        self.edited |= new != old or failed != catalog.failed_builds
        catalog.rules, catalog.failed_builds = new if new != Rules() else None, failed


class Store(ABC):
    location: str

    @abstractmethod
    def read(self, key: str) -> bytes | None:
        """A small file's content, or None if it is missing."""

    @abstractmethod
    def open(self, key: str) -> IO[bytes] | None:
        """A file of any size as a stream, which the caller closes. None if it is missing."""

    @abstractmethod
    def size_of(self, keys: Collection[str]) -> int:
        """The bytes that these files take together. A missing one takes none."""

    @abstractmethod
    def _stored_run_exports(self, key: str) -> RunExports | None:
        """Those of a published package, or None if it is missing or damaged."""

    @abstractmethod
    def keys(self) -> Iterator[str]:
        """Every file that a client could ask for."""

    @abstractmethod
    def stored_sha256(self, key: str, *, trust_cache: bool = False) -> str | None:
        """The hash of a package file as it is stored now, or None if it is missing."""

    @abstractmethod
    def evidence(self, sha256: str) -> Evidence | None: ...

    @abstractmethod
    def merge_evidence(self, evidence: Evidence) -> None: ...

    @abstractmethod
    def change(self, edit: Callable[[Change], None]) -> None:
        """Applies `edit` atomically, and creates the channel if need be. A retry calls `edit` again."""

    @abstractmethod
    def settled(self) -> AbstractContextManager[None]:
        """Completes any interrupted change, and blocks other writers where the storage allows it."""

    def find_catalog(self) -> Catalog | None:
        raw = self.read(CATALOG_KEY)
        return None if raw is None else Catalog.from_bytes(raw, f"{self.location}/{CATALOG_KEY}")

    def catalog(self) -> Catalog:
        if (catalog := self.find_catalog()) is None:
            raise InputError(
                f"{self.location} is not a channel: it has no {CATALOG_KEY}",
                self._likely_meant() or "'channelsmith publish PKG --to CHANNEL' makes one.",
            )
        return catalog

    def _likely_meant(self) -> str | None:
        """Advice that names a channel whose address is close to this one."""
        return None

    def named_shards(self, place: str) -> set[str] | None:
        """The keys of the shards that a stored index names. None if it is missing or damaged."""
        try:
            raw = self.read(f"{place}/{SHARD_INDEX}")
        except OSError:
            return None
        names = None if raw is None else repodata.shards_named_by(raw)
        return None if names is None else {f"{place}/{name}" for name in names}

    def _complete(self, change: Change) -> dict[str, repodata.RenderedIndex]:
        """Adds what follows from an edit to its catalog, and renders each stale index, by its place."""
        catalog = change.catalog
        if change.edited or change.stale_subdirs:
            self._fill_in_run_exports(change)
        rendered = {
            key_of(label, subdir): repodata.render(catalog, label, subdir)
            for label, subdir in catalog.places()
            if subdir in change.stale_subdirs
        }
        for place, index in rendered.items():
            named = {f"{place}/{name}" for name in index.shards}
            change.removals[:] = [key for key in change.removals if key not in named]
            retired = (self.named_shards(place) or set()) - named
            catalog.retired_shards |= dict.fromkeys(sorted(retired), now())
            change.edited |= bool(retired)
        return rendered

    def _fill_in_run_exports(self, change: Change) -> None:
        """Reads them from the files that an earlier release published."""
        catalog = change.catalog
        sources = {placement.sha256: placement.source for placement in change.placements}
        for path, entry in catalog.packages.items():
            if entry.run_exports is not None or not entry.labels:
                continue
            source = sources.get(entry.sha256) or key_of(entry.labels[0], path)
            if isinstance(source, Path):
                entry.run_exports = read_run_exports(source)
            else:
                entry.run_exports = self._stored_run_exports(source)
            if entry.run_exports is not None:
                change.stale_subdirs.add(path.partition("/")[0])
                change.edited = True
        if not catalog.lists_run_exports:
            catalog.lists_run_exports = change.edited = True
            change.stale_subdirs.update(catalog.subdirs())

    def _new_catalog(self) -> Catalog:
        """An empty catalog. Refused if another tool's index is here, as ours would drop its packages."""
        for key in self.keys():
            if INDEX_KEY.fullmatch(key):
                raise ChannelsmithError(
                    f"{self.location} has an index ({key}) but no {CATALOG_KEY}, so another tool keeps it",
                    "Publish its package files to a new channel, and use that one.",
                )
        return Catalog(lists_run_exports=True)
