"""Renders the index of one label and subdir in each format: plain, zstd, sharded and run_exports."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgpack
import zstandard

from channelsmith.channel.catalog import Catalog, Entry
from channelsmith.channel.layout import (
    INDEX_FILES,
    PLAIN_INDEX,
    RUN_EXPORTS_INDEX,
    SHARD_INDEX,
    ZSTD_INDEX,
    shard_file,
)

Listing = list[tuple[str, Entry]]


@dataclass(frozen=True)
class RenderedIndex:
    """File contents by path below the subdir. Shards are named by their hash, so they never change."""

    shards: dict[str, bytes]
    indexes: dict[str, bytes]


def listing(catalog: Catalog, label: str, subdir: str) -> Listing:
    prefix = f"{subdir}/"
    found = {path[len(prefix) :]: entry for path, entry in catalog.under(label) if path.startswith(prefix)}
    return [(file, found[file]) for file in sorted(found)]


def plain_index(subdir: str, files: Listing) -> dict[str, Any]:
    return {"info": {"subdir": subdir}, **_sections(files, for_shard=False), "repodata_version": 1}


def shards(files: Listing) -> dict[str, dict[str, Any]]:
    """One document for each package name, as CEP 16 lays them out."""
    by_name: dict[str, Listing] = defaultdict(list)
    for file, entry in files:
        by_name[entry.record["name"]].append((file, entry))
    return {name: _sections(group, for_shard=True) for name, group in by_name.items()}


def shard_index(subdir: str, digests: dict[str, bytes]) -> dict[str, Any]:
    info = {"subdir": subdir, "base_url": "", "shards_base_url": "./shards/"}
    return {"version": 1, "info": info, "shards": digests}


def run_exports_index(subdir: str, files: Listing) -> dict[str, Any]:
    """As CEP 12 lays it out. It says what the files say, so neither a patch nor a yank changes it."""
    document: dict[str, Any] = {
        "info": {"subdir": subdir, "version": 1},
        "packages": {},
        "packages.conda": {},
    }
    for file, entry in files:
        if entry.run_exports is not None:
            document[_section_of(file)][file] = {"run_exports": entry.run_exports}
    return document


def index_files(catalog: Catalog) -> list[str]:
    return [name for name in INDEX_FILES if name != RUN_EXPORTS_INDEX or catalog.lists_run_exports]


def shards_named_by(index: bytes) -> set[str] | None:
    """The files that a stored shard index names, below its subdir. None if it is damaged."""
    try:
        return set(map(shard_file, msgpack.unpackb(zstandard.decompress(index))["shards"].values()))
    except (zstandard.ZstdError, ValueError, TypeError, KeyError, AttributeError):
        return None


def render(catalog: Catalog, label: str, subdir: str) -> RenderedIndex:
    files = listing(catalog, label, subdir)
    compress = zstandard.ZstdCompressor(level=3).compress
    packed = {name: compress(msgpack.packb(shard)) for name, shard in shards(files).items()}
    digests = {name: hashlib.sha256(data).digest() for name, data in packed.items()}
    plain = json.dumps(plain_index(subdir, files), separators=(",", ":")).encode()
    indexes = {
        PLAIN_INDEX: plain,
        ZSTD_INDEX: compress(plain),
        SHARD_INDEX: compress(msgpack.packb(shard_index(subdir, digests))),
        RUN_EXPORTS_INDEX: json.dumps(run_exports_index(subdir, files), separators=(",", ":")).encode(),
    }
    return RenderedIndex(
        shards={shard_file(digests[name]): data for name, data in packed.items()},
        indexes={name: indexes[name] for name in index_files(catalog)},
    )


def _sections(files: Iterable[tuple[str, Entry]], *, for_shard: bool) -> dict[str, Any]:
    sections: dict[str, Any] = {"packages": {}, "packages.conda": {}, "removed": []}
    for file, entry in files:
        if entry.yanked:
            sections["removed"].append(file)
            continue
        record = entry.indexed
        if for_shard:
            record = record | {key: bytes.fromhex(record[key]) for key in ("sha256", "md5")}
            # CEP 21.
            record |= {} if entry.run_exports is None else {"run_exports": entry.run_exports}
        sections[_section_of(file)][file] = record
    return sections


def _section_of(file: str) -> str:
    return "packages.conda" if file.endswith(".conda") else "packages"
