"""Rewrites an engine's package so that the same job always gives the same bytes.

Evidence belongs to a file's hash, so it survives a rebuild only if the bytes do.
"""

import hashlib
import json
import posixpath
import re
import shutil
import tarfile
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import IO, Any

from channelsmith.builder.engine_marks import EngineMarks, origin_notes, useless_bytecode
from channelsmith.conda import archive
from channelsmith.package.metadata import RUN_EXPORTS_FILE, read_metadata
from channelsmith.plan.build_keys import as_list

# conda's traditional stand-in for the install prefix; the real one names the build machine's folders.
NEUTRAL_PREFIX = "/opt/anaconda1anaconda2anaconda3"
# What only one engine writes or reads, and what is written anew here.
_DROPPED = (
    *("info/git", "info/hash_input.json", "info/used_build_tool.json", "info/test/", "info/tests/"),
    *("info/recipe/", "info/has_prefix", "info/no_link", "etc/conda/test-files/"),
)
_CHUNK = 2**20

Entry = dict[str, Any]


def _json(data: Any) -> bytes:
    return json.dumps(data, indent=2, sort_keys=True).encode()


def normalise(
    raw: Path,
    target: Path,
    meta: Mapping[str, Any],
    extra_info: Mapping[str, bytes],
    extra_index: Mapping[str, str] | None = None,
) -> None:
    info = {
        member.name: content.read()
        for member, content in archive.members(raw, ("info",))
        if content and not member.name.startswith(_DROPPED)
    }
    metadata = read_metadata(raw)
    listed: list[Entry] = [dict(entry) for entry in sorted(metadata.path_entries(), key=itemgetter("_path"))]
    entries = {entry["_path"]: entry for entry in listed if not entry["_path"].startswith(_DROPPED)}
    unwanted = useless_bytecode(entries) | origin_notes(entries)
    entries = {name: entry for name, entry in entries.items() if name not in unwanted}
    marks, links = EngineMarks(meta, entries), {}
    with archive.writing(target) as writer:
        for member, content in _in_order(raw, list(entries), unwanted):
            entry = entries.get(member.name, {})
            if member.name.startswith("info/"):
                if content:
                    info[member.name] = content.read()
            elif content and entry and ("prefix_placeholder" in entry or marks.may_be_in(member.name)):
                with _scratch(raw) as copy, _scratch(raw) as neutral:
                    shutil.copyfileobj(content, copy, _CHUNK)
                    marks.remove(member.name, copy, entry.get("prefix_placeholder", ""))
                    final = _neutralise(copy, neutral, entry) if "prefix_placeholder" in entry else copy
                    member.size = _measure(final, entry)
                    writer.add(member, final)
            else:
                if member.issym():
                    links[member.name] = member.linkname
                    member.mode = 0o755
                writer.add(member, content)
        if metadata.has(RUN_EXPORTS_FILE):
            exports = metadata.run_exports
            info[RUN_EXPORTS_FILE] = _json({k: _plain_specs(v) for k, v in exports.items() if v})
        write_info(writer, meta, metadata.index, entries, links, info | dict(extra_info), extra_index or {})


def write_info(
    writer: archive.PackageWriter,
    meta: Mapping[str, Any],
    index: Mapping[str, Any],
    entries: Mapping[str, Entry],
    links: Mapping[str, str],
    info: Mapping[str, bytes],
    extra_index: Mapping[str, Any],
) -> None:
    """Ends a package with `info` and the files that describe its `entries`. `links` says where each leads."""
    _describe_links(entries, links)
    files = {**info, **_descriptions(info, entries, meta)}
    files["info/index.json"] = _json(_index(index, meta) | dict(extra_index))
    for name, data in sorted(files.items()):
        writer.add_bytes(name, data)


def _in_order(raw: Path, names: Sequence[str], unwanted: set[str]) -> Iterator[archive.Member]:
    """The payload, with `names` first and in that order. Only what comes too early waits on disk."""
    wanted = iter(names)
    upcoming = next(wanted, None)
    waiting: dict[str, tuple[tarfile.TarInfo, int]] = {}
    with tempfile.TemporaryFile(dir=raw.parent) as spool, tarfile.open(fileobj=spool, mode="w") as shelf:

        def fetched(name: str) -> archive.Member:
            member, offset = waiting.pop(name)
            member.offset_data = offset
            return member, tarfile.ExFileObject(shelf, member) if member.isreg() else None

        for member, content in archive.members(raw, ("pkg",)):
            if member.name.startswith(_DROPPED) or member.name in unwanted:
                continue
            if member.name != upcoming:
                waiting[member.name] = (member, spool.seek(0, 2))
                if content:
                    shutil.copyfileobj(content, spool, _CHUNK)
                continue
            yield member, content
            while (upcoming := next(wanted, None)) in waiting:
                yield fetched(upcoming)
        yield from map(fetched, sorted(waiting))


def _neutralise(content: IO[bytes], target: IO[bytes], entry: Entry) -> IO[bytes]:
    """Copy a file that holds the build's prefix, with a stand-in for it. A binary's must be as long."""
    old = entry["prefix_placeholder"].encode()
    new = NEUTRAL_PREFIX.encode()
    if entry.get("file_mode") == "binary":
        new = (new + b"_placehold" * len(old))[: len(old)]
    held = b""
    while chunk := content.read(_CHUNK):
        *whole, rest = (held + chunk).split(old)
        held = rest[-len(old) :]
        target.write(new.join([*whole, rest[: -len(old)]]))
    target.write(held)
    entry["prefix_placeholder"] = new.decode()
    return target


def _scratch(beside: Path) -> IO[bytes]:
    return tempfile.SpooledTemporaryFile(_CHUNK, dir=str(beside.parent))


def _measure(file: IO[bytes], entry: Entry) -> int:
    """Note its hash and size in `entry`, and leave it rewound."""
    digest, size = hashlib.sha256(), file.seek(0, 2)
    file.seek(0)
    while chunk := file.read(_CHUNK):
        digest.update(chunk)
    file.seek(0)
    entry |= {"sha256": digest.hexdigest(), "size_in_bytes": size}
    return size


def _describe_links(entries: Mapping[str, Entry], links: Mapping[str, str]) -> None:
    """A link has the hash and size of the package's file that it leads to, or else those of nothing."""
    for name in links.keys() & entries.keys():
        end, seen = name, set()
        while end in links and end not in seen:
            seen.add(end)
            end = posixpath.normpath(posixpath.join(posixpath.dirname(end), links[end]))
        file = {} if end in links else entries.get(end, {})
        entries[name]["sha256"] = file.get("sha256", hashlib.sha256().hexdigest())
        entries[name]["size_in_bytes"] = file.get("size_in_bytes", 0)


def _plain_specs(specs: Sequence[str]) -> list[str]:
    """Specs in one order and spelling. As in conda-build, a bare name yields to a fuller spec."""
    parts = [spec.split() for spec in specs]
    constrained = {name for name, *rest in parts if rest}
    return sorted(
        {
            " ".join([name, rest[0].removeprefix("=="), rest[1]] if len(rest) == 2 else [name, *rest])
            for name, *rest in parts
            if rest or name not in constrained
        }
    )


def _index(written: Mapping[str, Any], meta: Mapping[str, Any]) -> dict[str, Any]:
    about = meta.get("about") or {}
    index = {key: value for key, value in written.items() if value is not None}
    index |= {key: about[key] for key in ("license", "license_family") if about.get(key)}
    if features := as_list(meta["build"].get("track_features")):
        # rattler-build adds features of its own to a variant that it is to rank low.
        own = re.findall(r"[^\s,]+", " ".join(as_list(index.get("track_features"))))
        index["track_features"] = " ".join(dict.fromkeys([*features, *own]))
    index["depends"] = _plain_specs(index.get("depends", []))
    if constrains := index.pop("constrains", None):
        index["constrains"] = _plain_specs(constrains)
    return {"arch": None, "platform": None} | index | {"timestamp": archive.FIXED_MTIME * 1000}


def _descriptions(
    info: Mapping[str, bytes], entries: Mapping[str, Entry], meta: Mapping[str, Any]
) -> dict[str, bytes]:
    """The files under info/ that each engine writes in its own way."""
    about = {key: value for key, value in (meta.get("about") or {}).items() if value}
    written = {
        "info/about.json": _json(about | {"extra": meta.get("extra") or {}}),
        "info/paths.json": _json({"paths": list(entries.values()), "paths_version": 1}),
        "info/files": "".join(f"{name}\n" for name in entries).encode(),
    }
    if meta["build"].get("noarch") == "generic":
        written["info/link.json"] = _json({"noarch": {"type": "generic"}, "package_metadata_version": 1})
    elif "info/link.json" in info:
        written["info/link.json"] = _json(json.loads(info["info/link.json"]))
    if has_prefix := [
        f'{entry["prefix_placeholder"]} {entry["file_mode"]} "{name}"\n'
        for name, entry in entries.items()
        if "prefix_placeholder" in entry
    ]:
        written["info/has_prefix"] = "".join(has_prefix).encode()
    return written
