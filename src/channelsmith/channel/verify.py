"""Checking every file and every index of a channel against its catalog."""

import hashlib
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgpack
import zstandard

from channelsmith.channel import repodata
from channelsmith.channel.address import open_store
from channelsmith.channel.catalog import Catalog, DamagedCatalogError
from channelsmith.channel.layout import (
    CATALOG_KEY,
    INDEX_KEY,
    MAIN,
    PACKAGE_KEY,
    PLAIN_INDEX,
    SHARD_INDEX,
    ZSTD_INDEX,
    key_of,
    shard_file,
)
from channelsmith.channel.store import Change, Store
from channelsmith.util.errors import InputError
from channelsmith.util.findings import Finding

MAX_INDEX_BYTES = 2**30
_REPAIR = "Run 'channelsmith verify --repair', which writes every index again from the catalog."


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    packages: int


def verify(channel: Path | str, *, repair: bool = False) -> Verdict:
    store = open_store(channel)
    if repair:
        store.catalog()
        store.change(_rewrite_indexes)
    with store.settled():
        try:
            catalog = store.find_catalog()
        except DamagedCatalogError as error:
            return Verdict([Finding("catalog-damaged", "error", error.message, error.advice)], 0)
        if catalog is None:
            return Verdict(list(_without_catalog(store)), 0)
        findings = [*_index_findings(store, catalog), *_strays(store, catalog)]
    # Published files never change, so the slow part need not hold up publishers.
    return Verdict([*findings, *_package_findings(store, catalog)], len(catalog.packages))


def _rewrite_indexes(change: Change) -> None:
    change.stale_subdirs.update(change.catalog.subdirs())


def _without_catalog(store: Store) -> Iterator[Finding]:
    if not any(store.keys()):
        store.catalog()
    fix = "Publish its package files to a new channel."
    yield Finding("catalog-missing", "error", f"{CATALOG_KEY} is missing, so nothing can be checked", fix)
    if store.read(f"noarch/{PLAIN_INDEX}") is None:
        yield Finding("index-missing", "error", f"noarch/{PLAIN_INDEX} is missing", fix)


def _index_findings(store: Store, catalog: Catalog) -> Iterator[Finding]:
    for label in catalog.labels():
        for subdir in catalog.subdirs():
            place = key_of(label, subdir)
            files = repodata.listing(catalog, label, subdir)
            expected = repodata.plain_index(subdir, files)
            for name in (PLAIN_INDEX, ZSTD_INDEX):
                yield from _compare(store, f"{place}/{name}", expected)
            yield from _shard_findings(store, place, subdir, repodata.shards(files))


def _shard_findings(
    store: Store, place: str, subdir: str, expected: dict[str, dict[str, Any]]
) -> Iterator[Finding]:
    key = f"{place}/{SHARD_INDEX}"
    index = _load(key, store.read(key))
    if isinstance(index, Finding):
        yield index
        return
    # The digests depend on the compressor's release, so they are read here, not worked out again.
    digests = index.get("shards")
    if not isinstance(digests, dict) or not all(isinstance(digest, bytes) for digest in digests.values()):
        yield Finding("index-damaged", "error", f"{key} holds no table of shards", _REPAIR)
        return
    if digests.keys() != expected.keys() or index != repodata.shard_index(subdir, digests):
        yield _disagreement(key, sorted(map(str, digests.keys() ^ expected.keys())))
    for name in sorted(digests.keys() & expected.keys()):
        yield from _compare(store, f"{place}/{shard_file(digests[name])}", expected[name], digests[name])


def _compare(
    store: Store, key: str, expected: dict[str, Any], digest: bytes | None = None
) -> Iterator[Finding]:
    raw = store.read(key)
    actual = _load(key, raw)
    if isinstance(actual, Finding):
        yield actual
    elif actual != expected:
        yield _disagreement(key, _differing_files(actual, expected))
    elif raw and digest and hashlib.sha256(raw).digest() != digest:
        yield Finding("index-damaged", "error", f"{key} has not the hash that names it", _REPAIR)


def _load(key: str, raw: bytes | None) -> dict[str, Any] | Finding:
    if raw is None:
        return Finding("index-missing", "error", f"{key} is missing", _REPAIR)
    try:
        if key.endswith(".zst"):
            raw = _decompress(raw)
        document = msgpack.unpackb(raw) if key.endswith(".msgpack.zst") else json.loads(raw)
    except (ValueError, RecursionError, zstandard.ZstdError):
        document = None
    if not isinstance(document, dict):
        return Finding("index-damaged", "error", f"{key} cannot be read as an index", _REPAIR)
    return document


def _decompress(raw: bytes) -> bytes:
    plain = io.BytesIO()
    reader = zstandard.ZstdDecompressor().stream_reader(raw, read_across_frames=True)
    while plain.tell() <= MAX_INDEX_BYTES and (chunk := reader.read(2**16)):
        plain.write(chunk)
    return plain.getvalue()


def _differing_files(actual: dict[str, Any], expected: dict[str, Any]) -> list[str]:
    files = []
    for section in ("packages", "packages.conda"):
        found, wanted = actual.get(section), expected[section]
        found = found if isinstance(found, dict) else {}
        files += [str(file) for file in found.keys() | wanted.keys() if found.get(file) != wanted.get(file)]
    return sorted(files)


def _disagreement(key: str, names: list[str]) -> Finding:
    about = f" about {', '.join(names[:5])}" if names else ""
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return Finding("index-disagrees", "error", f"{key} disagrees with the catalog{about}{more}", _REPAIR)


def _strays(store: Store, catalog: Catalog) -> Iterator[Finding]:
    listed = {key_of(label, path) for path, entry in catalog.packages.items() for label in entry.labels}
    places = {key_of(label, subdir) for label in catalog.labels() for subdir in catalog.subdirs()}
    for key in sorted(store.keys()):
        if PACKAGE_KEY.fullmatch(key) and key not in listed:
            fix = "Publish it, or move it away."
            yield Finding("package-unlisted", "warning", f"{key} is there, but was never published", fix)
        elif INDEX_KEY.fullmatch(key) and key.rpartition("/")[0] not in places:
            cause = f"{key} is an index that the catalog knows nothing of"
            yield Finding("index-foreign", "error", cause, "Move it away, and publish the packages in it.")


def _package_findings(store: Store, catalog: Catalog) -> Iterator[Finding]:
    for path, entry in sorted(catalog.packages.items()):
        for label in entry.labels:
            key = key_of(label, path)
            fix = f"Publish the original file again{'' if label == MAIN else f', with --label {label}'}."
            if (actual := store.stored_sha256(key)) is None:
                yield Finding("package-missing", "error", f"{key} is missing", fix)
            elif actual != entry.sha256:
                cause = f"{key} has sha256 {actual}, but was published with {entry.sha256}"
                yield Finding("package-changed", "error", cause, fix)
        try:
            store.evidence(entry.sha256)
        except InputError as error:
            fix = "Delete that file, and test the package again."
            yield Finding("evidence-damaged", "error", f"the evidence of {path}: {error.message}", fix)
