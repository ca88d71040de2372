"""Promotes staged packages to users, all or none. Each must have enough evidence and must solve."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from channelsmith.channel.address import open_store
from channelsmith.channel.catalog import Catalog, Entry
from channelsmith.channel.layout import MAIN, STAGING, checked_label, key_of
from channelsmith.channel.selection import select
from channelsmith.channel.solvability import unsolvable
from channelsmith.channel.store import Change, Placement, Store
from channelsmith.conda.specs import spec_name
from channelsmith.package.evidence import Level, meets
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.progress import log


class Policy(Protocol):
    """What a project requires of a package before promotion, and which label it goes to."""

    def required_evidence(self, name: str, build: str) -> Level: ...
    def stack_of(self, name: str, build: str) -> str | None: ...
    def label_of(self, name: str, build: str) -> str | None: ...
    def dependency_channels(self, name: str, build: str) -> list[str]: ...


@dataclass(frozen=True)
class Promotion:
    path: str
    label: str
    # False if the label listed it already.
    changed: bool


def promote(
    channel: Path | str,
    specs: Sequence[str],
    policy: Policy,
    *,
    from_label: str = STAGING,
    to_label: str | None = None,
    override_reason: str | None = None,
) -> list[Promotion]:
    """Lists the packages that `specs` match under their stack's label, or under `to_label`.

    The packages stay listed under `from_label` too. With strict priority, a staging label that held only a
    name's newest builds would hide that name's promoted ones from the tests of everything else.
    """
    from_label = checked_label(from_label)
    if override_reason is not None and not override_reason.strip():
        raise InputError("an override needs a reason, which goes into the channel's log")
    store = open_store(channel)
    store.catalog()
    promotions: list[Promotion] = []

    def destination(entry: Entry) -> str:
        return checked_label(to_label or policy.label_of(entry.record["name"], entry.record["build"]))

    def edit(change: Change) -> None:
        packages = change.catalog.packages
        chosen = select(specs, _visible(change.catalog, from_label), f"the label '{from_label}'")
        labels = {path: destination(packages[path]) for path in chosen}
        promotions[:] = [Promotion(path, to, to not in packages[path].labels) for path, to in labels.items()]
        moves: dict[str, list[str]] = defaultdict(list)
        for item in promotions:
            if item.changed:
                moves[item.label].append(item.path)
                change.placements.append(_placement(store, item, from_label, packages[item.path]))
        blockers = _blockers(store, change.catalog, moves, policy)
        if blockers and override_reason is None:
            reasons = "\n".join(line for lines in blockers.values() for line in lines)
            raise ChannelsmithError(
                f"nothing was promoted:\n{textwrap.indent(reasons, '  ')}",
                "Test the packages with 'channelsmith smoke' and promote them together with their "
                "dependencies, or give --override REASON.",
            )
        for label, paths in moves.items():
            for path in paths:
                packages[path].labels.append(label)
            overridden = blockers.get(label, [])
            for blocker in overridden:
                log.warning("overridden: %s", blocker)
            change.record("promote", paths, label=label, reason=override_reason, details=overridden)

    store.change(edit)
    return promotions


def _visible(catalog: Catalog, label: str) -> dict[str, Entry]:
    return {path: entry for path, entry in catalog.under(label) if not entry.yanked}


def _placement(store: Store, item: Promotion, from_label: str, entry: Entry) -> Placement:
    source = key_of(from_label, item.path)
    if store.stored_sha256(source, trust_cache=True) != entry.sha256:
        raise ChannelsmithError(
            f"nothing was promoted: {source} is missing, or is not the file that was tested",
            f"Publish the original file to the label '{from_label}' again.",
        )
    return Placement(key_of(item.label, item.path), source, entry.sha256)


def _blockers(
    store: Store, catalog: Catalog, moves: dict[str, list[str]], policy: Policy
) -> dict[str, list[str]]:
    """The reasons not to promote, by destination label."""
    blockers = {}
    for label, paths in moves.items():
        lacking = [_lack_of_evidence(store, path, catalog.packages[path], policy) for path in paths]
        if found := [*filter(None, lacking), *_solve_problems(catalog, label, moves, policy)]:
            blockers[label] = found
    return blockers


def _lack_of_evidence(store: Store, path: str, entry: Entry, policy: Policy) -> str | None:
    name, build = entry.record["name"], entry.record["build"]
    required = policy.required_evidence(name, build)
    evidence = store.evidence(entry.sha256)
    level = evidence.level if evidence else "built"
    if not meets(level, required):
        stack = policy.stack_of(name, build)
        return f"{path} has evidence '{level}', and {f'stack {stack}' if stack else 'it'} needs '{required}'"
    for failed in evidence.failed_levels if evidence else ():
        if meets(required, failed):
            return f"{path} failed its latest attempt at '{failed}'"
    return None


def _solve_problems(catalog: Catalog, label: str, moves: dict[str, list[str]], policy: Policy) -> list[str]:
    def channels_for(entry: Entry) -> list[str]:
        return policy.dependency_channels(entry.record["name"], entry.record["build"])

    # A label is used in front of the main channel.
    labels = list(dict.fromkeys((label, MAIN)))
    before = [_visible(catalog, name) for name in labels]
    after = [
        listed | {path: catalog.packages[path] for path in moves.get(name, ())}
        for name, listed in zip(labels, before, strict=True)
    ]
    at_risk = _dependants_of_new_names(moves[label], catalog, before[0])
    failing = unsolvable([*moves[label], *at_risk], after, channels_for)
    broken = [path for path in at_risk if path in failing]
    for path in unsolvable(broken, before, channels_for) if broken else ():
        del failing[path]
    return [
        f"{path} {'would no longer' if path in broken else 'does not'} solve in '{label}': {reason}"
        for path, reason in failing.items()
    ]


def _dependants_of_new_names(paths: Sequence[str], catalog: Catalog, listed: dict[str, Entry]) -> list[str]:
    """Listed packages that depend on a name that `paths` add to the label.

    With strict priority, the new name hides the packages of that name in other channels.
    """

    def place(entry: Entry) -> tuple[str, str]:
        return entry.record["subdir"], entry.record["name"]

    new = {place(catalog.packages[path]) for path in paths} - set(map(place, listed.values()))
    names = {name for _, name in new}
    specs = {spec for entry in listed.values() for spec in entry.indexed["depends"]} if new else set()
    hidden = {spec for spec in specs if spec_name(spec) in names}
    return [path for path, entry in listed.items() if hidden.intersection(entry.indexed["depends"])]
