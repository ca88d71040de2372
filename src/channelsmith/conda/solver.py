"""Solves environments with py-rattler. We download indexes and packages, so the user's settings apply."""

import hashlib
import json
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import rattler
import zstandard
from rattler.exceptions import SolverError

from channelsmith.conda.awaiting import wait_for
from channelsmith.conda.download import UnreachableError, download, fetch_pinned, local_path, not_held
from channelsmith.conda.rattler_compat import rattler_build_string
from channelsmith.conda.record import Record as Record
from channelsmith.conda.settings import CondaSettings
from channelsmith.conda.specs import parse_spec
from channelsmith.util.cache import cache_dir
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import replacing, write_json

INDEX_MAX_AGE_SECONDS = 3600


class UnsolvableError(ChannelsmithError):
    """No set of packages meets the request."""


def write_index(folder: Path, subdirs: Iterable[str], records: Iterable[Record]) -> None:
    """Writes a minimal channel index of `records` for the solver. The package files need not be there."""
    indexes: dict[str, dict[str, Any]] = {
        subdir: {"info": {"subdir": subdir}, "packages": {}, "packages.conda": {}}
        for subdir in ("noarch", *subdirs)
    }
    for record in records:
        section = "packages.conda" if record.file.endswith(".conda") else "packages"
        indexes[record.subdir][section][record.file] = record.index
    for subdir, index in indexes.items():
        write_json(folder / subdir / "repodata.json", index)


class Solver:
    """Solves with strict channel priority against channels given by name, folder or address."""

    def __init__(
        self, settings: CondaSettings | None = None, *, offline: bool = False, fresh: bool = False
    ) -> None:
        """With `fresh`, indexes that were cached before now are fetched again."""
        self._cached_since = time.time() - (1 if fresh else INDEX_MAX_AGE_SECONDS)
        self.settings = settings or CondaSettings.of_user()
        self.offline = offline
        self._session = self.settings.session()

    def solve(
        self,
        specs: Sequence[str],
        channels: Sequence[str],
        platform: str,
        virtual: Mapping[str, str],
        prefer: Iterable[Record] = (),
    ) -> list[Record]:
        """The packages that satisfy `specs`, sorted by name.

        `virtual` maps names such as `__cuda` to versions. Records in `prefer` are kept where they fit.
        """
        indexes = [
            rattler.SparseRepoData(_solver_channel(channel), subdir, path)
            for channel in channels
            for subdir in (platform, "noarch")
            if (path := self._index(channel, subdir))
        ]
        virtual_packages = [
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), rattler_build_string("0")
            )
            for name, version in {"__unix": "0", "__linux": "4.18", **virtual}.items()
        ]
        try:
            solved = wait_for(
                rattler.solve_with_sparse_repodata(
                    [parse_spec(spec) for spec in specs],
                    indexes,
                    locked_packages=[to_rattler(record) for record in prefer],
                    virtual_packages=virtual_packages,
                )
            )
        except SolverError as error:
            raise UnsolvableError(str(error).strip()) from error
        names = {_solver_channel(channel).base_url: channel for channel in channels}
        records = [_from_rattler(item, names) for item in solved]
        return sorted(records, key=lambda record: record.name)

    def offers(self, spec: str, channels: Sequence[str], platform: str) -> bool:
        """Whether any package matches `spec`, whatever it depends on."""
        wanted = parse_spec(spec)
        return any(
            rattler.SparseRepoData(_solver_channel(channel), subdir, path).load_matching_records([wanted])
            for channel in channels
            for subdir in (platform, "noarch")
            if (path := self._index(channel, subdir))
        )

    def fetch(self, records: Sequence[Record]) -> list[Path]:
        """Downloads each record's file into the cache, checks its sha256, and returns the paths."""

        def fetch_one(record: Record) -> Path:
            url = f"{self.settings.channel_url(record.channel)}/{record.subdir}/{record.file}"
            return fetch_pinned(self._session, url, record.sha256, record.file, offline=self.offline)

        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(fetch_one, records))

    def _index(self, channel: str, subdir: str) -> Path | None:
        url = f"{self.settings.channel_url(channel)}/{subdir}/repodata.json"
        if path := local_path(url):
            if subdir == "noarch" and not path.is_file():
                raise UnreachableError(url, "no such file", absent=True)
            return path if path.is_file() else None
        path = cache_dir("indexes") / f"{hashlib.sha256(url.encode()).hexdigest()[:16]}.json"
        if path.exists() and (self.offline or path.stat().st_mtime > self._cached_since):
            return path
        if self.offline:
            raise UnreachableError(url, not_held())
        try:
            self._download_index(url, path)
        except UnreachableError as error:
            if error.absent and subdir != "noarch":
                return None
            raise
        return path

    def _download_index(self, url: str, path: Path) -> None:
        with replacing(path) as scratch, tempfile.NamedTemporaryFile(dir=path.parent) as packed:
            try:
                download(self._session, f"{url}.zst", Path(packed.name))
            except UnreachableError as error:
                if not error.absent:
                    raise
                download(self._session, url, scratch)
            else:
                with scratch.open("wb") as plain:
                    zstandard.ZstdDecompressor().copy_stream(packed, plain)


def _solver_channel(channel: str) -> rattler.Channel:
    # The solver only needs to tell channels apart; a made-up address keeps credentials out of its messages.
    return rattler.Channel(f"file:///{hashlib.sha256(channel.encode()).hexdigest()[:12]}")


def _from_rattler(item: rattler.RepoDataRecord, channel_names: Mapping[str, str]) -> Record:
    index = json.loads(item.to_json())
    for key in ("url", "channel", "fn"):
        index.pop(key, None)
    base, subdir, _ = item.url.rsplit("/", 2)
    return Record(channel_names[f"{base}/"], subdir, item.file_name, index)


def to_rattler(record: Record, url: str = "") -> rattler.RepoDataRecord:
    index = record.index
    package = rattler.PackageRecord(
        index["name"],
        index["version"],
        rattler_build_string(index["build"]),
        index["build_number"],
        record.subdir,
        noarch=index.get("noarch") or None,
        depends=index.get("depends"),
        constrains=index.get("constrains"),
        sha256=bytes.fromhex(index["sha256"]) if "sha256" in index else None,
        md5=bytes.fromhex(index["md5"]) if "md5" in index else None,
        size=index.get("size"),
        python_site_packages_path=index.get("python_site_packages_path"),
    )
    base = _solver_channel(record.channel).base_url
    return rattler.RepoDataRecord(package, record.file, url or f"{base}{record.subdir}/{record.file}", base)
