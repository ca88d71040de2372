"""The input that every build engine gets, and the code that runs one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from channelsmith.builder.workspace import Workspace
from channelsmith.conda import archive
from channelsmith.conda.client import isolated_environment
from channelsmith.plan.jobs import Job
from channelsmith.plan.lock.request import virtual_packages
from channelsmith.util.process import run_logged
from channelsmith.util.progress import log

_NINJA_STEP = re.compile(r"\W*\[(\d+/\d+)\] ")
BUILD_PREFIX_LENGTH = 160
# The first also makes Python check .pyc files by hash, so that they stay valid once time stamps are fixed.
REPEATABLE = {"SOURCE_DATE_EPOCH": str(archive.FIXED_MTIME), "PYTHONHASHSEED": "0"}


@dataclass(frozen=True)
class Task:
    """One job, ready for an engine."""

    job: Job
    # The rendered recipe, named for this build, and with its sources in the workspace.
    meta: dict[str, Any]
    space: Workspace
    # Variables that the build script must see.
    script_env: Mapping[str, str]
    log_file: Path
    offline: bool

    def engine_folder(self, build_prefix: str) -> Path:
        """The engine's own folder, named so that `build_prefix` inside it always has a path of one length.

        conda's GCC writes that path into each binary. Engines blank it out, but the gap stays.
        """
        folder = self.space.folder / "b"
        return folder.with_name("b" + "_" * (BUILD_PREFIX_LENGTH - len(bytes(folder / build_prefix))))

    def environment(self, tools: Path, condarc: Mapping[str, Any]) -> dict[str, str]:
        """The engine's variables: the workspace's channel alone, and the stack's glibc and CUDA."""
        settings = {"channels": [self.space.channel.as_uri()], "offline": True, **condarc}
        env = isolated_environment(self.space.folder / "home", tools, settings) | dict(self.script_env)
        virtual = {"__cuda": ""} | virtual_packages(self.job)
        env |= {f"CONDA_OVERRIDE_{name.strip('_').upper()}": version for name, version in virtual.items()}
        return env | REPEATABLE

    def run(self, command: Sequence[str | Path], env: Mapping[str, str], folder: Path) -> Path | None:
        """The package that the command made under `folder`, or None if it failed."""
        if run_logged(command, self.log_file, env=env, cwd=self.space.folder, on_line=_show_compile_steps):
            return None
        return next((folder / self.job.subdir).glob("*.conda"), None)


def _show_compile_steps(line: str) -> None:
    if match := _NINJA_STEP.match(line):
        log.info("  compiled %s", match[1])
