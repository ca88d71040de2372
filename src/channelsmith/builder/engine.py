"""The input that every build engine gets, and the code that runs one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from channelsmith.builder.workspace import Workspace
from channelsmith.conda import archive
from channelsmith.conda.client import isolated_environment
from channelsmith.conda.store import Unpacked
from channelsmith.plan.jobs import Job
from channelsmith.plan.lock.request import virtual_packages
from channelsmith.util.process import run_logged
from channelsmith.util.progress import Phase, log, report_compiled, report_phase

_NINJA_STEP = re.compile(r"\W*\[(\d{1,9})/(\d{1,9})\] ")
# The lines with which the engines, and our build logic, start each phase. They come in this order.
_PHASE_STARTS: dict[Phase, re.Pattern[str]] = {
    "running the script": re.compile(r"export PREFIX=|\W*Successfully updated the host environment"),
    "compiling": re.compile(rf"\W*(Compiling with \d+ jobs?|running build_ext)|{_NINJA_STEP.pattern}"),
    "packaging": re.compile(r"Resource usage statistics from building|\W*Packaging new files"),
    "testing": re.compile(r"TEST START:|\W*Collecting tests from"),
}
_HAS_NETWORK = re.compile(r"\W*warning: (this build can reach the network.*)")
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
    # What its environments will hold, and by sha256 the seals of those that are the store's.
    packages: Sequence[Unpacked] = ()
    seals: Mapping[str, str] = field(default_factory=dict)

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
        """Runs the engine, which puts its packages under `folder`. Returns that, or None if it failed."""
        report_phase("making the environment")
        if run_logged(command, self.log_file, env=env, cwd=self.space.folder, on_line=EngineProgress().read):
            return None
        return folder


class EngineProgress:
    """Reports a build's phase and the number of compiled files, from the engine's output."""

    def __init__(self) -> None:
        self._ahead = list(_PHASE_STARTS)

    def read(self, line: str) -> None:
        # Only later phases count, as a recipe's tests print some of the same lines as its script.
        for index, phase in enumerate(self._ahead):
            if _PHASE_STARTS[phase].match(line):
                report_phase(phase)
                del self._ahead[: index + 1]
                break
        if match := _HAS_NETWORK.match(line):
            log.warning("%s", match[1])
        if match := _NINJA_STEP.match(line):
            report_compiled(int(match[1]), int(match[2]))
