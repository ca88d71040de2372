"""The table of the tools that channelsmith takes from conda-forge, and the locks that fix their files.

There is one lock file for each platform. It lists each package once, with the tools that need it.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from pydantic import BaseModel, ConfigDict

from channelsmith.conda.record import Record
from channelsmith.conda.solver import Solver, UnsolvableError, to_rattler
from channelsmith.conda.specs import parse_spec, spec_name
from channelsmith.util.files import read_versioned_json, write_text
from channelsmith.util.yamlio import Document

CHANNEL = "conda-forge"
FORMAT = 1
_DATA = Path(__file__).with_name("data")
LOCKS = _DATA / "tool_locks"
# A tool with no lock for a platform is held to its versions on this one.
REFERENCE_PLATFORM = "linux-64"


class _Tool(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    specs: list[str]
    runs_channelsmith: bool = False


class ToolTable(BaseModel):
    """The contents of data/tools.yaml."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    tools: dict[str, _Tool]
    glibc: list[str]
    conda_names: dict[str, str]
    not_on_conda_forge: list[str]


@dataclass(frozen=True)
class ToolLock:
    """All the packages of one tool, and the oldest glibc that they were solved for."""

    records: list[Record]
    glibc: str

    def package(self, name: str) -> Record:
        return next(record for record in self.records if record.name == name)


@cache
def tool_table() -> ToolTable:
    return Document.read(_DATA / "tools.yaml").validated(ToolTable)


def own_requirements() -> list[str]:
    """The requirements of the running channelsmith, as conda specs."""
    table, specs = tool_table(), []
    for requirement in map(Requirement, distribution("channelsmith").requires or ()):
        name = canonicalize_name(requirement.name)
        is_needed = not requirement.marker or requirement.marker.evaluate({"extra": ""})
        if is_needed and name not in table.not_on_conda_forge:
            specs.append(f"{table.conda_names.get(name, name)} {requirement.specifier}".strip())
    return specs


def tool_specs(name: str) -> list[str]:
    """What any environment of this tool must hold, locked or not."""
    tool = tool_table().tools[name]
    return [*tool.specs, *(own_requirements() if tool.runs_channelsmith else ())]


def version_pins(name: str) -> list[str]:
    """Specs that hold the tool's top-level packages to their locked versions. Python is left free."""
    lock = read_locks(REFERENCE_PLATFORM)[name]
    packages = [spec_name(spec) for spec in tool_table().tools[name].specs]
    return [f"{each} =={lock.package(each).index['version']}" for each in packages if each != "python"]


def unmet_specs(specs: Iterable[str], records: Iterable[Record]) -> list[str]:
    """The specs that none of `records` matches."""
    by_name = {record.name: to_rattler(record) for record in records}
    return [
        spec
        for spec in specs
        if spec_name(spec) not in by_name or not parse_spec(spec).matches(by_name[spec_name(spec)])
    ]


def solve_for_oldest_glibc(
    solver: Solver, specs: Sequence[str], subdir: str, glibcs: Sequence[str], prefer: Sequence[Record] = ()
) -> ToolLock:
    """Solve for the first of `glibcs` that works. The packages in `prefer` are kept where they fit."""
    # The solver hands a preferred record back without its licence and other fields.
    whole = {record.sha256: record for record in prefer}
    for glibc in glibcs:
        try:
            solved = solver.solve(specs, [CHANNEL], subdir, {"__glibc": glibc}, prefer)
        except UnsolvableError as error:
            reason = error.message
        else:
            return ToolLock([whole.get(record.sha256, record) for record in solved], glibc)
    raise UnsolvableError(f"{CHANNEL} cannot supply {', '.join(specs)} for {subdir}:\n{reason}")


def read_locks(subdir: str) -> dict[str, ToolLock]:
    """The lock of each tool that has one for this platform."""
    path = LOCKS / f"{subdir}.json"
    if not path.exists():
        return {}
    data = read_versioned_json(path, FORMAT)
    locks = {name: ToolLock([], glibc) for name, glibc in data["glibc"].items()}
    for index in data["packages"]:
        file, tools = index.pop("file"), index.pop("tools")
        for name in tools:
            locks[name].records.append(Record(CHANNEL, index["subdir"], file, index))
    return locks


def write_locks(subdir: str, locks: Mapping[str, ToolLock]) -> None:
    """Store a platform's locks, one package a line so that a diff shows what changed."""
    records = {record.file: record for lock in locks.values() for record in lock.records}
    files = {name: {record.file for record in lock.records} for name, lock in locks.items()}

    def line(record: Record) -> str:
        tools = [name for name in locks if record.file in files[name]]
        head = {"name": record.name, "file": record.file, "tools": tools, "sha256": record.sha256}
        return json.dumps(head | dict(sorted(record.index.items())), separators=(",", ":"))

    glibc = json.dumps({name: lock.glibc for name, lock in locks.items()})
    packages = ",\n".join(map(line, sorted(records.values(), key=lambda record: (record.name, record.file))))
    write_text(
        LOCKS / f"{subdir}.json",
        f'{{"format": {FORMAT},\n"glibc": {glibc},\n"packages": [\n{packages}\n]}}\n',
    )
