"""Locates channelsmith's cache folder."""

import os
from pathlib import Path


def cache_dir(*parts: str) -> Path:
    """A folder inside the cache, made if it is missing."""
    if chosen := os.environ.get("CHANNELSMITH_CACHE"):
        root = Path(chosen).expanduser()
    else:
        root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "channelsmith"
    folder = root.absolute().joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
