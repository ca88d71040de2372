"""Turns wheels into a conda package as a stream, for a recipe that does nothing else."""

import hashlib
import io
import subprocess
import tarfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self, cast

from packaging.utils import InvalidWheelFilename

from channelsmith.builder.engine import REPEATABLE
from channelsmith.builder.normalise import NEUTRAL_PREFIX, Entry, write_info
from channelsmith.builder.wheel_contents import File, WheelContents
from channelsmith.conda import archive
from channelsmith.conda.record import Record
from channelsmith.conda.solver import Solver
from channelsmith.conda.store import PackageStore
from channelsmith.package.metadata import read_metadata
from channelsmith.plan.build_keys import as_list
from channelsmith.plan.build_logic import Command
from channelsmith.plan.inputs import recipe_files, run_pinning
from channelsmith.plan.jobs import Job, run_requirements
from channelsmith.plan.lock.store import Lock
from channelsmith.plan.recipe import OPTIONS_FILE
from channelsmith.plan.requirements import deferred_pin, required_name
from channelsmith.plan.wheels.listing import WheelLink
from channelsmith.project import builtin
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.process import raise_if_stopping
from channelsmith.util.space import require_space
from channelsmith.util.versions import parse_version

_BUILD_KEYS = {"number", "string", "script", "track_features"}
_BUILD_KEYS |= {"binary_relocation", "detect_binary_files_with_prefix"}
_LICENCES = "wheel-licenses"
_BYTECODE = Path(__file__).with_name("bytecode.py")
_CXX_RUNTIME = ["cxx-runtime"]


def _only_installs_wheels(job: Job, meta: Mapping[str, Any], lock: Lock) -> bool:
    """Whether the recipe asks for nothing that only an engine knows how to do."""
    recipe, test = job.recipe, meta.get("test") or {}
    calls: dict[Command, list[str]] = {Command.INSTALL_WHEELS: []}
    if Command.LINK_WHEELS in recipe.logic.calls:
        calls[Command.LINK_WHEELS] = _CXX_RUNTIME
    if recipe.logic.calls != calls or recipe.is_recipe_yaml or len(job.stages) > 1 or run_pinning(job):
        return False
    lines = [line.split() for text in recipe.texts("build", "script") for line in text.splitlines()]
    locked = {record.name for record in lock.environments.get("host", ())}
    return (
        # Each is Python, one of our scripts, and at most that argument.
        [len(words) for words in lines] == [2, 3][: len(calls)]
        and all(path.is_relative_to(builtin.LOGIC) for path in recipe.logic_files.values())
        and _BUILD_KEYS.issuperset(meta["build"])
        and {"imports", "commands", "requires"}.issuperset(key for key in test if test[key])
        and recipe_files(job).keys() <= {OPTIONS_FILE}
        and as_list((meta.get("about") or {}).get("license_file")) in ([], [_LICENCES], [f"{_LICENCES}/"])
        and not (meta.get("about") or {}).keys() & {"readme", "prelink_message"}
        and "python" in recipe.host_names
        and recipe.host_names <= locked
        and set(map(required_name, recipe.requirements("build"))) <= {"python"}
        and not any(map(deferred_pin, recipe.requirements("run") + recipe.requirements("run_constrained")))
    )


@dataclass(frozen=True)
class Repack:
    """A job that needs neither an engine nor an environment."""

    job: Job
    meta: Mapping[str, Any]
    lock: Lock
    wheels: list[Path]

    @classmethod
    def of(
        cls, job: Job, meta: Mapping[str, Any], lock: Lock, sources: Sequence[Mapping[str, Any]]
    ) -> Self | None:
        """None if it takes an engine. So does a wheel that does not fit, as pip says best why."""
        if not _only_installs_wheels(job, meta, lock) or any("patches" in each for each in sources):
            return None
        wheels = [path for each in sources for path in sorted(Path(each["path"]).rglob("*.whl"))]
        repack = cls(job, meta, lock, wheels)
        try:
            links = [WheelLink.at(path.as_uri()) for path in wheels]
        except InvalidWheelFilename:
            return None
        if not links or not all(
            link.runs_on(repack._python("host").index["version"], job.platform) for link in links
        ):
            return None
        is_relocated = str(meta["build"].get("binary_relocation")).lower() != "false"
        with repack._contents() as contents:
            if is_relocated and any(file.read(4) == b"\x7fELF" for file in contents.files.values()):
                return None
        return repack

    def _python(self, environment: str) -> Record:
        return next(record for record in self.lock.environments[environment] if record.name == "python")

    @contextmanager
    def _contents(self) -> Iterator[WheelContents]:
        python = self._python("host").index
        usual = "lib/python{}.{}/site-packages".format(*parse_version(python["version"]))
        contents = WheelContents(python.get("python_site_packages_path") or usual)
        with ExitStack() as opened:
            for path in self.wheels:
                with _reading(path.name):
                    contents.add(opened.enter_context(zipfile.ZipFile(path)))
            yield contents

    def write(
        self,
        target: Path,
        scratch: Path,
        solver: Solver,
        extra_info: Mapping[str, bytes],
        extra_index: Mapping[str, Any],
    ) -> None:
        require_space(
            target.parent, sum(path.stat().st_size for path in self.wheels), f"packing {target.name}"
        )
        entries: dict[str, Entry] = {}
        with self._contents() as contents, archive.writing(target) as writer:
            with self._compiling(contents, scratch, solver):
                entries |= {name: _add(writer, name, file) for name, file in sorted(contents.files.items())}
            hashes = {name: entry["sha256"] for name, entry in entries.items()}
            for name in sorted(contents.records):
                entries[name] = _add(writer, name, File(contents.record(name, hashes)))
            for path in sorted(scratch.rglob("__pycache__/*.pyc")):
                name = str(path.relative_to(scratch))
                entries[name] = _add(writer, name, File(path.read_bytes()))
            links = contents.cxx_runtime_links() if self.job.recipe.logic.uses(Command.LINK_WHEELS) else {}
            for name in sorted(links):
                member = tarfile.TarInfo(name)
                member.type, member.linkname, member.mode = tarfile.SYMTYPE, links[name], 0o755
                writer.add(member, None)
                entries[name] = {"_path": name, "path_type": "softlink"}
            licences = contents.licences if (self.meta.get("about") or {}).get("license_file") else {}
            info = {f"info/licenses/{_LICENCES}/{name}": text for name, text in licences.items()}
            index = self._index(solver)
            write_info(
                writer,
                self.meta,
                index,
                dict(sorted(entries.items())),
                links,
                info | dict(extra_info),
                extra_index,
            )

    @contextmanager
    def _compiling(self, contents: WheelContents, folder: Path, solver: Solver) -> Iterator[None]:
        """Byte-compiles beside the block. Python needs no library for that, so it runs from the store."""
        for name, file in contents.files.items():
            if name.endswith(".py") and not file.has_prefix:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with _reading(name):
                    (folder / name).write_bytes(file.read())
        folder.mkdir(exist_ok=True)
        record = self._python("build" if self.job.is_cross else "host")
        (python,) = PackageStore().unpacked([(record, solver.fetch([record])[0])])
        command: list[str | Path] = [python.files / "bin" / "python", "-B", "-S", "-s", _BYTECODE, folder]
        # It complains of each file that is not valid Python, such as a template, and leaves that out.
        with subprocess.Popen(command, env=REPEATABLE, stderr=subprocess.DEVNULL) as process:
            try:
                yield
            except BaseException:
                process.kill()
                raise
        if process.returncode:
            raise ChannelsmithError(
                f"{record.file} ended with status {process.returncode} as it compiled modules"
            )

    def _index(self, solver: Solver) -> dict[str, Any]:
        """With the requirements that conda-build would add."""
        job, recipe = self.job, self.job.recipe
        named = [record for record in self.lock.environments["host"] if record.name in recipe.host_names]
        exports = [read_metadata(path).run_exports for path in solver.fetch(named)]

        def exported(*kinds: str) -> list[str]:
            return [spec for each in exports for kind in kinds for spec in each.get(kind, ())]

        major, minor = parse_version(self._python("host").index["version"])[:2]
        python = f"python >={major}.{minor},<{major}.{minor + 1}.0a0"
        run = [python if required_name(spec) == "python" else spec for spec in run_requirements(job)]
        return {
            "name": recipe.name,
            "version": recipe.version,
            "build": self.meta["build"]["string"],
            "build_number": self.meta["build"]["number"],
            "subdir": job.subdir,
            "platform": "linux",
            "arch": job.platform.arch,
            "depends": [*run, *exported("weak", "strong")],
            "constrains": [
                *recipe.requirements("run_constrained"),
                *exported("weak_constrains", "strong_constrains"),
            ],
        }


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except (*archive.DAMAGE, NotImplementedError, RuntimeError, UnicodeError) as error:
        raise InputError(f"a wheel is truncated or damaged, at {what}: {error}") from error


class _Hashing(io.RawIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.digest = stream, hashlib.sha256()

    def read(self, size: int = -1) -> bytes:
        raise_if_stopping()
        self.digest.update(data := self._stream.read(size))
        return data


def _add(writer: archive.PackageWriter, name: str, file: File) -> Entry:
    member = tarfile.TarInfo(name)
    member.size, member.mode = file.size, 0o755 if file.is_executable else 0o644
    with _reading(name), file.open() as stream:
        writer.add(member, cast(IO[bytes], hashing := _Hashing(stream)))
    entry = {
        "_path": name,
        "path_type": "hardlink",
        "sha256": hashing.digest.hexdigest(),
        "size_in_bytes": file.size,
    }
    return entry | ({"file_mode": "text", "prefix_placeholder": NEUTRAL_PREFIX} if file.has_prefix else {})
