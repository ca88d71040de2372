"""Reads a finished installer back, and refuses it if it leaks a secret or a build path."""

import bz2
import gzip
import hashlib
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, cast

from channelsmith.airgap.environments import public_channel
from channelsmith.airgap.installer.leaks import BUILD_PATH, SECRET, Leak, Scanner
from channelsmith.airgap.installer.packages import Package
from channelsmith.airgap.installer.shell_file import read_layout
from channelsmith.conda import archive
from channelsmith.package.audit.problems import first_few
from channelsmith.util.errors import ChannelsmithError

_SIZE_OF_LAST_PART = re.compile(rb"^boundary3=\$\(\( boundary2 \+ (\d+) \)\)$", re.M)


def inspect(installer: Path, packages: Sequence[Package], scanner: Scanner) -> None:
    layout = read_layout(installer)
    with installer.open("rb") as stream:
        leaks = scanner.in_stream("script", io.BytesIO(stream.read(layout.script_bytes)))
        leaks |= scanner.in_members("site files", _gzip_members(io.BytesIO(stream.read(layout.site_bytes))))
        stream.seek(-layout.payload_bytes, io.SEEK_END)
        if layout.constructor_script_bytes:
            leaks |= _scan_constructor_payload(stream, layout.constructor_script_bytes, packages, scanner)
        else:
            leaks |= scanner.in_members("payload", _gzip_members(stream))
    if leaks:
        lines = [
            f"  {kind} in {first_few(places)}"
            for kind in (SECRET, BUILD_PATH)
            if (places := sorted(leak.place for leak in leaks if leak.kind == kind))
        ]
        raise ChannelsmithError(
            "\n".join(["the installer would leak this machine's secrets or paths:", *lines]),
            "No installer was written. Rebuild the package without it, and revoke any token that it holds.",
        )


def _gzip_members(stream: IO[bytes]) -> Iterator[archive.Member]:
    return archive.tar_members(cast(IO[bytes], gzip.GzipFile(fileobj=stream)))


def _scan_constructor_payload(
    stream: IO[bytes], script_bytes: int, packages: Sequence[Package], scanner: Scanner
) -> set[Leak]:
    script = stream.read(script_bytes)
    if not (size := _SIZE_OF_LAST_PART.search(script)):
        raise ChannelsmithError("this constructor lays its installers out in a way that cannot be checked")
    leaks = scanner.in_stream("constructor's script", io.BytesIO(script))
    stream.seek(-int(size[1]), io.SEEK_END)
    packed = {}
    for member, content in archive.tar_members(stream):
        if content and member.name.startswith("pkgs/"):
            packed[member.name.removeprefix("pkgs/")] = hashlib.file_digest(content, "sha256").hexdigest()  # type: ignore[call-overload]
        elif content and member.name.endswith(".tar.bz2"):
            leaks |= scanner.in_members(
                member.name, archive.tar_members(cast(IO[bytes], bz2.BZ2File(content)))
            )
        elif content:
            leaks |= scanner.in_stream(member.name, content)
    if wrong := packed.items() ^ {package.record.file: package.record.sha256 for package in packages}.items():
        raise ChannelsmithError(f"constructor did not pack what was solved: {first_few(dict(wrong))}")
    # Being the same bytes, the packages can be read from their files. conda-forge's are public.
    for package in packages:
        if public_channel(package.record.channel) != "conda-forge":
            with archive.reading(package.file):
                leaks |= scanner.in_members(package.record.file, archive.members(package.file))
    return leaks
