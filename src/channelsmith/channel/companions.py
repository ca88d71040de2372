"""Companion channels: those that a mirror serves beside ours, such as its copy of conda-forge."""

import json
from collections.abc import Sequence
from pathlib import Path

from channelsmith.channel.layout import LABEL, PRIVATE
from channelsmith.util.errors import InputError
from channelsmith.util.files import read_versioned_json
from channelsmith.util.permissions import Permissions

FORMAT = 1
_KEY = f"{PRIVATE}/companions.json"


def companions_of(channel: Path) -> list[str] | None:
    """The companions' names in order of priority, or None for a channel that is not part of a mirror."""
    if not (path := channel / _KEY).exists():
        return None
    names = read_versioned_json(path, FORMAT).get("channels")
    if not isinstance(names, list) or not all(isinstance(n, str) and LABEL.fullmatch(n) for n in names):
        raise InputError(f"{path} is damaged", "Delete it, and import the latest archive again.")
    return names


def companion_folders(channel: Path) -> dict[str, Path]:
    return {name: channel.resolve().parent / name for name in companions_of(channel) or ()}


def set_companions(channel: Path, names: Sequence[str]) -> None:
    text = json.dumps({"channels": list(names), "format": FORMAT}, indent=1)
    Permissions.creating(channel).write(channel / _KEY, f"{text}\n".encode())
