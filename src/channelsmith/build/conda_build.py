"""The conda-build engine."""

import re
from collections.abc import Mapping
from pathlib import Path

from channelsmith import archive
from channelsmith.build.workspace import Workspace
from channelsmith.conda.client import isolated_environment
from channelsmith.conda.tools import build_tools
from channelsmith.lock.request import virtual_packages
from channelsmith.plan.jobs import Job
from channelsmith.process import run_logged
from channelsmith.progress import log

_NINJA_STEP = re.compile(r"\s*\[(\d+/\d+)\] ")


def run_conda_build(
    job: Job, recipe: Path, space: Workspace, log_file: Path, script_env: Mapping[str, str], *, offline: bool
) -> Path | None:
    """The package that conda-build made, or None if it failed."""
    tools = build_tools(offline=offline)
    condarc = {"channels": [space.channel.as_uri()], "pkgs_dirs": [str(space.package_cache)], "offline": True}
    env = isolated_environment(space.folder / "home", tools, condarc) | dict(script_env)
    virtual = {"__cuda": ""} | virtual_packages(job)
    env |= {f"CONDA_OVERRIDE_{name.strip('_').upper()}": version for name, version in virtual.items()}
    # Also makes Python check .pyc files by hash, so that they stay valid once time stamps are normalised.
    env |= {"SOURCE_DATE_EPOCH": str(archive.FIXED_MTIME), "PYTHONHASHSEED": "0"}
    root = space.folder / "b"
    command: list[str | Path] = [
        tools / "bin" / "conda-build",
        recipe,
        *("--croot", root, "--no-build-id", "--override-channels", "--channel", space.channel.as_uri()),
        # The package is compressed again when it is normalised.
        *("--package-format", "conda", "--zstd-compression-level", "1"),
        *("--no-anaconda-upload", "--no-include-recipe", "--quiet"),
        *([] if job.tested_by_engine else ["--no-test"]),
    ]

    def show_compile_steps(line: str) -> None:
        if match := _NINJA_STEP.match(line):
            log.info("  compiled %s", match[1])

    if run_logged(command, log_file, env=env, cwd=space.folder, on_line=show_compile_steps):
        return None
    return next((root / job.subdir).glob("*.conda"), None)
