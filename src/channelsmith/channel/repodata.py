"""Renders the index of one label and subdir in each format: plain, zstd and sharded."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgpack
import zstandard

from channelsmith.channel.catalog import Catalog, Entry
from channelsmith.channel.layout import PLAIN_INDEX, SHARD_INDEX, ZSTD_INDEX, shard_file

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
    return {"info": {"subdir": subdir}, **_sections(files, binary_hashes=False), "repodata_version": 1}


def shards(files: Listing) -> dict[str, dict[str, Any]]:
    """One document for each package name, as CEP 16 lays them out."""
    by_name: dict[str, Listing] = defaultdict(list)
    for file, entry in files:
        by_name[entry.record["name"]].append((file, entry))
    return {name: _sections(group, binary_hashes=True) for name, group in by_name.items()}


def shard_index(subdir: str, digests: dict[str, bytes]) -> dict[str, Any]:
    info = {"subdir": subdir, "base_url": "", "shards_base_url": "./shards/"}
    return {"version": 1, "info": info, "shards": digests}


def render(subdir: str, files: Listing) -> RenderedIndex:
    compress = zstandard.ZstdCompressor(level=3).compress
    packed = {name: compress(msgpack.packb(shard)) for name, shard in shards(files).items()}
    digests = {name: hashlib.sha256(data).digest() for name, data in packed.items()}
    plain = json.dumps(plain_index(subdir, files), separators=(",", ":")).encode()
    return RenderedIndex(
        shards={shard_file(digests[name]): data for name, data in packed.items()},
        indexes={
            PLAIN_INDEX: plain,
            ZSTD_INDEX: compress(plain),
            SHARD_INDEX: compress(msgpack.packb(shard_index(subdir, digests))),
        },
    )


def _sections(files: Iterable[tuple[str, Entry]], *, binary_hashes: bool) -> dict[str, Any]:
    sections: dict[str, Any] = {"packages": {}, "packages.conda": {}, "removed": []}
    for file, entry in files:
        if entry.yanked:
            sections["removed"].append(file)
            continue
        record = entry.indexed
        if binary_hashes:
            record = record | {key: bytes.fromhex(record[key]) for key in ("sha256", "md5")}
        sections["packages.conda" if file.endswith(".conda") else "packages"][file] = record
    return sections
