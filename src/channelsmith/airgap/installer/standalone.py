"""The conda-standalone that a constructor installer carries, to link its packages on the target."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from rattler.package_streaming import extract, extract_tar_bz2

from channelsmith.airgap.environments import Target
from channelsmith.conda import archive
from channelsmith.conda.platforms import Platform
from channelsmith.conda.record import Record
from channelsmith.conda.solver import Solver, UnsolvableError
from channelsmith.conda.tools import fetch_tool
from channelsmith.package.audit.signatures import HEAD_BYTES, elf_machine, kind_of
from channelsmith.package.metadata import read_metadata
from channelsmith.util.errors import InputError
from channelsmith.util.files import sha256_of

PACKAGE = "conda-standalone"
_FOLDER = "standalone_conda"
_PROGRAM = "conda.exe"


@dataclass(frozen=True)
class Standalone:
    """The program, ready for constructor, and its record for the SBOM."""

    program: Path
    record: Record

    @property
    def size(self) -> int:
        return sum(path.stat().st_size for path in self.program.parent.rglob("*"))


def from_conda_forge(target: Target, solver: Solver, folder: Path) -> Standalone | None:
    """conda-forge's conda-standalone, or None if it has none for the target's platform and glibc."""
    try:
        fetched = fetch_tool(PACKAGE, solver, target.platform.subdir, [target.virtual["__glibc"]])
    except UnsolvableError:
        return None
    record = fetched.package(PACKAGE)
    return Standalone(_unpack(solver.fetch([record])[0], folder), record)


def from_user(file: Path, platform: Platform, folder: Path) -> Standalone:
    """The file given with --conda-standalone: that program, its conda package, or micromamba."""
    if not file.is_file():
        raise InputError(f"--conda-standalone: {file} is not a file")
    index = {"name": PACKAGE, "version": "unknown", "build": "unknown", "build_number": 0}
    if file.name.endswith(archive.SUFFIXES):
        index, program = read_metadata(file).index, _unpack(file, folder)
    else:
        program = _copy(file, folder)
    with program.open("rb") as stream:
        head = stream.read(HEAD_BYTES)
    if (found := elf_machine(head) if kind_of(head) == "ELF" else None) != platform.elf_machine:
        raise InputError(
            f"--conda-standalone: {file} is {f'a program for {found}' if found else 'no Linux program'}, "
            f"but {platform.subdir} needs one for {platform.elf_machine}"
        )
    return Standalone(
        program, Record("local", platform.subdir, file.name, index | {"sha256": sha256_of(file)})
    )


def _copy(file: Path, folder: Path) -> Path:
    folder.mkdir(parents=True)
    shutil.copyfile(file, folder / "_conda")
    (folder / "_conda").chmod(0o755)
    # The "onedir" kind keeps its libraries beside it.
    if (libraries := file.resolve().with_name("_internal")).is_dir():
        shutil.copytree(libraries, folder / "_internal")
    return folder / "_conda"


def _unpack(package: Path, folder: Path) -> Path:
    unpacked = folder.with_name(f"{folder.name}-package")
    try:
        (extract if package.suffix == ".conda" else extract_tar_bz2)(package, unpacked)
    except OSError as error:
        raise InputError(f"cannot unpack {package}: {error}") from error
    if not (program := unpacked / _FOLDER / _PROGRAM).is_file():
        raise InputError(f"{package} is not a package of {PACKAGE}: it has no {_FOLDER}/{_PROGRAM}")
    return _copy(program, folder)
