"""Cleans the package caches of the conda that channelsmith runs."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from channelsmith.conda.archive import SUFFIXES


def evict(folder: Path, is_stale: Callable[[dict[str, Any]], bool]) -> None:
    """Removes each unpacked package whose record `is_stale`, and all archives, which conda is done with."""
    for entry in folder.glob("*"):
        record = entry / "info" / "repodata_record.json"
        if entry.name.endswith(SUFFIXES):
            entry.unlink()
        elif record.exists():
            try:
                remove = is_stale(json.loads(record.read_text()))
            except (ValueError, KeyError):
                remove = True
            if remove:
                # First, so that a half-removed package is not taken for a whole one.
                (entry / "info" / "index.json").unlink(missing_ok=True)
                shutil.rmtree(entry)
