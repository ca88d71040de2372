"""Copies a package member by member, with its metadata rewritten for another platform."""

import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from channelsmith.conda import archive
from channelsmith.conda.platforms import Platform, known_platforms, platform_named
from channelsmith.package.convert.portability import own_subdir, require_portable
from channelsmith.package.convert.rewriting import rewrite
from channelsmith.package.convert.rules import rules
from channelsmith.package.metadata import read_metadata
from channelsmith.util.errors import InputError

ALL_PLATFORMS = "all"
MAX_REWRITTEN_BYTES = 4 * 2**20


def convert_package(package: Path, platform: Platform, output: Path) -> Path:
    """Write `output/<subdir>/<same file name>`. The same input gives the same bytes.

    Raises NotPortableError, with nothing written, if the package would not work on `platform`.
    """
    return convert_to_each(package, [platform], output)[platform]


def convert_to_each(package: Path, platforms: Iterable[Platform], output: Path) -> dict[Platform, Path]:
    """Convert a package to several platforms. If it would not work on one of them, nothing is written."""
    metadata = read_metadata(package)
    targets = {platform: output / platform.subdir / package.name for platform in platforms}
    for platform, target in targets.items():
        if target.exists() and target.resolve() == package.resolve():
            raise InputError(
                f"converting {package} into {output} would overwrite it", "Choose another folder."
            )
        require_portable(metadata, platform)
    for platform, target in targets.items():
        _write(package, platform, target)
    return targets


def platforms_named(names: Iterable[str], package: Path) -> list[Platform]:
    """The platforms with these names. "all" stands for every known platform but the package's own."""
    platforms = []
    for name in names:
        if name.strip().lower() == ALL_PLATFORMS:
            own = own_subdir(read_metadata(package))
            platforms += [each for each in known_platforms().values() if each.subdir != own]
        else:
            platforms.append(platform_named(name))
    return platforms


def _write(package: Path, platform: Platform, target: Path) -> None:
    with archive.writing(target) as writer, archive.reading(package):
        for member, content in archive.members(package):
            if content and member.name in rules().fields:
                writer.add_bytes(member.name, _rewritten(package, member, content, platform), member.mode)
            elif member.name not in rules().dropped:
                writer.add(member, content)


def _rewritten(package: Path, member: tarfile.TarInfo, content: IO[bytes], platform: Platform) -> bytes:
    if member.size > MAX_REWRITTEN_BYTES:
        raise InputError(f"{package}: {member.name} is over the limit of {MAX_REWRITTEN_BYTES // 2**20} MiB")
    try:
        return rewrite(member.name, content.read(), platform)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{package}: {member.name} cannot be read: {error}") from error
