"""Which parts of the Debian toolchain a job needs, and their lock files."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from channelsmith.conda.platforms import Platform, host_platform
from channelsmith.plan.build_logic import Command
from channelsmith.plan.jobs import Job
from channelsmith.plan.recipe import Recipe
from channelsmith.project import Project
from channelsmith.util.errors import InputError
from channelsmith.util.files import read_versioned_json, write_text
from channelsmith.util.yamlio import Document

FORMAT = 1
EMULATION = ("libc", "emulator")


@cache
def debian_settings() -> dict[str, Any]:
    return dict(Document.read(Path(__file__).with_name("debian.yaml")).data)


@dataclass(frozen=True)
class Part:
    """A group of Debian packages that is locked and unpacked together, such as the compiler."""

    name: str
    platform: str
    # Package names by Debian architecture.
    packages: dict[str, list[str]]
    closure: bool
    without: list[str]
    keep: list[str]

    @property
    def fingerprint(self) -> str:
        asked = [debian_settings()["suite"], self.packages, self.closure, self.without]
        return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class DebianPackage:
    name: str
    version: str
    arch: str
    file: str
    sha256: str


def part_named(name: str, platform: Platform, gcc: str = "") -> Part:
    table = debian_settings()["parts"][name]

    def listed(key: str) -> list[str]:
        return [
            text.format(triplet=platform.triplet, arch=platform.arch, gcc=gcc) for text in table.get(key, ())
        ]

    by_arch = {host_platform().debian_arch: listed("host"), platform.debian_arch: listed("target")}
    packages = {arch: names for arch, names in by_arch.items() if names}
    return Part(name, platform.subdir, packages, "closure" in table, listed("without"), listed("keep"))


def _runs_targets_python(recipe: Recipe) -> bool:
    """A recipe that names cross-python has its own way to do without."""
    has_own_way = any(spec.startswith("cross-python_") for spec in recipe.requirements("build"))
    by_command = recipe.is_extension or Command.BUILD_WHEEL in recipe.logic.calls
    return by_command or (recipe.compiles_for_python and not has_own_way)


def parts_of(job: Job) -> list[Part]:
    if not job.is_cross or job.converted_from:
        return []
    stack, recipes = job.recipe.stack, [stage.recipe for stage in job.stages]
    is_emulated = any(map(_runs_targets_python, recipes)) or (stack.is_debian and job.compiles)
    names = [
        *(["python"] if any(recipe.logic.uses(Command.REPACK_DEBIAN) for recipe in recipes) else []),
        *(["compiler"] if stack.is_debian and job.compiles else []),
        *(["cuda"] if stack.is_debian and job.compiles_cuda else []),
        *(EMULATION if is_emulated else []),
    ]
    return [part_named(name, job.platform, stack.gcc_major) for name in names]


class DebianLocks:
    """Reads and writes channel/locks/<stack>/debian/<part>-<platform>.json."""

    def __init__(self, project: Project, stack: str) -> None:
        self._folder = project.locks / stack / "debian"

    def _path(self, part: Part) -> Path:
        return self._folder / f"{part.name}-{part.platform}.json"

    def load_if_current(self, part: Part) -> list[DebianPackage] | None:
        if not (path := self._path(part)).exists():
            return None
        data = read_versioned_json(path, FORMAT)
        try:
            packages = [DebianPackage(**entry) for entry in data["packages"]]
            return packages if data["requirements"] == part.fingerprint else None
        except (KeyError, TypeError) as error:
            raise InputError(
                f"{path} is damaged: {error!r}", "Restore it, or delete it to lock anew."
            ) from error

    def write(self, part: Part, packages: list[DebianPackage]) -> None:
        lines = ",\n".join(f"  {json.dumps(asdict(package))}" for package in packages)
        head = f' "format": {FORMAT},\n "requirements": "{part.fingerprint}",'
        write_text(self._path(part), f'{{\n{head}\n "packages": [\n{lines}\n ]\n}}\n')
