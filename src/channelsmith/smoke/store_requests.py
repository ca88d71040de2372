"""Gets the store ready for the packages that conda has chosen, while launcher.py keeps conda waiting."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from channelsmith.conda.download import held_copy
from channelsmith.conda.record import Record
from channelsmith.conda.store import PackageStore
from channelsmith.util.cache import CacheUse
from channelsmith.util.cache_gc import make_room
from channelsmith.util.space import require_space

_WAITING = "Waiting for the package store\n"
# A package's archive and its files, for each byte of the archive.
_LEAST_PER_BYTE, _USUAL_PER_BYTE = 3, 5


class StoreRequests:
    """Answers the launchers of one environment. Packages whose sha256 is in `spared` stay in the store."""

    def __init__(self, folder: Path, use: CacheUse, spared: Iterable[str]) -> None:
        self.pipe, self._use, self._spared = folder / "store.pipe", use, set(spared)
        os.mkfifo(self.pipe)

    def read(self, line: str) -> None:
        if line == _WAITING:
            chosen = json.loads(self.pipe.with_suffix(".json").read_bytes())
            self._prepare([Record("", each["subdir"], each["fn"], each) for each in chosen])
            self.pipe.write_bytes(b"")

    def _prepare(self, records: list[Record]) -> None:
        store = PackageStore()
        self._spared.update(record.sha256 for record in records)
        missing = [record for record in records if not store.holds(record)]
        size = sum(record.index["size"] or 0 for record in missing)
        make_room(self._use, _USUAL_PER_BYTE * size, self._spared)
        require_space(store.folder, _LEAST_PER_BYTE * size, f"installing {len(missing)} packages")
        store.unpacked([(each, file) for each in missing if (file := held_copy(each.sha256, each.file))])
