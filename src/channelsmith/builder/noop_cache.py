"""The answer of a build that had nothing to do, kept with a digest of all that it was worked out from.

Hashing the project takes a few milliseconds; loading the planner and rendering take half a second.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from channelsmith.util.files import write_json

_CODE = Path(__file__).parents[1]
_INPUTS = (
    *("conda_build_config.yaml", "channel/channel.yaml"),
    *("recipes", "channel/locks", "channel/dist/builds/ledger"),
)
_MOST_FILES = 100_000


def _files(path: Path) -> Iterator[str]:
    if not path.is_dir():
        yield str(path)
    seen = set()
    for parent, folders, names in os.walk(path, followlinks=True):
        real = os.path.realpath(parent)
        folders[:] = [] if real in seen else sorted(set(folders) - {"__pycache__"})
        seen.add(real)
        yield from (f"{parent}/{name}" for name in sorted(names))


class NoOpCache:
    """Make it before planning, so that an edit in between cannot pass for planned."""

    def __init__(self, root: Path, request: object) -> None:
        self._root = root.resolve()
        asked = hashlib.sha256(repr(request).encode()).hexdigest()[:16]
        self._file = self._root / "channel/dist/builds/receipts" / f"{asked}.json"
        self._digest = self._fingerprint()

    def _fingerprint(self) -> str | None:
        digest = hashlib.sha256(os.uname().machine.encode())
        try:
            for path in map(Path, _files(_CODE)):
                digest.update(repr((str(path), (status := path.stat()).st_size, status.st_mtime_ns)).encode())
            names = (
                name for part in _INPUTS if (self._root / part).exists() for name in _files(self._root / part)
            )
            for count, path in enumerate(map(Path, names)):
                if count > _MOST_FILES or not path.is_file():
                    return None
                with path.open("rb") as stream:
                    digest.update(os.fsencode(path) + b"\0" + hashlib.file_digest(stream, "sha256").digest())
        except OSError:
            return None
        return digest.hexdigest()

    def read(self) -> dict[str, Any] | None:
        """The report, if it still holds. A receipt is only a cache, so a damaged one is a missing one."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            kept = json.loads(self._file.read_bytes())
            report: dict[str, Any] = kept["report"]
            is_current = self._digest and kept["digest"] == self._digest
            if is_current and all(Path(job["package"]).is_file() for job in report["jobs"]):
                return report
        return None

    def keep(self, report: dict[str, Any]) -> None:
        if self._digest and self._digest == self._fingerprint():
            with suppress(OSError):
                write_json(self._file, {"digest": self._digest, "report": report})
