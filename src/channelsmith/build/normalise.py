"""Rewriting an engine's package so that its bytes depend on the job alone: evidence hangs on the hash."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from channelsmith import archive

# conda's traditional stand-in for the install prefix; the real one names the build machine's folders.
NEUTRAL_PREFIX = "/opt/anaconda1anaconda2anaconda3"
_ABOUT_THE_MACHINE = ("channels", "env_vars", "root_pkgs", "conda_version", "conda_build_version")
_DROPPED = ("info/git", "info/hash_input.json", "info/has_prefix")


def _json(data: Any) -> bytes:
    return json.dumps(data, indent=2, sort_keys=True).encode()


def normalise(raw: Path, target: Path, extra_info: Mapping[str, bytes]) -> None:
    info = {
        member.name: content.read()
        for member, content in archive.members(raw, ("info",))
        if content and member.name not in _DROPPED
    }
    paths = json.loads(info["info/paths.json"])
    entries = {entry["_path"]: entry for entry in paths["paths"]}
    with archive.writing(target) as writer:
        for member, content in archive.members(raw, ("pkg",)):
            entry = entries.get(member.name, {})
            if content and entry.get("file_mode") == "text":
                text = content.read().replace(entry["prefix_placeholder"].encode(), NEUTRAL_PREFIX.encode())
                entry["prefix_placeholder"] = NEUTRAL_PREFIX
                entry["sha256"], entry["size_in_bytes"] = hashlib.sha256(text).hexdigest(), len(text)
                writer.add_bytes(member.name, text, member.mode)
            elif member.name.startswith("info/") and content:
                info[member.name] = content.read()
            else:
                writer.add(member, content)
        about = json.loads(info["info/about.json"])
        info["info/about.json"] = _json({k: v for k, v in about.items() if k not in _ABOUT_THE_MACHINE})
        index = json.loads(info["info/index.json"])
        # conda-build leaves dependencies in the order of a set.
        index |= {key: sorted(index[key]) for key in ("depends", "constrains") if key in index}
        info["info/index.json"] = _json(index | {"timestamp": archive.FIXED_MTIME * 1000})
        info["info/paths.json"] = _json(paths)
        if has_prefix := [
            f'{entry["prefix_placeholder"]} {entry["file_mode"]} "{name}"\n'
            for name, entry in entries.items()
            if "prefix_placeholder" in entry
        ]:
            info["info/has_prefix"] = "".join(has_prefix).encode()
        for name, data in sorted((info | dict(extra_info)).items()):
            writer.add_bytes(name, data)
