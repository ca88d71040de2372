"""The store of unpacked packages, from which every build and test environment links its files."""

import importlib.util
import json
import os
import shutil
import struct
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import rattler
from filelock import FileLock
from rattler.package_streaming import extract

from channelsmith.conda import archive
from channelsmith.conda.awaiting import wait_for
from channelsmith.conda.download import cached_path
from channelsmith.conda.record import Record
from channelsmith.conda.solver import to_rattler
from channelsmith.conda.store_entry import FILES, RECORD, STAMP, intact_seal, seal, show_to_conda
from channelsmith.util.cache import cache_dir
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import link_or_copy, replacing
from channelsmith.util.space import require_space

# CUDA's libraries unpack to twice their size, and most other packages to three or four times.
_UNPACKED_PER_BYTE = 2


@dataclass(frozen=True)
class Unpacked:
    """A package in a store, as it was when it was handed out."""

    record: Record
    archive: Path
    entry: Path
    seal: str

    @property
    def files(self) -> Path:
        return self.entry / FILES

    @property
    def is_intact(self) -> bool:
        """False too if it was damaged in between, and another process has unpacked it again."""
        return intact_seal(self.entry) == self.seal


class PackageStore:
    """Holds each package under its sha256. Any number of processes may use it at once."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or cache_dir("store")

    def holds(self, record: Record) -> bool:
        return (self.folder / record.sha256 / STAMP).exists()

    def unpacked(self, packages: Sequence[tuple[Record, Path]]) -> list[Unpacked]:
        """Unpacks those that are missing, or that something has written to."""
        new = [file for record, file in packages if not self.holds(record)]
        needed = _UNPACKED_PER_BYTE * sum(file.stat().st_size for file in new)
        require_space(self.folder, needed, f"unpacking {len(new)} packages")
        with ThreadPoolExecutor(4 if new else 1) as pool:
            return list(pool.map(lambda each: self._unpacked(*each), packages))

    def _unpacked(self, record: Record, file: Path) -> Unpacked:
        stamp = self._entered(record.sha256, lambda target: _extract(file, target))
        return Unpacked(record, file, self.folder / record.sha256, stamp)

    def _entered(self, sha256: str, fill: Callable[[Path], object]) -> str:
        entry = self.folder / sha256
        if stamp := intact_seal(entry):
            return stamp
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / f".{sha256[:2]}.lock"):
            if not intact_seal(entry):
                # A kill at any point leaves either no entry or a whole one.
                unfinished = entry.with_suffix(".unfinished")
                _remove(unfinished)
                if entry.exists():
                    _remove(entry.rename(unfinished))
                unfinished.mkdir()
                try:
                    fill(unfinished / FILES)
                    seal(unfinished)
                    unfinished.rename(entry)
                finally:
                    _remove(unfinished)
            return (entry / STAMP).read_text()

    def take_from_conda(self, pkgs_dir: Path, our_server: str) -> None:
        """Moves in the packages that conda itself has unpacked, and keeps those of others as downloads."""
        for path in pkgs_dir.glob(f"*/{RECORD}"):
            record, folder = json.loads(path.read_bytes()), path.parents[1]
            if record.get("sha256") and (pkgs_dir / record["fn"]).exists():
                # It names the address, which may hold a token.
                path.unlink()
                self._entered(record["sha256"], folder.rename)
                if not record["url"].startswith(our_server):
                    with replacing(cached_path(record["sha256"], record["fn"])) as scratch:
                        link_or_copy(pkgs_dir / record["fn"], scratch)
                (pkgs_dir / record["fn"]).unlink()


def _remove(folder: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)


def _extract(file: Path, target: Path) -> None:
    try:
        extract(file, target)
    # py-rattler has no class for these errors.
    except Exception as error:
        raise ChannelsmithError(
            f"cannot unpack {file} into {target.parents[1]}: {error}",
            "Either the disk is full, or the file is damaged and has to be deleted.",
        ) from error
    _keep_bytecode_valid(target)


def _keep_bytecode_valid(folder: Path) -> None:
    """rattler reads a file's time rounded to the second, where Python cuts it off.

    Half of all .pyc files would count as stale, and `import torch` would take twice as long.
    """
    for compiled in folder.rglob("__pycache__/*.pyc"):
        with suppress(OSError, ValueError, struct.error):
            source = importlib.util.source_from_cache(str(compiled))
            with compiled.open("rb") as file:
                _, flags, seconds, size = struct.unpack("<4I", file.read(16))
            status = os.lstat(source)
            if (flags, seconds + 1, size) == (0, int(status.st_mtime), status.st_size):
                os.utime(source, (seconds, seconds), follow_symlinks=False)


def fill_conda_cache(pkgs_dir: Path, channel: Path, packages: Iterable[Unpacked]) -> None:
    """Makes a package cache in which conda finds these packages of `channel` unpacked."""
    for each in packages:
        record, folder = each.record, pkgs_dir / archive.stem_of(each.archive)
        place = f"{channel.as_uri()}/{record.subdir}"
        origin = {
            "channel": place,
            "url": f"{place}/{record.file}",
            "subdir": record.subdir,
            "fn": record.file,
        }
        # In a cross-build two platforms may have a file of one name. conda unpacks the second itself.
        if not folder.exists():
            show_to_conda(each.entry, folder, record.index | origin)


def fill_rattler_cache(folder: Path, packages: Iterable[Unpacked]) -> None:
    """The same for the tools that are built on rattler."""
    folder.mkdir(parents=True, exist_ok=True)
    for each in packages:
        shown = folder / "-".join(str(each.record.index[key]) for key in ("name", "version", "build"))
        if not shown.exists():
            shown.symlink_to(each.files)
            # A revision and the hash, by which rattler tells it from another platform's file of that name.
            Path(f"{shown}.lock").write_bytes((1).to_bytes(8, "big") + bytes.fromhex(each.record.sha256))


def link_environment(packages: Sequence[Unpacked], prefix: Path) -> None:
    """Installs packages that have been solved already. It makes a small folder beside `prefix`."""
    fill_rattler_cache(cache := prefix.with_name(f"{prefix.name}-packages"), packages)
    records = [to_rattler(each.record, each.archive.as_uri()) for each in packages]
    wait_for(
        rattler.install(records, prefix, cache_dir=cache, execute_link_scripts=True, show_progress=False)
    )
