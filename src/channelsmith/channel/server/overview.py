"""Gathers the data for the channel's web page. Evidence is untrusted, so its details are shown as text."""

import shlex
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import rattler

from channelsmith.channel.catalog import Catalog, Entry, Event
from channelsmith.channel.layout import MAIN, STAGING, key_of
from channelsmith.channel.store import Store
from channelsmith.package.build_string import ANY_STACK, BuildString
from channelsmith.package.evidence import Evidence, Proof
from channelsmith.util.errors import InputError
from channelsmith.util.units import format_size

MAX_FILES_SHOWN = 200


@dataclass(frozen=True)
class Build:
    """One package file, with what is known of it."""

    channel: str
    path: str
    entry: Entry
    evidence: Evidence

    @property
    def record(self) -> dict[str, Any]:
        return self.entry.indexed

    @property
    def stack(self) -> str:
        return stack_of(self.entry)

    @property
    def label(self) -> str:
        return _best_label(self.entry)

    @property
    def key(self) -> str:
        return key_of(self.label, self.path)

    @property
    def size(self) -> str:
        return format_size(self.record["size"])

    @property
    def command(self) -> str:
        channels = (
            [self.channel] if self.label == MAIN else [f"{self.channel}/label/{self.label}", self.channel]
        )
        spec = "{name}={version}={build}".format_map(self.record)
        return shlex.join(["conda", "install", *(word for name in channels for word in ("-c", name)), spec])

    @property
    def audit(self) -> Proof | None:
        return next((proof for proof in reversed(self.evidence.proofs) if proof.level == "audited"), None)

    @property
    def gpu_architectures(self) -> list[str]:
        return [str(item) for item in _listed(self.audit, "gpu_architectures")]

    @property
    def findings(self) -> list[dict[str, str]]:
        return _rows(self.audit, "findings", ("severity", "id", "cause"))

    @property
    def smoke_runs(self) -> list[tuple[Proof, list[dict[str, str]]]]:
        """The latest run at each level, with its checks."""
        latest = {proof.level: proof for proof in self.evidence.proofs if proof.level.startswith("ran-")}
        return [(proof, _rows(proof, "checks", ("name", "passed", "max_error"))) for proof in latest.values()]


@dataclass(frozen=True)
class Matrix:
    # (stack, subdir)
    columns: list[tuple[str, str]]
    # Package name -> column -> the newest build that users get, and a newer one on staging.
    rows: dict[str, dict[tuple[str, str], list[Build]]]


def stack_of(entry: Entry) -> str:
    build = BuildString.parse(entry.record["build"])
    return build.stack if build.is_keyed or entry.record["name"].endswith("-stack") else ANY_STACK


def matrix(store: Store, catalog: Catalog, channel: str) -> Matrix:
    cells: dict[tuple[str, tuple[str, str]], list[str]] = defaultdict(list)
    for path, entry in catalog.packages.items():
        if not entry.yanked:
            cells[entry.record["name"], (stack_of(entry), entry.record["subdir"])].append(path)
    rows: dict[str, dict[tuple[str, str], list[Build]]] = defaultdict(dict)
    for (name, column), paths in sorted(cells.items()):
        newest, *older = _newest_first(catalog, paths)
        released = (path for path in (newest, *older) if _best_label(catalog.packages[path]) != STAGING)
        shown = dict.fromkeys((next(released, newest), newest))
        rows[name][column] = [_build(store, catalog, channel, path) for path in shown]
    columns = sorted({column for _, column in cells}, key=lambda column: (column[0] != ANY_STACK, column))
    return Matrix(columns, dict(rows))


def builds_of(store: Store, catalog: Catalog, channel: str, name: str) -> tuple[list[Build], int]:
    """A package's newest files, and how many it has in all."""
    paths = [path for path, entry in catalog.packages.items() if entry.record["name"] == name]
    shown = _newest_first(catalog, paths)[:MAX_FILES_SHOWN]
    return [_build(store, catalog, channel, path) for path in shown], len(paths)


def events_by_path(catalog: Catalog, builds: Iterable[Build]) -> dict[str, list[Event]]:
    events: dict[str, list[Event]] = {build.path: [] for build in builds}
    for event in catalog.log:
        for path in events.keys() & event.subjects:
            events[path].append(event)
    return events


def _newest_first(catalog: Catalog, paths: list[str]) -> list[str]:
    def age(path: str) -> tuple[rattler.Version, int, int]:
        record = catalog.packages[path].record
        # Our builds of one version differ in the number that ends the build string.
        number = BuildString.parse(record["build"]).number or 0
        return rattler.Version(record["version"]), record["build_number"], number

    return sorted(paths, key=age)[::-1]


def _best_label(entry: Entry) -> str:
    return min(entry.labels, key=lambda label: (label != MAIN, label == STAGING))


def _build(store: Store, catalog: Catalog, channel: str, path: str) -> Build:
    entry = catalog.packages[path]
    try:
        evidence = store.evidence(entry.sha256)
    except InputError:
        # It proves nothing, and `verify` names it. The rest of the page is still of use.
        evidence = None
    return Build(channel, path, entry, evidence or Evidence(sha256=entry.sha256, file=path))


def _listed(proof: Proof | None, key: str) -> list[Any]:
    value = proof.details.get(key) if proof else None
    return value if isinstance(value, list) else []


def _rows(proof: Proof | None, key: str, columns: tuple[str, ...]) -> list[dict[str, str]]:
    items = (item for item in _listed(proof, key) if isinstance(item, dict))
    return [{column: _text(item.get(column)) for column in columns} for item in items]


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "passed" if value else "failed"
    if isinstance(value, float):
        return f"{value:.2g}"
    return "" if value is None else str(value)
