"""Recipes that repack a platform's wheels, for the Python packages that no channel has for that platform."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from packaging.requirements import Requirement
from packaging.version import Version

from channelsmith.authoring.add.changes import Changes
from channelsmith.authoring.add.needs import conda_name
from channelsmith.authoring.add.recipe_text import filled, plain_summary
from channelsmith.conda.platforms import host_platform
from channelsmith.conda.pypi_requirements import applies_to, conda_spec, pypi_project
from channelsmith.conda.solver import Record, Solver, UnsolvableError
from channelsmith.conda.specs import accepts_version, spec_name
from channelsmith.plan.lock.request import Request
from channelsmith.plan.lock.resolve import solve_request
from channelsmith.plan.recipe import OPTIONS_FILE
from channelsmith.plan.sources.pypi import PackageIndex
from channelsmith.plan.wheels.archive import WheelArchive
from channelsmith.plan.wheels.listing import OLDEST_GLIBC, WheelLink, listed_wheels
from channelsmith.plan.wheels.pip_resolver import PipResolver
from channelsmith.project.stack import Stack
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.versions import format_version, parse_version

# These go into a recipe as they are.
_PLAIN = re.compile(r"[\w.+!*<>=, -]+", re.ASCII)
_LICENCE_FILE = re.compile(r"[^/]+\.dist-info/(.*/)?(licen[cs]e|copying|notice)[^/]*", re.IGNORECASE)
_OPTIONS = (
    "# Only this stack's users get it, so it hides no channel's package from the others.\nalias: true\n"
)


@dataclass(frozen=True)
class StandIn:
    """A wheel in place of a channel's package."""

    name: str
    folder: str
    wheel: WheelLink


class StandIns:
    """Writes the stand-ins of one stack on one platform."""

    def __init__(self, changes: Changes, stack: Stack, solver: Solver) -> None:
        self._changes, self._stack, self._solver = changes, stack, solver
        self._python = format_version(parse_version(stack.python or "")[:2])
        self._glibc = parse_version(stack.glibc or "") or OLDEST_GLIBC
        self._index = PackageIndex()
        self._indexes: list[dict[str, Any]] = []
        self._bounds: list[str] = []
        self._installable: set[tuple[str, ...]] = set()
        self.written: list[StandIn] = []

    def supply(self, request: Request) -> None:
        """Writes what the environment lacks, as far as there are wheels for it."""
        if not self._python or self._installs(request, request.specs):
            return
        by_name: dict[str, list[str]] = {}
        for spec in (*request.specs, *(spec for index in request.ours for spec in index["depends"])):
            by_name.setdefault(spec_name(spec), []).append(spec)
        lacking = {name: specs for name, specs in by_name.items() if self._lacks(request, specs)}
        wanted = [each for name in lacking if (each := self._requirement(request, name, lacking[name]))]
        if not wanted:
            return
        pip = PipResolver(self._python, self._stack.platform, None)
        links = pip.resolve(wanted, self._glibc, constraints=self._bounds)
        wheels = {conda_name(project): link for project, link in links.items()}
        for specs in lacking.values():
            self._supply(request, specs, wheels)

    def _installs(self, request: Request, specs: Sequence[str]) -> bool:
        if (key := tuple(specs)) not in self._installable:
            names = {index["name"] for index in request.ours}
            ours = [*request.ours, *(index for index in self._indexes if index["name"] not in names)]
            try:
                solve_request(
                    replace(request, specs=[f"python {self._python}.*", *specs], ours=ours), self._solver
                )
            except UnsolvableError:
                return False
            self._installable.add(key)
        return True

    def _lacks(self, request: Request, specs: Sequence[str]) -> bool:
        name = spec_name(specs[0])
        ours = (index["name"] for index in (*request.ours, *self._indexes))
        return not name.startswith("__") and name not in ours and not self._installs(request, specs)

    def _native_builds(self, request: Request, name: str) -> list[Record]:
        """What the channels have of a Python package for this machine."""
        records = self._solver.matching(name, request.channels, host_platform().subdir)
        return [each for each in records if "python" in map(spec_name, each.index.get("depends", ()))]

    def _requirement(self, request: Request, name: str, specs: Sequence[str]) -> str | None:
        """What to ask pip for. None unless PyPI's project of that name is the channels' package."""
        known = {parse_version(each.index["version"])[:3] for each in self._native_builds(request, name)}
        if not (known and (project := pypi_project(name))):
            return None
        links = listed_wheels(self._index, project, None)
        # Anyone can take a name on PyPI, so it must have had the same releases.
        if known.isdisjoint(link.version.release[:3] for link in links):
            return None
        versions = {
            link.version
            for link in links
            if link.runs_on(self._python, self._stack.platform) and link.glibc <= self._glibc
        }
        return _as_requirement(project, versions, specs)

    def _supply(self, request: Request, specs: Sequence[str], wheels: dict[str, WheelLink]) -> None:
        name = spec_name(specs[0])
        if name not in wheels or not self._lacks(request, specs):
            return
        wheel = WheelArchive(self._index, wheels.pop(name))
        needs = [each for each in wheel.requirements if applies_to(each, self._python, self._stack.platform)]
        depends = sorted({_conda_spec(each) for each in needs})
        for spec in depends:
            self._supply(request, [spec], wheels)
        # The channel's own package may have lacked only one of those.
        if self._lacks(request, specs):
            self._write(request, name, wheel, depends)

    def _write(self, request: Request, name: str, wheel: WheelArchive, depends: list[str]) -> None:
        link, platform = wheel.link, self._stack.platform
        version, python = link.version.public, self._python.replace(".", "")
        if odd := next((each for each in (name, link.file, *depends) if not _PLAIN.fullmatch(each)), None):
            raise ChannelsmithError(f"the wheel of {name} names {odd!r}, which conda cannot")
        folder = self._changes.project().recipes / f"{name}-py{python}-{platform.arch}"
        # Another stack with this Python may have it already.
        if not folder.exists():
            native = max(self._native_builds(request, name), key=_release, default=None)
            context = {
                "name": name,
                "version": version,
                "link": link,
                "sha256": wheel.sha256,
                "python": python,
                "subdir": platform.subdir,
                "glibc": format_version(link.glibc),
                "depends": depends,
                "imports": [each for each in wheel.packages if not each.startswith(("_", "test"))],
                "licence": plain_summary(native.index.get("license") or "") if native else "",
                "has_licence_file": any(map(_LICENCE_FILE.fullmatch, wheel.names)),
            }
            texts = {"meta.yaml": filled("stand_in.yaml.in", context), OPTIONS_FILE: _OPTIONS}
            self._changes.write_all(folder, texts)
        identity = {"name": name, "version": version, "build": self._stack.name, "build_number": 0}
        self._indexes.append(identity | {"subdir": platform.subdir, "depends": depends})
        self._bounds.append(f"{link.name}=={link.version}")
        self.written.append(StandIn(name, folder.name, link))


def _release(record: Record) -> tuple[int, ...]:
    return parse_version(record.index["version"])


def _conda_spec(requirement: Requirement) -> str:
    spec = conda_spec(requirement)
    return f"py{spec}" if spec_name(spec) == "torch" else spec


def _as_requirement(project: str, versions: Iterable[Version], specs: Sequence[str]) -> str | None:
    """conda's bounds in pip's terms, by way of the releases that meet them."""
    releases = sorted(each for each in versions if not each.is_prerelease and not each.local)
    allowed = [each for each in releases if all(accepts_version(spec, str(each)) for spec in specs)]
    if not allowed:
        return None
    gaps = (f"!={each}" for each in releases if allowed[0] < each < allowed[-1] and each not in allowed)
    return project + ",".join([f">={allowed[0]}", f"<={allowed[-1]}", *gaps])
