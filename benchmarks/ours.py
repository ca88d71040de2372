"""channelsmith as its users run it, on a scratch project."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import floor
from peers import timed

from channelsmith.conda.platforms import host_platform
from channelsmith.plan.jobs import Job, select_jobs
from channelsmith.project import builtin, load_project
from channelsmith.project.stock import create_project, stock_folder
from channelsmith.util.files import link_or_copy, write_text

COMMAND = "channelsmith-build-extension"


class Ours:
    """A scratch project, with an empty compile cache of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.project = folder, folder / "project"
        self._compiled = folder / "compiled"
        self.caches = {
            "CCACHE_DIR": str(self._compiled / "objects"),
            "CHANNELSMITH_HEADER_CACHE": str(self._compiled / "headers"),
        }
        create_project(self.project)
        # What the checkout has built already, PyTorch's repacks above all, need not be built again.
        builds = Path("channel/dist/builds")
        for path in (stock_folder() / builds).rglob("*.*"):
            if path.is_file():
                link_or_copy(path, self.project / path.relative_to(stock_folder()))

    def run(self, *arguments: object) -> float:
        env = os.environ | self.caches | {"CCACHE_REMOTE_STORAGE": ""}
        command = [sys.executable, "-m", "channelsmith", "-C", self.project, *arguments]
        return timed(command, self.folder / "log", env)

    def build(self, expected: int, *arguments: object) -> float:
        seconds = self.run("build", *arguments)
        lines = (self.folder / "log").read_text().splitlines()
        if (built := sum(line.startswith("built ") for line in lines)) != expected:
            sys.exit(f"error: channelsmith built {built} packages, not {expected}")
        return seconds

    def forget(self, jobs: Sequence[Job], *, objects: bool = True) -> None:
        for job in jobs:
            (self.project / f"channel/dist/builds/ledger/{job.slot}.json").unlink(missing_ok=True)
        if objects:
            shutil.rmtree(self._compiled, ignore_errors=True)

    @contextmanager
    def with_logic(self, name: str, text: str) -> Iterator[None]:
        """Puts `text` in place of one file of the built-in build logic."""
        write_text(path := self.project / "recipes/_shared/extension" / name, text)
        yield
        path.unlink()

    def warm_up(self, jobs: Sequence[Job], *arguments: object) -> None:
        """Build what the jobs need, and download and unpack their environments, but compile nothing."""
        with self.with_logic("build_extension.py", ""):
            self.run("build", *arguments)
        self.forget(jobs)

    def floor(self, job: Job, arguments: Sequence[str], only: str = "") -> float:
        """Builds from the compile cache, to learn the commands, and then times them alone."""
        commands, result = self.folder / "commands.jsonl", self.folder / "floor.txt"
        commands.unlink(missing_ok=True)
        head, main, rest = (
            (builtin.LOGIC / "extension/compiler_shim.py").read_text().partition("\nif __name__")
        )
        recipe = job.recipe.file.read_text()
        replay = shlex.join([sys.executable, "-I", floor.__file__, str(commands), str(result), only])
        job.recipe.file.write_text(recipe.replace(f"script: {COMMAND}", f"script: {COMMAND} && {replay}"))
        recording = head + floor.RECORDER.format(commands=str(commands)) + main + rest
        with self.with_logic("compiler_shim.py", recording):
            self.forget([job], objects=False)
            self.build(1, *arguments)
        job.recipe.file.write_text(recipe)
        return float(result.read_text())

    def jobs(self, recipes: Sequence[str], stacks: Sequence[str]) -> list[Job]:
        return select_jobs(load_project(self.project), recipes, stacks, host_platform().subdir)
