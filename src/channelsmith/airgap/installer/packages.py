"""The packages in an installer, and what they require of the target machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import rattler

from channelsmith.airgap.environments import public_channel
from channelsmith.conda.record import Record
from channelsmith.conda.specs import accepts_version, spec_name, versions_named
from channelsmith.package.audit.checks.link_scripts import check_link_scripts
from channelsmith.package.audit.problems import first_few
from channelsmith.package.metadata import PathEntry, read_metadata
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.findings.catalogue import rules
from channelsmith.util.versions import parse_version

BLOCK_BYTES = 4096


@dataclass(frozen=True)
class Package:
    record: Record
    file: Path
    # info/paths.json, by path.
    paths: dict[str, PathEntry]

    @property
    def channel_url(self) -> str:
        """The channel URL that the installed environment records. Only conda-forge's is a real address."""
        name = public_channel(self.record.channel)
        if name == "conda-forge":
            return rattler.Channel(name).base_url.rstrip("/")
        return f"https://channel.invalid/{name}"

    @property
    def url(self) -> str:
        return f"{self.channel_url}/{self.record.subdir}/{self.record.file}"

    @property
    def conda_record(self) -> dict[str, Any]:
        origin = {"fn": self.record.file, "url": self.url, "channel": self.channel_url}
        return self.record.index | origin | {"subdir": self.record.subdir}

    @property
    def unpacked_bytes(self) -> int:
        return sum((entry.get("size_in_bytes") or 0) + BLOCK_BYTES for entry in self.paths.values())

    def link_script(self, action: str) -> str | None:
        path = f"bin/.{self.record.name}-{action}.sh"
        return path if path in self.paths else None


def read_package(record: Record, file: Path) -> Package:
    if (paths := read_metadata(file).paths) is None:
        raise ChannelsmithError(
            f"{record.file} has no info/paths.json, so what it installs cannot be checked",
            "Use a build of it that conda-build 2.1 or later made.",
        )
    return Package(record, file, paths)


def refuse_downloads(packages: Sequence[Package]) -> None:
    """Refuses packages whose link scripts download, since the site has no network."""
    found = []
    for package in packages:
        if problems := list(check_link_scripts(package.file, package.paths)):
            found.append(f"  {package.record.file}: {first_few(problem.detail for problem in problems)}")
    if found:
        raise ChannelsmithError(
            "\n".join(["a link script downloads, so the install would fail without a network:", *found]),
            rules("audit")["link-script-downloads"].fix,
        )


def prefix_limit(packages: Sequence[Package]) -> tuple[int, str] | None:
    """The longest prefix, in bytes, that fits every binary placeholder, and the package that limits it."""
    return min(
        (
            (len(entry["prefix_placeholder"].encode()), package.record.name)
            for package in packages
            for entry in package.paths.values()
            if entry.get("file_mode") == "binary" and entry.get("prefix_placeholder")
        ),
        default=None,
    )


def min_version(records: Sequence[Record], virtual: str, declared: str | None) -> str | None:
    """The oldest `__glibc` or `__cuda` that all the records accept; None if none of them needs it."""
    specs = [
        spec
        for record in records
        for spec in record.index.get("depends", ())
        if spec.startswith(virtual) and spec_name(spec) == virtual
    ]
    if not specs:
        return None
    candidates = sorted(["0", *versions_named(specs), declared or "0"], key=parse_version)
    fitting = (version for version in candidates if all(accepts_version(spec, version) for spec in specs))
    return next(fitting, declared)
