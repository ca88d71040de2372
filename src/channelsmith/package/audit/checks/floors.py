"""Checks that binaries need no newer glibc or libstdc++ than the package's dependencies guarantee."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from channelsmith.package.audit.binaries import Binary
from channelsmith.package.audit.contents import Contents
from channelsmith.package.audit.dependencies import Dependency
from channelsmith.package.audit.policy import policy
from channelsmith.package.audit.problems import Problem
from channelsmith.util.versions import Version, format_version, parse_version


def newest_needed(binaries: Iterable[Binary], family: str, shipped: Iterable[str] = ()) -> Version:
    """The newest version of GLIBC, GLIBCXX or CXXABI wanted from libraries other than `shipped`."""
    named = {name: f"GLIBC_{version}" for name, version in policy().glibc.named_versions.items()}
    return max(
        (
            parse_version(match[1])
            for binary in binaries
            for version, library in binary.versions.items()
            if library not in shipped
            and (match := re.fullmatch(rf"{family}_(\d[\d.]*)", named.get(version, version)))
        ),
        default=(),
    )


def check_floors(
    contents: Contents, binaries: Sequence[Binary], dependencies: Sequence[Dependency]
) -> Iterator[Problem]:
    shipped = set(map(posixpath.basename, contents.installed))
    glibc = _declared_floor(contents, ["__glibc"])
    allowed = (
        f"__glibc >={format_version(glibc)}" if glibc else f"no __glibc, so {policy().glibc.assumed_floor}"
    )
    for binary in binaries:
        needed = newest_needed([binary], "GLIBC", shipped)
        if needed > (glibc or parse_version(policy().glibc.assumed_floor)):
            yield Problem(
                "glibc-too-new", f"{binary.path} needs GLIBC_{format_version(needed)} (declared: {allowed})"
            )

    runtime = policy().cxx_runtime
    gcc = _declared_floor(contents, runtime.packages)
    # A PyTorch repacked with its own libstdc++ sets the floor by being depended on.
    for dependency in dependencies:
        if dependency.name not in runtime.packages and not gcc:
            shipped.update(map(posixpath.basename, dependency.libraries))
    for binary in binaries:
        series, version = max(
            (_first_gcc_with(family, needed), f"{family}_{format_version(needed)}")
            for family in ("GLIBCXX", "CXXABI")
            for needed in [newest_needed([binary], family, shipped)]
        )
        detail = f"{binary.path} needs {version}, from GCC {series}"
        if gcc and series > gcc[0]:
            yield Problem("glibcxx-too-new", f"{detail} (declared: libstdcxx >={format_version(gcc)})")
        elif not gcc and series > runtime.assumed_gcc:
            yield Problem("glibcxx-undeclared", detail)


def _declared_floor(contents: Contents, names: Sequence[str]) -> Version:
    return max((spec.floor for spec in contents.depends if spec.name in names), default=())


def _first_gcc_with(family: str, needed: Version) -> int:
    """The oldest GCC series that provides a symbol version, or the table's last if none does."""
    table = policy().cxx_runtime.newest_versions
    for series, versions in table.items():
        if any(version.startswith(f"{family}_") and parse_version(version) >= needed for version in versions):
            return series
    return max(table)
