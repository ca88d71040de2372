"""channelsmith and conda for a site that has neither, nor a Python; and the tools that a build installs."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from pydantic import BaseModel

import channelsmith
from channelsmith.airgap.mirror.packing import ArchiveMember
from channelsmith.builder.rattler_build import RATTLER_BUILD
from channelsmith.channel.inspection import inspect_package
from channelsmith.conda import archive
from channelsmith.conda.mirror_layout import SETUP_FILE, TOOLS
from channelsmith.conda.platforms import host_platform
from channelsmith.conda.record import Record
from channelsmith.conda.solver import Solver, UnsolvableError
from channelsmith.conda.tools import BUILD_TOOLS
from channelsmith.plan.sources.tree import tree_files
from channelsmith.project.stock import STOCK_PARTS, stock_folder
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.progress import step
from channelsmith.util.yamlio import Document

_CHANNEL = "conda-forge"
_UNPACKER = "micromamba"


class _Settings(BaseModel):
    packages: list[str]
    conda_names: dict[str, str]
    left_out: list[str]
    glibc: list[str]


@dataclass
class Toolkit:
    records: list[Record] = field(default_factory=list)
    # channelsmith's own package, which is in no channel.
    own: list[Record] = field(default_factory=list)
    cargo: list[ArchiveMember] = field(default_factory=list)


def gather_toolkit(solver: Solver, scratch: Path, *, for_building: bool) -> Toolkit:
    settings = Document.read(Path(__file__).with_suffix(".yaml")).validated(_Settings)
    needs = _requirements(settings)
    with step("Solving channelsmith's own tools"):
        runtime, glibc = _solve(solver, [*settings.packages, *needs], settings.glibc)
        unpacker = [r for r in _solve(solver, [_UNPACKER], settings.glibc)[0] if r.name == _UNPACKER]
        records = [*runtime, *unpacker]
        for specs in (BUILD_TOOLS, RATTLER_BUILD, ["ccache"]) if for_building else ():
            records += _solve(solver, specs, settings.glibc, runtime)[0]
    package = _own_package(scratch, ["python", *needs])
    cargo = [
        ArchiveMember.of(f"{TOOLS}/{_UNPACKER}", _program(solver.fetch(unpacker)[0], scratch)),
        ArchiveMember.of(f"{TOOLS}/{package.name}", package),
    ]
    hashes = {f"{_CHANNEL}/{record.subdir}/{record.file}": record.sha256 for record in runtime}
    hashes |= {piece.path: piece.sha256 for piece in cargo}
    script = Path(__file__).with_name("setup.sh.in").read_text()
    listing = "\n".join(f"{sha256}  {path}" for path, sha256 in hashes.items())
    for name, value in (("ARCH", host_platform().arch), ("GLIBC", glibc), ("FILES", listing)):
        script = script.replace(f"@{name}@", value)
    own = Record(TOOLS, "noarch", package.name, inspect_package(package))
    return Toolkit(records, [own], [ArchiveMember.of(SETUP_FILE, script.encode()), *cargo])


def _requirements(settings: _Settings) -> list[str]:
    """This installation's own, as conda specs."""
    specs = []
    for requirement in map(Requirement, distribution("channelsmith").requires or ()):
        name = canonicalize_name(requirement.name)
        if name not in settings.left_out and (
            not requirement.marker or requirement.marker.evaluate({"extra": ""})
        ):
            specs.append(f"{settings.conda_names.get(name, name)} {requirement.specifier}".strip())
    return specs


def _solve(
    solver: Solver, specs: Sequence[str], glibcs: Sequence[str], prefer: Iterable[Record] = ()
) -> tuple[list[Record], str]:
    """For the oldest C library that will do, since a cluster's is seldom as new as the exporter's."""
    for glibc in glibcs:
        try:
            return solver.solve(specs, [_CHANNEL], host_platform().subdir, {"__glibc": glibc}, prefer), glibc
        except UnsolvableError as error:
            reason = error.message
    raise ChannelsmithError(f"{_CHANNEL} cannot supply channelsmith's tools for this platform:\n{reason}")


def _program(package: Path, scratch: Path) -> Path:
    """Unpacked here, since unpacking a conda package is what the site cannot do yet."""
    with archive.reading(package):
        for member, content in archive.members(package, ("pkg",)):
            if member.name == f"bin/{_UNPACKER}" and content:
                with (scratch / _UNPACKER).open("wb") as stream:
                    shutil.copyfileobj(content, stream)
                return scratch / _UNPACKER
    raise ChannelsmithError(f"{package} holds no bin/{_UNPACKER}")


def _own_files() -> dict[str, tuple[bytes, int]]:
    code, stock = Path(channelsmith.__file__).parent, stock_folder()
    # Not tree_files, to which a folder named "build" is a leftover.
    paths = {p.relative_to(code): p for p in code.rglob("*") if p.is_file() and "__pycache__" not in p.parts}
    for part in (stock / part for part in STOCK_PARTS):
        for path in tree_files(part) if part.is_dir() else [part]:
            paths["stock" / path.relative_to(stock)] = path
    files = {
        f"site-packages/channelsmith/{name}": (path.read_bytes(), path.stat().st_mode)
        for name, path in sorted(paths.items())
    }
    installed = distribution("channelsmith")
    metadata = (installed.read_text("METADATA") or "").encode()
    return files | {f"site-packages/channelsmith-{installed.version}.dist-info/METADATA": (metadata, 0o644)}


def _own_package(folder: Path, depends: list[str]) -> Path:
    """The running channelsmith as a noarch conda package. The same code gives the same bytes."""
    files, installed = _own_files(), distribution("channelsmith")
    paths = [
        {
            "_path": name,
            "path_type": "hardlink",
            "sha256": hashlib.sha256(data).hexdigest(),
            "size_in_bytes": len(data),
        }
        for name, (data, _) in files.items()
    ]
    build = f"pyh{hashlib.sha256(json.dumps(paths).encode()).hexdigest()[:8]}_0"
    commands = [f"{point.name} = {point.value}" for point in installed.entry_points]
    index = {"name": "channelsmith", "version": installed.version, "build": build, "build_number": 0}
    documents = {
        "index": index | {"depends": depends, "subdir": "noarch", "noarch": "python"},
        "link": {"noarch": {"type": "python", "entry_points": commands}, "package_metadata_version": 1},
        "paths": {"paths": paths, "paths_version": 1},
    }
    package = folder / f"channelsmith-{installed.version}-{build}.conda"
    with archive.writing(package) as writer:
        for name, document in documents.items():
            writer.add_bytes(f"info/{name}.json", json.dumps(document).encode())
        writer.add_bytes("info/files", "".join(f"{name}\n" for name in files).encode())
        for name, (data, mode) in files.items():
            writer.add_bytes(name, data, mode)
    return package
