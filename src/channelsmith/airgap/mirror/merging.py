"""Merges an exported catalog into a site's channel, and keeps the site's own changes."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from channelsmith.channel.catalog import Catalog, Entry, Event
from channelsmith.channel.folder import FolderStore
from channelsmith.channel.layout import key_of, twin_of
from channelsmith.channel.publish import NameTakenError, require_free_name
from channelsmith.channel.rules import ProjectUpdate
from channelsmith.channel.run_exports import read_run_exports
from channelsmith.channel.store import Change, Placement, Store
from channelsmith.util.errors import ChannelsmithError


def refuse_clashes(store: Store, here: Catalog, exported: Catalog, files: Mapping[str, Path]) -> None:
    for path in files:
        # Twins stay as the source has them. A copy of another channel has no log, and lists only a part.
        allow_twin = twin_of(path) in exported.packages or not exported.log
        try:
            require_free_name(here, path, exported.packages[path].sha256, allow_twin=allow_twin)
        except NameTakenError as error:
            has_it = path in here.packages
            raise ChannelsmithError(
                f"{store.location} has published {path} with other bytes, and a published file never changes"
                if has_it
                else f"in {store.location}, {error.message}",
                "Rebuild it with a higher build number and export again, or import into another folder.",
            ) from error


def _identity(event: Event) -> tuple[str, ...]:
    return event.at, event.who, event.action, *event.subjects


def merge(
    store: FolderStore, change: Change, exported: Catalog, files: Mapping[str, Path], reason: str
) -> list[str]:
    """Adds `files` (by "subdir/file") and applies the exporter's changes. Returns the new paths.

    A yank or a patch that was made on the site stands until the exporter makes one for the same file.
    """
    here = change.catalog
    refuse_clashes(store, here, exported, files)
    added = [path for path in files if path not in here.packages]
    for path in added:
        here.packages[path] = replace(exported.packages[path], labels=[])
        here.pruned.pop(path, None)
    _read_run_exports(store, {path: files[path] for path in added}, here)
    shared = {
        path: entry
        for path, entry in exported.packages.items()
        if path in here.packages and here.packages[path].sha256 == entry.sha256
    }
    known = set(map(_identity, here.log))
    new_events = [e for e in exported.log if _identity(e) not in known and shared.keys() & set(e.subjects)]
    yanks = {path for event in new_events if event.action in ("yank", "unyank") for path in event.subjects}
    patches = {path for event in new_events if event.action == "patch" for path in event.subjects}
    changed = []
    for path, theirs in shared.items():
        ours = here.packages[path]
        merged = Entry(
            theirs.record,
            list(dict.fromkeys([*ours.labels, *theirs.labels])),
            (theirs if path in yanks else ours).yanked,
            (theirs if path in patches else ours).patch,
            ours.run_exports,
        )
        placements = _placements(store, path, ours, merged, files.get(path))
        if merged != ours or placements:
            changed.append(path)
        here.packages[path] = merged
        change.placements += placements
    if new_events:
        here.log += new_events
        change.edited = True
    if exported.rules:
        change.apply(ProjectUpdate(rules=exported.rules))
    change.record("import", changed, reason=reason)
    return added


def _read_run_exports(store: FolderStore, files: Mapping[str, Path], catalog: Catalog) -> None:
    """The catalogs of other channels, and those from an earlier release, do not hold them."""
    if unread := [path for path in files if catalog.packages[path].run_exports is None]:
        with store.upload_folder() as folder:
            for path in unread:
                # The mirror keeps a file under its hash, and only the name tells the archive's format.
                (link := folder / path.partition("/")[2]).symlink_to(files[path])
                catalog.packages[path].run_exports = read_run_exports(link)
                link.unlink()
        with suppress(OSError):
            folder.parent.rmdir()


def _placements(store: Store, path: str, ours: Entry, merged: Entry, file: Path | None) -> list[Placement]:
    if file is None:
        listed = key_of(ours.labels[0], path)
        fresh = [label for label in merged.labels if label not in ours.labels]
        return [Placement(key_of(label, path), listed, merged.sha256) for label in fresh]

    def is_intact(key: str) -> bool:
        place = Path(store.location, key)
        return place.is_file() and (place.samefile(file) or store.stored_sha256(key) == merged.sha256)

    keys = [key_of(label, path) for label in merged.labels]
    return [Placement(key, file, merged.sha256, disposable=True) for key in keys if not is_intact(key)]
