"""Lends a build the store's packages, and deals with a build that writes into them.

An environment's files are hard links into the store, and nothing can forbid root to write to them. So the
files are checked after each build. If any has changed, the build is done again with its own copy of those.
"""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from channelsmith.conda.record import Record
from channelsmith.conda.store import PackageStore, Unpacked
from channelsmith.plan.jobs import Job
from channelsmith.util.cache import cache_dir
from channelsmith.util.files import write_text
from channelsmith.util.progress import log


class SharedPackages:
    """The packages of one job's attempts to build."""

    def __init__(self, job: Job) -> None:
        self._job = job
        # The names of the packages that this job is known to write into.
        self._note = cache_dir("build", "writes") / hashlib.sha256(job.slot.encode()).hexdigest()[:16]
        self._copied = set(self._note.read_text(errors="replace").split()) if self._note.exists() else set()
        self._shared: list[Unpacked] = []
        self._own: list[Unpacked] = []

    def unpack(self, packages: Sequence[tuple[Record, Path]], scratch: Path) -> list[Unpacked]:
        """The job's own copies go into `scratch`."""
        self._shared = PackageStore().unpacked(
            [each for each in packages if each[0].name not in self._copied]
        )
        self._own = PackageStore(scratch).unpacked(
            [each for each in packages if each[0].name in self._copied]
        )
        return [*self._shared, *self._own]

    @property
    def seals(self) -> dict[str, str]:
        """Of the store's packages, by sha256."""
        return {each.record.sha256: each.seal for each in self._shared}

    def were_left_alone(self) -> bool:
        """If not, the attempt proves nothing, as another build may have been the one that wrote."""
        if changed := [each for each in self._shared if not each.is_intact]:
            names = sorted({each.record.name for each in changed})
            log.warning(
                "files of %s changed while %s was built, so it is built again with its own copy of them",
                *(", ".join(names), self._job),
            )
            self._copied.update(names)
            PackageStore().unpacked([(each.record, each.archive) for each in changed])
            return False
        if written := [each.record.name for each in self._own if not each.is_intact]:
            write_text(self._note, "\n".join(written))
        elif self._own:
            self._note.unlink(missing_ok=True)
        return True
