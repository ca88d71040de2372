"""The folder in which one build runs.

Its path is the same from build to build, since environments and ccache's objects hold that path. Builds that
run at once each take another.
"""

import itertools
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from channelsmith.conda.record import Record
from channelsmith.conda.solver import write_index
from channelsmith.package.metadata import read_metadata
from channelsmith.util.cache import cache_dir
from channelsmith.util.errors import InputError
from channelsmith.util.files import link_or_copy


@dataclass(frozen=True)
class Workspace:
    # The environments of earlier builds, as they were before those began.
    environments: Path
    # Emptied before each build.
    folder: Path
    channel: Path

    def fill_channel(self, subdirs: Sequence[str], packages: Sequence[tuple[Record, Path]]) -> None:
        """A channel of just these files, so that the engine can choose nothing else."""
        for record, path in packages:
            link_or_copy(path, self.channel / record.subdir / record.file)
        write_index(self.channel, subdirs, [record for record, _ in packages])


def own_record(package: Path, sha256: str) -> Record:
    index = read_metadata(package).index | {"sha256": sha256, "size": package.stat().st_size}
    return Record("", str(index["subdir"]), package.name, index)


@contextmanager
def workspace(*, apart: bool = False) -> Iterator[Workspace]:
    """A free build folder. With `apart`, its path differs in name, length and depth from the usual."""
    root = cache_dir("build")
    if " " in str(root):
        raise InputError(
            f"conda-build cannot work in a path with a space: {root}",
            "Set CHANNELSMITH_CACHE to another folder.",
        )
    for number in itertools.count():
        lock = FileLock(root / f"{number}.lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            continue
        folder = root / str(number) / "job"
        try:
            shutil.rmtree(folder, ignore_errors=True)
            work = folder / "built-again" if apart else folder
            work.mkdir(parents=True)
            yield Workspace(folder.with_name("environments"), work, folder / "locked")
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            lock.release()
        return
