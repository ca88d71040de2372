"""Packages with members that make_package would not write, and the least ELF file that there can be."""

import io
import struct
import tarfile

from channelsmith.conda import archive


def member(name, kind=tarfile.REGTYPE, target="", data=b"", mode=0o644):
    info = tarfile.TarInfo(name)
    info.type, info.linkname, info.size, info.mode = kind, target, len(data), mode
    return info, data if kind == tarfile.REGTYPE else None


def members_of(package):
    return {info.name: (info, content and content.read()) for info, content in archive.members(package)}


def files_of(package):
    return {name: data for name, (_, data) in members_of(package).items()}


def edit(package, *added, without=()):
    """Rewrites a package with some members taken out and others put at its end."""
    kept = [item for name, item in members_of(package).items() if name not in without]
    with archive.writing(package) as writer:
        for info, data in (*kept, *added):
            writer.add(info, None if data is None else io.BytesIO(data))
    return package


def replace(package, name, data):
    return edit(package, member(name, data=data), without=[name])


def elf_header(machine=62, order="<"):
    identity = b"\x7fELF\x02" + (b"\x01" if order == "<" else b"\x02") + b"\x01" + bytes(9)
    return identity + struct.pack(f"{order}HHIQQQIHHHHHH", 3, machine, 1, 0, 0, 0, 0, 64, 56, 0, 64, 0, 0)
