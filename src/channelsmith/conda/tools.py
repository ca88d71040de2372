"""Programs that channelsmith runs, installed from conda-forge into its own cache."""

import hashlib
import platform
import shutil
from collections.abc import Sequence
from pathlib import Path

import rattler
from filelock import FileLock

from channelsmith.conda.awaiting import wait_for
from channelsmith.conda.platforms import host_platform
from channelsmith.conda.solver import Record, Solver, to_rattler
from channelsmith.util.cache import cache_dir
from channelsmith.util.progress import step

BUILD_TOOLS = ("python 3.13.*", "conda >=26", "conda-build 26.*")


def install_records(records: Sequence[Record], prefix: Path, solver: Solver) -> None:
    """Link solved packages into `prefix`. Link scripts are not run: some of them download."""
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


def tool_environment(name: str, specs: Sequence[str], *, offline: bool = False) -> Path:
    """The prefix of an environment that holds `specs`; made on first use."""
    digest = hashlib.sha256("\n".join(specs).encode()).hexdigest()[:8]
    prefix = cache_dir("tools") / f"{name}-{digest}"
    ready = prefix / ".complete"
    if ready.exists():
        return prefix
    with FileLock(f"{prefix}.lock"):
        if not ready.exists():
            with step(f"Installing {name} into the cache"):
                shutil.rmtree(prefix, ignore_errors=True)
                solver = Solver(offline=offline)
                virtual = {"__glibc": platform.libc_ver()[1] or "2.17"}
                records = solver.solve(specs, ["conda-forge"], host_platform().subdir, virtual)
                install_records(records, prefix, solver)
                ready.touch()
    return prefix


def build_tools(*, offline: bool = False) -> Path:
    """The environment with conda and conda-build."""
    return tool_environment("conda-build", BUILD_TOOLS, offline=offline)
