"""conda-build and rattler-build as their users run them: on conda-forge, with their default settings."""

import os
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from channelsmith.builder.engine_recipe import final_meta, meta_text, stage_recipe, variant_config
from channelsmith.builder.executor import HUGE_PAGES
from channelsmith.builder.rattler_build import rattler_tools
from channelsmith.builder.rattler_recipe import rattler_files, script_variables
from channelsmith.builder.workspace import own_record
from channelsmith.conda.archive import ZSTD_LEVEL
from channelsmith.conda.client import isolated_environment
from channelsmith.conda.settings import CondaSettings
from channelsmith.conda.solver import write_index
from channelsmith.conda.tools import build_tools
from channelsmith.plan.build_logic import Command
from channelsmith.plan.inputs import Planner
from channelsmith.plan.jobs import Job
from channelsmith.plan.lock.request import virtual_packages
from channelsmith.project import variants
from channelsmith.util.cache import cache_dir
from channelsmith.util.files import link_or_copy
from channelsmith.util.process import last_lines
from channelsmith.util.yamlio import dump_yaml


def timed(command: Sequence[object], log_file: Path, env: Mapping[str, str]) -> float:
    # Or this would share the disk with what the one before has written.
    os.sync()
    with log_file.open("w") as log:
        started = time.perf_counter()
        # Not in the checkout, where conda-build would take up the project's own variants too.
        status = subprocess.call(
            list(map(str, command)), stdout=log, stderr=log, env=env, cwd=log_file.parent
        )
        seconds = time.perf_counter() - started
    if status:
        raise SystemExit(f"error: {command[0]} failed:\n{last_lines(log_file, 40)}")
    return seconds


def _machine_settings(job: Job) -> dict[str, str]:
    return HUGE_PAGES if job.compiles else {}


def _is_repack(job: Job) -> bool:
    return job.recipe.logic.uses(Command.INSTALL_WHEELS) and not job.compiles


class Peer:
    """Given the jobs' rendered recipes and unpacked sources, and a channel of what they need of ours."""

    name: str

    def __init__(self, planner: Planner, jobs: Sequence[Job], folder: Path) -> None:
        self._planner, self._jobs, self._folder = planner, jobs, folder / self.name
        # Kept from run to run, as a user's caches are.
        self._home = cache_dir("benchmark", self.name)
        self._output = self._folder / "output"
        self._channels = [self._own_channel().as_uri(), CondaSettings.of_user().channel_url("conda-forge")]

    def _own_channel(self) -> Path:
        """At one address in every run, since conda keeps unpacked packages by it."""
        channel, ledger = self._home / "ours", self._planner.ledger
        shutil.rmtree(channel, ignore_errors=True)
        needed = (
            other
            for job in self._jobs
            for other in job.built_with("build", "host", *(("run", "test") if job.tested_by_engine else ()))
            if other not in self._jobs
        )
        builds = {build.file: build for other in needed if (build := ledger.latest(other))}
        records = [own_record(ledger.package(build), build.sha256) for build in builds.values()]
        for build in builds.values():
            link_or_copy(ledger.package(build), channel / build.subdir / build.file)
        write_index(channel, [self._jobs[0].platform.subdir], records)
        return channel

    def warm_up(self) -> None:
        """Download and unpack all that the jobs need, and compile nothing."""
        # A stack's extensions here need the same packages from conda-forge, and its first the most of ours.
        firsts = {job.stack: job for job in reversed(self._jobs)}.values()
        self._build([job for job in self._jobs if job in firsts or _is_repack(job)], idle=True)

    def build(self) -> float:
        return self._build(self._jobs, idle=False)

    def warm_up_and_build(self) -> float:
        self.warm_up()
        return self.build()

    def _build(self, jobs: Sequence[Job], *, idle: bool) -> float:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._recipes = [self._stage(job, idle and (job.compiles or _is_repack(job))) for job in jobs]
        seconds = self._run([])
        if len(made := list(self._output.glob("*/*.conda"))) != len(jobs):
            raise SystemExit(f"error: {self.name} made {len(made)} packages of {len(jobs)}")
        return seconds

    def build_nothing(self) -> float:
        before = {path: path.stat().st_mtime for path in self._output.glob("*/*.conda")}
        seconds = self._run(["--skip-existing"])
        if before != {path: path.stat().st_mtime for path in self._output.glob("*/*.conda")}:
            raise SystemExit(f"error: {self.name} built a package that it had already")
        return seconds

    def _stage(self, job: Job, idle: bool) -> Path:
        sources = self._planner.sources.stage(job.recipe, self._folder / "sources" / job.slot)
        meta = final_meta(self._planner.project, job, "peer", 0) | {"source": sources}
        return stage_recipe(job, self._files(job, meta, idle), self._folder / "recipes" / job.stack)

    def _run(self, options: list[str]) -> float:
        """One command for all the jobs, so that it starts and reads the index once."""
        condarc = {"channels": self._channels, "pkgs_dirs": [str(self._home / "pkgs")]}
        env = isolated_environment(self._home, build_tools(), condarc)
        for name, version in virtual_packages(self._jobs[0]).items():
            env[f"CONDA_OVERRIDE_{name.strip('_').upper()}"] = version
        return timed([*self._command(), *options], self._folder / "log", env)

    def _files(self, job: Job, meta: dict[str, Any], idle: bool) -> dict[str, str]:
        raise NotImplementedError

    def _command(self) -> list[object]:
        raise NotImplementedError


class CondaBuild(Peer):
    name = "conda-build"

    def _files(self, job: Job, meta: dict[str, Any], idle: bool) -> dict[str, str]:
        if idle:
            meta["build"]["script"] = "true"
        if idle and _is_repack(job):
            # It would fail its test and lack its licences. The test's environment is still wanted.
            meta["test"], meta["about"] = {"commands": ["true"]}, {}
        meta["build"]["script_env"] = [f"{name}={value}" for name, value in _machine_settings(job).items()]
        return {"meta.yaml": meta_text(meta), variants.FILE_NAME: variant_config(job)}

    def _command(self) -> list[object]:
        # No contender runs a test that another leaves out.
        tests = [] if self._jobs[0].tested_by_engine else ["--no-test"]
        # At its own level, compressing PyTorch would be nearly all of its time.
        level = ["--zstd-compression-level", ZSTD_LEVEL] if _is_repack(self._jobs[0]) else []
        return [build_tools() / "bin/conda-build", *self._recipes, "--croot", self._output, *tests, *level]


class RattlerBuild(Peer):
    name = "rattler-build"

    def _files(self, job: Job, meta: dict[str, Any], idle: bool) -> dict[str, str]:
        files = rattler_files(job, meta)
        recipe = yaml.safe_load(files["recipe.yaml"])
        recipe["build"]["script"]["env"] |= script_variables(job) | _machine_settings(job)
        if idle:
            recipe["build"]["script"] = "true"
        return files | {"recipe.yaml": dump_yaml(recipe)}

    def _command(self) -> list[object]:
        return [
            *(rattler_tools() / "bin/rattler-build", "build", "--output-dir", self._output),
            *(word for recipe in self._recipes for word in ("--recipe", recipe / "recipe.yaml")),
            *(word for channel in self._channels for word in ("--channel", channel)),
        ]
