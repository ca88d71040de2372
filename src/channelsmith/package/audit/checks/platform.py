"""Checks that binaries are built for the package's platform and Python."""

import re
from collections.abc import Iterator

from channelsmith.conda.platforms import known_platforms
from channelsmith.package.audit.binaries import Binary
from channelsmith.package.audit.contents import Contents
from channelsmith.package.audit.policy import policy
from channelsmith.package.audit.problems import Problem
from channelsmith.util.patterns import matches_any
from channelsmith.util.versions import format_version

_EXTENSION_TAG = re.compile(r"\.cpython-(\d)(\d+)[a-z]*-([^/.]+)\.so$")


def native_binaries(contents: Contents) -> list[Binary]:
    """The ELF files that are meant to be loaded on the package's own platform."""
    platform = known_platforms().get(contents.metadata.subdir)
    return [
        binary
        for binary in contents.binaries
        if platform and binary.kind == "ELF" and platform.elf_machine in binary.machines
    ]


def check_platform(contents: Contents) -> Iterator[Problem]:
    for binary in contents.binaries:
        if binary.damage:
            yield Problem("damaged-binary", f"{binary.path} ({binary.damage})")
    subdir, arch = contents.metadata.subdir, contents.metadata.index.get("arch")
    platform = known_platforms().get(subdir)
    if not platform and subdir != "noarch":
        if contents.binaries:
            yield Problem("platform-not-checked", subdir or "index.json has no subdir")
        return
    if platform and arch not in (None, platform.arch):
        yield Problem("arch-mismatch", f"arch is {arch} and subdir is {platform.subdir}")
    allowed = [*policy().device_machines, *_toolchain_targets(contents)]
    if platform:
        allowed.append(platform.elf_machine)
    for binary in contents.binaries:
        # Python's packaging tools carry Windows launchers on every platform.
        if binary.kind in ("Mach-O", "PE", "COFF") and not binary.path.endswith(".exe"):
            yield Problem("other-system-binary", f"{binary.path} is {binary.kind}")
        for machine, where in binary.machines.items():
            if not matches_any(machine, allowed):
                yield Problem("wrong-machine", f"{where} is {machine}, in a {subdir} package")


def _toolchain_targets(contents: Contents) -> list[str]:
    """The extra machines allowed in a compiler or sysroot, whose name has its target: sysroot_linux-64."""
    name = contents.metadata.name
    return [known.elf_machine for known in known_platforms().values() if name.endswith(f"_{known.subdir}")]


def check_extension_tags(contents: Contents) -> Iterator[Problem]:
    pythons = [spec for spec in contents.depends if spec.name in ("python", "python_abi")]
    pinned = [spec.floor[:2] for spec in pythons if _is_one_minor_version(spec.version)]
    for binary in native_binaries(contents):
        if tag := _EXTENSION_TAG.search(binary.path):
            triplet = known_platforms()[contents.metadata.subdir].triplet
            if tag[3] != triplet:
                yield Problem("wrong-extension-tag", f"{binary.path} should end in {triplet}.so")
            elif pinned and (int(tag[1]), int(tag[2])) != pinned[0]:
                yield Problem(
                    "wrong-extension-tag", f"{binary.path} is not for Python {format_version(pinned[0])}"
                )


def _is_one_minor_version(constraint: str) -> bool:
    if bounds := re.fullmatch(r">=(\d)\.(\d{1,3})[^,|]*,<\1\.(\d{1,3})(?:\.0)?(?:a0|\.a0)?", constraint):
        return int(bounds[3]) == int(bounds[2]) + 1
    return bool(re.fullmatch(r"(?:==)?\d\.\d+(?:\.[\d*]+)*", constraint))
