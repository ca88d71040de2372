"""A strict imitation of a conda client, and other helpers for the channel's tests."""

import hashlib
import json
import os
import stat
from contextlib import contextmanager
from dataclasses import dataclass, field

import msgpack
import zstandard

from channelsmith.channel import repodata
from channelsmith.channel.catalog import Catalog
from channelsmith.channel.layout import CATALOG_KEY, key_of
from channelsmith.package.build_string import BuildString
from channelsmith.package.evidence import EvidenceStore, Proof
from channelsmith.util.files import sha256_of

FORMS = ("repodata.json", "repodata.json.zst", "repodata_shards.msgpack.zst")


def from_folder(folder):
    def get(key):
        try:
            return (folder / key).read_bytes()
        except FileNotFoundError:
            return None

    return get


def read_form(get, place, form):
    """The records that one form of an index gives, by file name. `get` returns a key's bytes, or None."""

    def required(name):
        raw = get(f"{place}/{name}")
        assert raw is not None, f"{place}/{name} is missing"
        return raw

    def records(document):
        return document["packages"] | document["packages.conda"]

    raw = required(form)
    if form != FORMS[2]:
        return records(json.loads(zstandard.decompress(raw) if form.endswith(".zst") else raw))
    index, found = msgpack.unpackb(zstandard.decompress(raw)), {}
    for digest in index["shards"].values():
        shard = required(f"{index['info']['shards_base_url'].removeprefix('./')}{digest.hex()}.msgpack.zst")
        assert hashlib.sha256(shard).digest() == digest
        found |= records(msgpack.unpackb(zstandard.decompress(shard)))
    return {
        # Only the shards hold run_exports.
        file: {key: value for key, value in record.items() if key != "run_exports"}
        | {"sha256": record["sha256"].hex(), "md5": record["md5"].hex()}
        for file, record in found.items()
    }


def check_file(get, place, file, record):
    raw = get(f"{place}/{file}")
    assert raw is not None, f"an index names {place}/{file}, which is not there"
    assert (hashlib.sha256(raw).hexdigest(), len(raw)) == (record["sha256"], record["size"])
    assert hashlib.md5(raw).hexdigest() == record["md5"]


def listed(channel, place="linux-64"):
    """What a client finds there, having checked that all forms agree and that every file is right."""
    get = channel if callable(channel) else from_folder(channel)
    first, *others = (read_form(get, place, form) for form in FORMS)
    assert others == [first, first]
    for file, record in first.items():
        check_file(get, place, file, record)
    return first


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith("lock"))
    return {str(path.relative_to(folder)): (sha256_of(path), path.stat().st_mtime_ns) for path in files}


@contextmanager
def umask(mask):
    earlier = os.umask(mask)
    try:
        yield
    finally:
        os.umask(earlier)


def modes_below(folder):
    paths = (path for path in (folder, *folder.rglob("*")) if path.name != "tokens.json")
    return {stat.S_IMODE(path.stat().st_mode) for path in paths}


def as_released(channel):
    """Turns a channel into one of catalog format 1, which had no run_exports."""
    document = json.loads((channel / CATALOG_KEY).read_text())
    for entry in document["packages"].values():
        del entry["run_exports"]
    raw = json.dumps({"format": 1, "packages": document["packages"], "log": document["log"]}).encode()
    (channel / CATALOG_KEY).write_bytes(raw)
    catalog = Catalog.from_bytes(raw, "the catalog")
    for label, subdir in catalog.places():
        place, rendered = channel / key_of(label, subdir), repodata.render(catalog, label, subdir)
        (place / "run_exports.json").unlink()
        for name, data in (rendered.shards | rendered.indexes).items():
            (place / name).write_bytes(data)
    return channel


def prove(channel, package, level, **proof):
    EvidenceStore(channel).add(sha256_of(package), package.name, Proof(level=level, **proof))


@dataclass
class FixedPolicy:
    required: str = "built"
    labels: dict = field(default_factory=dict)
    channels: list = field(default_factory=list)

    def required_evidence(self, name, build):
        return self.required

    def stack_of(self, name, build):
        return BuildString.parse(build).stack if "_" in build else None

    def label_of(self, name, build):
        return self.labels.get(self.stack_of(name, build))

    def dependency_channels(self, name, build):
        return self.channels
