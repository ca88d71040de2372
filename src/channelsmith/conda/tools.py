"""Installing the programs that channelsmith runs into its own cache, from the locks that it ships."""

import hashlib
import json
import platform
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import rattler
from filelock import FileLock

from channelsmith.conda.awaiting import wait_for
from channelsmith.conda.download import UnreachableError
from channelsmith.conda.platforms import host_platform
from channelsmith.conda.record import Record
from channelsmith.conda.solver import Solver, UnsolvableError, to_rattler
from channelsmith.conda.specs import spec_name
from channelsmith.conda.tool_locks import (
    CHANNEL,
    ToolLock,
    read_locks,
    solve_for_oldest_glibc,
    tool_specs,
    tool_table,
    unmet_specs,
    version_pins,
)
from channelsmith.util.cache import cache_dir
from channelsmith.util.progress import log, step
from channelsmith.util.versions import parse_version

_COMPLETE = ".complete"
# What stands in for a locked environment that could not be installed, so that a run tries and warns once.
_substitutes: dict[tuple[Path, bool], Path] = {}


def installed_tool(name: str, *, offline: bool = False) -> Path:
    """The prefix of one of the tools in data/tools.yaml, installed from its lock on first use.

    An offline site may have only the tools of an earlier release, in its cache or its mirror. Those are
    then used, with a warning.
    """
    subdir, glibcs = host_platform().subdir, [_machine_glibc()]
    lock = _usable_lock(name, subdir, glibcs)
    prefix = _prefix(name, [record.sha256 for record in lock.records] if lock else _pinned_specs(name))
    if (substitute := _substitutes.get((prefix, offline))) and (substitute / _COMPLETE).exists():
        return substitute
    try:
        return _install(name, prefix, lambda solver: _pinned(name, solver, subdir, glibcs), offline=offline)
    except (UnreachableError, UnsolvableError) as error:
        try:
            substitute = _cached_environment(name) or tool_environment(
                name, tool_specs(name), offline=offline
            )
        except UnreachableError:
            # The first error names the file that is really wanted.
            raise error from None
        _warn_unlocked(name, _installed_records(substitute), error.message)
        _substitutes[prefix, offline] = substitute
        return substitute


def build_tools(*, offline: bool = False) -> Path:
    """The environment with conda and conda-build."""
    return installed_tool("conda-build", offline=offline)


def fetch_tool(name: str, solver: Solver, subdir: str, glibcs: Sequence[str]) -> ToolLock:
    """Fetch the packages of a tool that another machine will run. Its glibc is one of `glibcs`."""
    try:
        chosen = _pinned(name, solver, subdir, glibcs)
        solver.fetch(chosen.records)
    except (UnreachableError, UnsolvableError) as error:
        chosen = solve_for_oldest_glibc(solver, tool_specs(name), subdir, glibcs)
        solver.fetch(chosen.records)
        _warn_unlocked(name, chosen.records, error.message)
    return chosen


def tool_environment(name: str, specs: Sequence[str], *, offline: bool = False) -> Path:
    """The prefix of an environment that holds `specs`, solved on first use with no lock."""

    def solve(solver: Solver) -> ToolLock:
        return solve_for_oldest_glibc(solver, specs, host_platform().subdir, [_machine_glibc()])

    return _install(name, _prefix(name, specs), solve, offline=offline)


def _machine_glibc() -> str:
    return platform.libc_ver()[1] or tool_table().glibc[0]


def _usable_lock(name: str, subdir: str, glibcs: Sequence[str]) -> ToolLock | None:
    lock = read_locks(subdir).get(name)
    return lock if lock and parse_version(lock.glibc) <= parse_version(glibcs[-1]) else None


def _pinned_specs(name: str) -> list[str]:
    return [*tool_specs(name), *version_pins(name)]


def _pinned(name: str, solver: Solver, subdir: str, glibcs: Sequence[str]) -> ToolLock:
    """The tool's lock, or where none fits, a solve that keeps its locked version."""
    if lock := _usable_lock(name, subdir, glibcs):
        return lock
    pins = ", ".join(version_pins(name))
    log.info("%s has no lock for %s with glibc %s, so it is solved with %s", name, subdir, glibcs[-1], pins)
    return solve_for_oldest_glibc(solver, _pinned_specs(name), subdir, glibcs)


def _warn_unlocked(name: str, records: Iterable[Record], reason: str) -> None:
    pins = version_pins(name)
    names = {spec_name(pin) for pin in pins}
    used = ", ".join(f"{record.name} {record.index['version']}" for record in records if record.name in names)
    log.warning("the locked %s is not available, so an unlocked one is used (%s): %s", name, used, reason)


def _prefix(name: str, contents: Sequence[str]) -> Path:
    digest = hashlib.sha256("\n".join(contents).encode()).hexdigest()[:8]
    return cache_dir("tools") / f"{name}-{digest}"


def _cached_environment(name: str) -> Path | None:
    """The newest environment of this tool in the cache that meets its specs."""
    markers = cache_dir("tools").glob(f"{name}-????????/{_COMPLETE}")
    for marker in sorted(markers, key=lambda marker: marker.stat().st_mtime, reverse=True):
        if not unmet_specs(tool_specs(name), _installed_records(marker.parent)):
            return marker.parent
    return None


def _installed_records(prefix: Path) -> list[Record]:
    indexes = [json.loads(path.read_bytes()) for path in sorted(prefix.glob("conda-meta/*.json"))]
    return [Record(CHANNEL, index["subdir"], index["fn"], index) for index in indexes]


def _install(name: str, prefix: Path, choose: Callable[[Solver], ToolLock], *, offline: bool) -> Path:
    if (prefix / _COMPLETE).exists():
        return prefix
    with FileLock(f"{prefix}.lock"):
        if not (prefix / _COMPLETE).exists():
            with step(f"Installing {name} into the cache"):
                shutil.rmtree(prefix, ignore_errors=True)
                solver = Solver(offline=offline)
                _link(choose(solver).records, prefix, solver)
                (prefix / _COMPLETE).touch()
    return prefix


def _link(records: Sequence[Record], prefix: Path, solver: Solver) -> None:
    """Link packages into `prefix`. Link scripts are not run, because some of them download."""
    files = solver.fetch(records)
    wait_for(
        rattler.install(
            [to_rattler(record, file.as_uri()) for record, file in zip(records, files, strict=True)],
            prefix,
            cache_dir=cache_dir("tool-packages"),
            execute_link_scripts=False,
            show_progress=False,
        )
    )
