"""Deletes a channel's old builds, and the index shards that no client needs any more."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from channelsmith.channel import repodata
from channelsmith.channel.address import open_store
from channelsmith.channel.layout import SHARD_KEY, evidence_key, key_of
from channelsmith.channel.retention import kept_packages
from channelsmith.channel.store import Change, Store
from channelsmith.util.errors import InputError


@dataclass(frozen=True)
class PruneResult:
    # The keys of the package files, under every label, and then those of the shards.
    removed: list[str]
    # Their size. A file that several labels share in a folder counts once.
    bytes: int


def prune(
    channel: Path | str,
    *,
    keep: int,
    older_than: timedelta | None = None,
    needed: Collection[str] = (),
    dry_run: bool,
) -> PruneResult:
    """Deletes all but the `keep` newest builds of each job, with their evidence. A dry run only lists them.

    What users get now stays, as does what was published within `older_than`, what has a sha256 in `needed`,
    and what any of those need in order to be installed.
    """
    if keep < 1:
        raise InputError(f"cannot keep {keep} builds of each package", "Keep at least 1.")
    store = open_store(channel)
    catalog = store.catalog()
    results: list[PruneResult] = []

    def edit(change: Change) -> None:
        kept = kept_packages(change.catalog, keep, older_than, needed)
        results.append(_remove(store, change, sorted(change.catalog.packages.keys() - kept)))

    if dry_run:
        edit(Change(catalog))
    else:
        store.change(edit)
    return results[-1]


def _remove(store: Store, change: Change, paths: list[str]) -> PruneResult:
    catalog = change.catalog
    shards = _unused_shards(store, change)
    gone = {path: catalog.packages.pop(path) for path in paths}
    catalog.pruned |= {path: entry.sha256 for path, entry in gone.items()}
    files = [key_of(label, path) for path, entry in gone.items() for label in entry.labels]
    hashes = {entry.sha256 for entry in gone.values()} - {each.sha256 for each in catalog.packages.values()}
    change.removals += [*files, *shards, *map(evidence_key, sorted(hashes))]
    result = PruneResult([*files, *shards], store.size_of([*files, *shards]))
    if result.removed:
        details = [f"{len(files)} package files and {len(shards)} unused shards, {result.bytes} bytes"]
        change.log("prune", paths, details=details)
    return result


def _unused_shards(store: Store, change: Change) -> list[str]:
    """Those that no index names, or named so lately that a client may be about to ask for them."""
    catalog = change.catalog
    stored = set(filter(SHARD_KEY.fullmatch, store.keys())) - catalog.recent_shards().keys()
    unused = []
    for label, subdir in catalog.places():
        place = key_of(label, subdir)
        # Without a readable index, nothing says which shards its clients know.
        if (named := store.named_shards(place)) is not None:
            named |= {f"{place}/{name}" for name in repodata.render(catalog, label, subdir).shards}
            unused += [key for key in stored - named if key.startswith(f"{place}/")]
    return sorted(unused)
