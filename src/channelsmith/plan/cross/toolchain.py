"""Makes Debian's unpacked compilers and emulator runnable in place, and tells a build where they are."""

import platform
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from channelsmith.conda.platforms import Platform, host_platform
from channelsmith.plan.cross.apt import Apt
from channelsmith.plan.cross.parts import EMULATION, DebianLocks, Part, debian_settings, part_named, parts_of
from channelsmith.plan.cross.unpack import unpacked
from channelsmith.plan.jobs import Job
from channelsmith.project import Project
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import replacing, write_text
from channelsmith.util.versions import parse_version

_BINUTILS = ("ar", "nm", "ranlib", "strip")


def _script(path: Path, command: Sequence[str | Path], env: Mapping[str, str | Path]) -> str:
    words = [*(f"{name}={shlex.quote(str(value))}" for name, value in env.items()), "exec"]
    with replacing(path) as scratch:
        scratch.write_text(f'#!/bin/sh\n{" ".join(words)} {shlex.join(map(str, command))} "$@"\n')
        scratch.chmod(0o755)
    return str(path)


def _emulator(roots: Mapping[str, Path], target: Platform) -> str:
    qemu = roots["emulator"] / "usr" / "bin" / f"qemu-{target.arch}-static"
    command: list[str | Path] = [qemu, "-cpu", target.qemu_cpu, "-L", roots["libc"]]
    return _script(roots["emulator"] / roots["libc"].name / "emulate", command, {})


def _compilers(roots: Mapping[str, Path], target: Platform, gcc: str) -> dict[str, str]:
    needed = debian_settings()["glibc"]
    if parse_version(platform.libc_ver()[1]) < parse_version(needed):
        raise ChannelsmithError(
            f"Debian's cross compiler needs glibc {needed} or later on the machine that builds"
        )
    root, triplet, host = roots["compiler"], target.triplet, host_platform().triplet
    env = {"LD_LIBRARY_PATH": f"{root}/usr/lib/{host}:{root}/lib/{host}"}
    folder, real = root / roots["libc"].name, root / "usr" / "bin"
    sysroot = f"--sysroot={roots['libc']}"
    return {
        "CC": _script(folder / f"{triplet}-gcc", [real / f"{triplet}-gcc-{gcc}", sysroot], env),
        "CXX": _script(folder / f"{triplet}-g++", [real / f"{triplet}-g++-{gcc}", sysroot], env),
        **{
            name.upper(): _script(folder / f"{triplet}-{name}", [real / f"{triplet}-{name}"], env)
            for name in _BINUTILS
        },
        "CROSS_SYSROOT": str(roots["libc"]),
    }


def _cuda_home(root: Path, target: Platform) -> str:
    """Debian's nvcc.profile names system folders; this one, the unpacked ones and the target's libraries."""
    usr = root / "usr"
    home = usr / "lib" / "nvidia-cuda-toolkit"
    profile = {
        "NVVMIR_LIBRARY_DIR": f"= {home}/libdevice",
        "PATH": f"+= {home}/bin:{usr}/bin:",
        "LD_LIBRARY_PATH": f"+= {usr}/lib/{host_platform().triplet}:",
        "INCLUDES": f'+= "-I{usr}/include"',
        "LIBRARIES": f'=+ $(_SPACE_) "-L{usr}/lib/{target.triplet}"',
    }
    write_text(home / "bin" / "nvcc.profile", "".join(f"{name} {value}\n" for name, value in profile.items()))
    return str(home)


class CrossTools:
    """Locks, unpacks and hands out the Debian tools that a cross-build needs."""

    def __init__(self, project: Project, *, offline: bool = False) -> None:
        self._project = project
        self._offline = offline
        self._apt = Apt()

    def lock(self, job: Job, parts: Sequence[Part], *, update: bool = False) -> None:
        locks = DebianLocks(self._project, job.stack)
        for part in parts:
            if update or locks.load_if_current(part) is None:
                if self._offline:
                    raise ChannelsmithError(
                        f"Debian's {part.name} is not locked for {job}, and --offline was given"
                    )
                locks.write(part, self._apt.resolve(part))

    def _roots(self, job: Job, parts: Sequence[Part]) -> dict[str, Path]:
        self.lock(job, parts)
        locks = DebianLocks(self._project, job.stack)
        return {
            p.name: unpacked(p, locks.load_if_current(p) or [], self._apt, offline=self._offline)
            for p in parts
        }

    def emulator(self, job: Job) -> str:
        """A program that runs the target's programs, against the target's C library and nothing else."""
        return _emulator(
            self._roots(job, [part_named(name, job.platform) for name in EMULATION]), job.platform
        )

    def build_variables(self, job: Job) -> dict[str, str]:
        roots = self._roots(job, parts_of(job))
        env = {"CROSS_ARCH": job.platform.arch} if job.is_cross else {}
        if "emulator" in roots:
            env["CROSS_EMULATOR"] = _emulator(roots, job.platform)
        if "compiler" in roots:
            env |= _compilers(roots, job.platform, job.recipe.stack.gcc_major)
        if "cuda" in roots:
            env["SITE_CUDA_HOME"] = _cuda_home(roots["cuda"], job.platform)
        if "python" in roots:
            env |= {"DEBIAN_ROOT": str(roots["python"]), "DEBIAN_TRIPLET": job.platform.triplet}
        return env
