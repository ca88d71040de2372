"""Copies a package member by member, with its metadata rewritten for another platform."""

import tarfile
from pathlib import Path
from typing import IO

from channelsmith.conda import archive
from channelsmith.conda.platforms import Platform
from channelsmith.package.convert.portability import require_portable
from channelsmith.package.convert.rewriting import rewrite
from channelsmith.package.convert.rules import rules
from channelsmith.package.metadata import read_metadata
from channelsmith.util.errors import InputError

MAX_REWRITTEN_BYTES = 4 * 2**20


def convert_package(package: Path, platform: Platform, output: Path) -> Path:
    """Write `output/<subdir>/<same file name>`. The same input gives the same bytes.

    Raises NotPortableError, with nothing written, if the package would not work on `platform`.
    """
    metadata = read_metadata(package)
    target = output / platform.subdir / package.name
    if target.exists() and target.resolve() == package.resolve():
        raise InputError(f"converting {package} into {output} would overwrite it", "Choose another folder.")
    require_portable(metadata, platform)
    with archive.writing(target) as writer, archive.reading(package):
        for member, content in archive.members(package):
            if content and member.name in rules().fields:
                writer.add_bytes(member.name, _rewritten(package, member, content, platform), member.mode)
            elif member.name not in rules().dropped:
                writer.add(member, content)
    return target


def _rewritten(package: Path, member: tarfile.TarInfo, content: IO[bytes], platform: Platform) -> bytes:
    if member.size > MAX_REWRITTEN_BYTES:
        raise InputError(f"{package}: {member.name} is over the limit of {MAX_REWRITTEN_BYTES // 2**20} MiB")
    try:
        return rewrite(member.name, content.read(), platform)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{package}: {member.name} cannot be read: {error}") from error
