"""Copying a package, member by member, under another platform's name."""

import json
from pathlib import Path

from channelsmith import archive
from channelsmith.errors import ChannelsmithError
from channelsmith.platforms import Platform


class NotPortableError(ChannelsmithError):
    """The package would not work on the other platform."""


def convert_package(package: Path, platform: Platform, output: Path) -> Path:
    """Write `output/<subdir>/<same file name>`. The same input gives the same bytes."""
    index = archive.read_index(package) | {"subdir": platform.subdir, "arch": platform.arch}
    target = output / platform.subdir / package.name
    with archive.reading(package):
        for member, content in archive.members(package):
            if content and content.read(8).startswith((b"\x7fELF", b"!<arch>\n")):
                raise NotPortableError(f"{package.name} holds machine code: {member.name}")
        with archive.writing(target) as writer:
            for member, content in archive.members(package):
                if member.name == "info/index.json":
                    writer.add_bytes(member.name, json.dumps(index, indent=2, sort_keys=True).encode())
                else:
                    writer.add(member, content)
    return target
