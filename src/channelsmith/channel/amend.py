"""Yanks and patches published packages. Only the indexes change, under every label; the files never do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from channelsmith.channel.address import open_store
from channelsmith.channel.catalog import Catalog, Entry
from channelsmith.channel.layout import twin_of
from channelsmith.channel.selection import matching, select
from channelsmith.channel.store import Change
from channelsmith.conda.specs import check_dependency, spec_name
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.progress import log


@dataclass(frozen=True)
class Amendment:
    path: str
    changed: bool


def yank(
    channel: Path | str,
    specs: Sequence[str],
    *,
    undo: bool = False,
    reason: str | None = None,
    who: str | None = None,
) -> list[Amendment]:
    """Hide what `specs` match from solvers, or list it again. The files stay, for locks that name them."""
    store = open_store(channel)
    store.catalog()
    amendments: list[Amendment] = []

    def edit(change: Change) -> None:
        change.who = who or change.who
        packages = change.catalog.packages
        chosen = _with_twins(select(specs, packages, store.location), change.catalog)
        amendments[:] = [Amendment(path, packages[path].yanked == undo) for path in chosen]
        changed = [item.path for item in amendments if item.changed]
        for path in changed:
            packages[path].yanked = not undo
        change.record("unyank" if undo else "yank", changed, reason=reason)
        if not undo:
            _warn_of_dependants(change.catalog, changed)

    store.change(edit)
    return amendments


def _with_twins(paths: Sequence[str], catalog: Catalog) -> list[str]:
    """A channel from an earlier release may hold one package in both archive formats."""
    return sorted({*paths, *map(twin_of, paths)} & catalog.packages.keys())


def _warn_of_dependants(catalog: Catalog, yanked: Sequence[str]) -> None:
    gone = {path: catalog.packages[path] for path in yanked}
    for label in catalog.labels():
        listed = {path: entry for path, entry in catalog.under(label) if not entry.yanked}
        gone_here = {path: entry for path, entry in gone.items() if label in entry.labels}
        specs = {spec for entry in listed.values() for spec in entry.indexed["depends"]}
        unmet = {spec for spec in specs if matching(spec, gone_here) and not matching(spec, listed)}
        for path, entry in listed.items():
            for spec in sorted(unmet.intersection(entry.indexed["depends"])):
                log.warning("%s needs '%s', which '%s' no longer offers", path, spec, label)


@dataclass(frozen=True)
class Correction:
    """A change to a package's dependencies.

    Each spec replaces those for the same package, or is added. `drop` holds package names.
    """

    depends: Sequence[str] = ()
    constrains: Sequence[str] = ()
    drop: Sequence[str] = ()
    # Start from what the file itself says, not from earlier patches.
    reset: bool = False


def patch(channel: Path | str, specs: Sequence[str], correction: Correction, reason: str) -> list[Amendment]:
    """Correct the dependencies that the index gives for what `specs` match."""
    if not reason.strip():
        raise InputError("a patch needs a reason, which goes into the channel's log")
    if not (correction.depends or correction.constrains or correction.drop or correction.reset):
        raise InputError("the patch is empty", "Give --depends, --constrains, --drop or --reset.")
    for spec in (*correction.depends, *correction.constrains, *correction.drop):
        check_dependency(spec)
    store = open_store(channel)
    store.catalog()
    amendments: list[Amendment] = []

    def edit(change: Change) -> None:
        packages = change.catalog.packages
        paths = _with_twins(select(specs, packages, store.location), change.catalog)
        chosen = {path: packages[path] for path in paths}
        _check_dropped_names(correction, list(chosen.values()))
        amendments.clear()
        for path, entry in chosen.items():
            differences = _apply(correction, entry)
            amendments.append(Amendment(path, bool(differences)))
            change.record("patch", [path] if differences else [], reason=reason, details=differences)

    store.change(edit)
    return amendments


def _check_dropped_names(correction: Correction, entries: Sequence[Entry]) -> None:
    known = {
        spec_name(spec)
        for entry in entries
        for key in ("depends", "constrains")
        for spec in (*entry.record.get(key, ()), *entry.patch.get(key, ()))
    }
    for name in correction.drop:
        if spec_name(name) not in known:
            raise ChannelsmithError(f"none of those packages depends on '{name}'; nothing was patched")


def _apply(correction: Correction, entry: Entry) -> list[str]:
    """Patch the entry, and say what that changed."""
    differences = []
    for key, added in (("depends", correction.depends), ("constrains", correction.constrains)):
        original, before = entry.record.get(key, []), entry.indexed.get(key, [])
        replaced = set(map(spec_name, (*added, *correction.drop)))
        kept = [
            spec
            for spec in (original if correction.reset else before)
            if spec in added or spec_name(spec) not in replaced
        ]
        after = list(dict.fromkeys((*kept, *added)))
        differences += [f"{key}: - {spec}" for spec in before if spec not in after]
        differences += [f"{key}: + {spec}" for spec in after if spec not in before]
        if set(after) == set(original):
            entry.patch.pop(key, None)
        else:
            entry.patch[key] = after
    return differences
