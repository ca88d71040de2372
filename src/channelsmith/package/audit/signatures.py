"""Recognises machine code by a file's first bytes."""

import struct
from typing import Literal

from elftools.elf.enums import ENUM_E_MACHINE

HEAD_BYTES = 4096
FATBIN_MAGIC = b"\x50\xed\x55\xba\x01\x00\x10\x00"

Kind = Literal["ELF", "cubin", "fatbin", "ar archive", "Mach-O", "PE", "COFF", "LLVM bitcode"]

_MAGICS: dict[Kind, tuple[bytes, ...]] = {
    "fatbin": (FATBIN_MAGIC,),
    "ar archive": (b"!<arch>\n", b"!<thin>\n"),
    "Mach-O": (b"\xfe\xed\xfa\xce", b"\xfe\xed\xfa\xcf", b"\xce\xfa\xed\xfe", b"\xcf\xfa\xed\xfe"),
    "LLVM bitcode": (b"BC\xc0\xde", b"\xde\xc0\x17\x0b"),
}
_UNIVERSAL_MACH_O = (b"\xca\xfe\xba\xbe", b"\xca\xfe\xba\xbf")
# A Java class starts like a universal binary, with its version (45 and up) in place of the count of parts.
_FIRST_JAVA_VERSION = 45
_COFF_MACHINES = (b"\x64\x86", b"\x4c\x01", b"\x64\xaa")
_MACHINE_NAMES = {number: name for name, number in ENUM_E_MACHINE.items()}


def kind_of(head: bytes) -> Kind | None:
    """What sort of machine code starts with `head`, if any."""
    if head.startswith(b"\x7fELF"):
        return "cubin" if elf_machine(head).startswith("EM_CUDA") else "ELF"
    for kind, magics in _MAGICS.items():
        if head.startswith(magics):
            return kind
    if head.startswith(_UNIVERSAL_MACH_O) and 0 < int.from_bytes(head[4:8], "big") < _FIRST_JAVA_VERSION:
        return "Mach-O"
    if head.startswith(b"MZ") and head.startswith(b"PE\0\0", int.from_bytes(head[60:64], "little")):
        return "PE"
    # An object has no optional header, so its first section's name comes at once.
    if head.startswith(_COFF_MACHINES) and head[16:18] == b"\0\0" and head[20:21] == b".":
        return "COFF"
    return None


def elf_machine(head: bytes) -> str:
    """An ELF header's machine, named as in platforms.yaml. 32-bit and big-endian code get a suffix."""
    is_32_bit, is_big_endian = head[4:5] == b"\1", head[5:6] == b"\2"
    (number,) = struct.unpack_from(">H" if is_big_endian else "<H", head.ljust(20, b"\0"), 18)
    name = _MACHINE_NAMES.get(number, f"machine {number}")
    return name + " 32-bit" * is_32_bit + " big-endian" * is_big_endian
