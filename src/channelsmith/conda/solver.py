"""Solves environments with py-rattler. We download indexes and packages, so the user's settings apply."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import rattler
from rattler.exceptions import SolverError

from channelsmith.conda.awaiting import wait_for
from channelsmith.conda.channel_files import ChannelFiles, open_index
from channelsmith.conda.download import is_held
from channelsmith.conda.rattler_compat import rattler_build_string
from channelsmith.conda.record import Record as Record
from channelsmith.conda.settings import CondaSettings
from channelsmith.conda.specs import parse_spec
from channelsmith.util.cache import cache_dir
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import sha256_of, write_json
from channelsmith.util.space import require_space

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
        self.settings = settings or CondaSettings.of_user()
        self.offline = offline
        self._files = ChannelFiles(self.settings, 1 if fresh else INDEX_MAX_AGE_SECONDS, offline=offline)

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
        indexes = self._indexes(channels, platform)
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
        names = {_solver_name(channel): channel for channel in channels}
        records = self._with_sha256([_from_rattler(item, names) for item in solved])
        return sorted(records, key=lambda record: record.name)

    def offers(self, spec: str, channels: Sequence[str], platform: str) -> bool:
        """Whether any package matches `spec`, whatever it depends on."""
        wanted = parse_spec(spec)
        return any(
            index.load_matching_records([wanted])
            for channel in channels
            for index in self._indexes([channel], platform)
        )

    def matching(self, spec: str, channels: Sequence[str], platform: str) -> list[Record]:
        """Every package that matches `spec`, whatever it depends on."""
        return self.matching_any([spec], channels, platform)

    def matching_any(self, specs: Sequence[str], channels: Sequence[str], platform: str) -> list[Record]:
        """The same for several specs, with each index opened only once."""
        wanted = [parse_spec(spec) for spec in specs]
        names = {_solver_name(channel): channel for channel in channels}
        indexes = self._indexes(channels, platform)
        return [
            _from_rattler(item, names) for index in indexes for item in index.load_matching_records(wanted)
        ]

    def fetch(self, records: Sequence[Record]) -> list[Path]:
        """Downloads each record's file into the cache, checks its checksum, and returns the paths."""
        new = [each for each in records if not is_held(each.index.get("sha256") or "", each.file)]
        size = 0 if self.offline else sum(each.index.get("size") or 0 for each in new)
        require_space(cache_dir("downloads"), size, f"downloading {len(new)} packages")
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(self._files.package, records))

    def _indexes(self, channels: Sequence[str], platform: str) -> list[rattler.SparseRepoData]:
        """The indexes in order of priority. That order holds within a multichannel too."""
        return [
            open_index(path, _solver_channel(channel, position), subdir, address)
            for channel in channels
            for position, address in enumerate(self.settings.addresses(channel, offline=self.offline))
            for subdir in (platform, "noarch")
            if (path := self._files.index(address, subdir))
        ]

    def _with_sha256(self, records: list[Record]) -> list[Record]:
        """An old index may give only an md5, or no checksum. Then the file itself has to tell."""
        lacking = [each for each in records if not each.index.get("sha256") and self._files.exists(each)]
        for record, path in zip(lacking, self.fetch(lacking), strict=True):
            record.index["sha256"] = sha256_of(path)
        return records


def _solver_name(channel: str) -> str:
    return hashlib.sha256(channel.encode()).hexdigest()[:12]


def _solver_channel(channel: str, position: int = 0) -> rattler.Channel:
    # The solver only needs to tell channels apart; a made-up address keeps credentials out of its messages.
    return rattler.Channel(f"file:///{_solver_name(channel)}" + (f"-{position}" if position else ""))


def _from_rattler(item: rattler.RepoDataRecord, channel_names: Mapping[str, str]) -> Record:
    index = json.loads(item.to_json())
    for key in ("url", "channel", "fn"):
        index.pop(key, None)
    base = str(item.channel).rstrip("/")
    # An index may keep its files at another address (CEP 15), which then does not tell the subdir.
    folder = re.fullmatch(rf"{re.escape(base)}/(noarch|\w+-\w+)/[^/]+", item.url)
    subdir = folder[1] if folder else item.subdir
    return Record(channel_names[base.rpartition("/")[2].partition("-")[0]], subdir, item.file_name, index)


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
        sha256=bytes.fromhex(index["sha256"]) if index.get("sha256") else None,
        md5=bytes.fromhex(index["md5"]) if index.get("md5") else None,
        size=index.get("size"),
        python_site_packages_path=index.get("python_site_packages_path"),
    )
    base = _solver_channel(record.channel).base_url
    return rattler.RepoDataRecord(package, record.file, url or f"{base}{record.subdir}/{record.file}", base)
