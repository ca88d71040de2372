"""Building the jobs that are out of date."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from channelsmith.build.conda_build import run_conda_build
from channelsmith.build.failure import failure
from channelsmith.build.normalise import normalise
from channelsmith.build.preflight import check_pins, check_sources
from channelsmith.build.staging import final_meta, stage_recipe, variant_config
from channelsmith.build.workspace import Workspace, own_record, workspace
from channelsmith.cache import cache_dir
from channelsmith.channel.index import taken_file_names
from channelsmith.conda.record import Record
from channelsmith.conda.solver import Solver
from channelsmith.conda.tools import tool_environment
from channelsmith.convert import convert_package
from channelsmith.cross.parts import parts_of
from channelsmith.cross.toolchain import CrossTools
from channelsmith.errors import ChannelsmithError, InputError
from channelsmith.files import sha256_of
from channelsmith.lock.resolve import lock_jobs
from channelsmith.plan.inputs import Planner, claims_of, key_of, recipe_files, shared_files
from channelsmith.plan.jobs import Job, with_prerequisites
from channelsmith.plan.ledger import Build
from channelsmith.platforms import host_platform
from channelsmith.process import fresh_log
from channelsmith.progress import log, step
from channelsmith.project import variants
from channelsmith.yamlio import dump_yaml

CLAIMS_FORMAT = 1


@dataclass(frozen=True)
class Outcome:
    job: Job
    built: bool
    package: Path


class Builder:
    def __init__(self, planner: Planner, *, offline: bool = False) -> None:
        self._planner = planner
        self._project = planner.project
        self._ledger = planner.ledger
        self._offline = offline
        self._solver = Solver(offline=offline)
        self._cross = CrossTools(self._project, offline=offline)

    def build(self, wanted: Sequence[Job]) -> list[Outcome]:
        """Bring `wanted` and all that they need up to date. Refusals come before the first build."""
        jobs = with_prerequisites(wanted)
        with self._alone_in_project():
            for job in jobs:
                check_pins(job)
            lock_jobs(self._project, jobs, self._solver).raise_problems(self._project)
            stale = [
                job for job in reversed(jobs) if self._planner.status(job).reason and not job.converted_from
            ]
            for job in stale:
                self._planner.sources.obtain(job.recipe)
            return [self._bring_up_to_date(job) for job in jobs]

    @contextmanager
    def _alone_in_project(self) -> Iterator[None]:
        self._project.dist.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._project.dist / ".build.lock")
        try:
            lock.acquire(timeout=0)
        except TimeoutError:
            log.info("Waiting for another build of this project to end")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _bring_up_to_date(self, job: Job) -> Outcome:
        status = self._planner.status(job)
        if status.build and not status.reason:
            return Outcome(job, False, self._ledger.package(status.build))
        inputs = self._planner.inputs(job)
        assert inputs is not None, "every job was locked"
        if job.converted_from:
            with step(f"Converting {job}, as it holds no machine code"):
                origin = self._latest(job.converted_from)
                package = convert_package(self._ledger.package(origin), job.platform, self._ledger.folder)
                serial = origin.serial
        else:
            why = "it holds machine code" if parts_of(job) else "its requirements differ by platform"
            title = f"Cross-building {job}, as {why}" if job.is_cross else f"Building {job}"
            with step(f"{title} ({status.reason})"):
                package, serial = self._run_engine(job, key_of(inputs))
        build = Build(
            subdir=job.subdir, file=package.name, sha256=sha256_of(package), serial=serial, inputs=inputs
        )
        self._ledger.note(job, build)
        if status.build and status.build.file != build.file:
            self._ledger.package(status.build).unlink(missing_ok=True)
        return Outcome(job, True, package)

    def _latest(self, job: Job) -> Build:
        build = self._ledger.latest(job)
        assert build is not None, "jobs are built after what they need"
        return build

    def _next_serial(self, job: Job) -> int:
        """Above every earlier build's, in the ledger or the channel: hashes do not order builds."""
        last = self._ledger.last(job)
        serials = [last.serial] if last else []
        for taken in taken_file_names(self._project.channel):
            name, version, build = Path(taken).name.removesuffix(".conda").rsplit("-", 2)
            # A recipe that writes its own build string carries the serial at the end of its version.
            serial = version.rpartition(".")[2] if build == job.label else build.rpartition("_")[2]
            same_slot = (name, build.partition("_")[0]) == (job.recipe.name, job.label)
            if same_slot and taken.startswith(f"{job.subdir}/") and serial.isdigit():
                serials.append(int(serial))
        return max(serials, default=-1) + 1

    def _run_engine(self, job: Job, key: str) -> tuple[Path, int]:
        serial = self._next_serial(job)
        meta = final_meta(self._project, job, key, serial)
        file = f"{job.recipe.name}-{meta['package']['version']}-{meta['build']['string']}.conda"
        if f"{job.subdir}/{file}" in taken_file_names(self._project.channel):
            raise ChannelsmithError(
                f"{job} would be named {file}, which is already published",
                "Remove build/string from the recipe, or put {{ build_serial }} into its version.",
            )
        log_file = fresh_log(self._project.logs / f"{job.slot}.log")
        script_env = self._script_environment(job)
        with workspace() as space:
            sources = self._planner.sources.stage(job.recipe, space.folder / "sources")
            check_sources(job, sources)
            self._fill_channel(job, space)
            passed_on = [*job.recipe.texts("build", "script_env"), *script_env]
            local = meta | {"source": sources or None, "build": meta["build"] | {"script_env": passed_on}}
            recipe = stage_recipe(job, local, space.folder / "recipes")
            raw = run_conda_build(job, recipe, space, log_file, script_env, offline=self._offline)
            if raw is None:
                raise failure(f"the build of {job}", log_file)
            package = self._ledger.folder / job.subdir / file
            normalise(raw, package, self._provenance(job, meta, key))
        return package, serial

    def _script_environment(self, job: Job) -> dict[str, str]:
        """What build scripts learn about this machine. None of it but the site's CUDA changes the package."""
        names = [name for name in job.recipe.texts("build", "script_env") if name in os.environ]
        env = {name: os.environ[name] for name in names}
        env |= self._cross.build_variables(job)
        if not job.recipe.compiles:
            return env
        ccache = tool_environment("ccache", ["ccache"], offline=self._offline) / "bin" / "ccache"
        env |= {"COMPILER_CACHE": str(ccache), "CCACHE_DIR": str(cache_dir("ccache"))}
        env |= {name: os.environ[name] for name in ("MAX_JOBS",) if name in os.environ}
        cuda_home = self._project.config.stacks[job.stack].cuda_home
        if cuda_home and job.recipe.compiles_cuda:
            folder = self._project.root / Path(cuda_home).expanduser()
            if not (folder / "bin" / "nvcc").exists():
                raise InputError(f"stacks.{job.stack}.cuda_home is {folder}, which has no bin/nvcc")
            env["SITE_CUDA_HOME"] = str(folder)
        return env

    def _fill_channel(self, job: Job, space: Workspace) -> None:
        lock = self._planner.locks.fitting(job)
        records = lock.records if lock else []
        packages: list[tuple[Record, Path]] = list(zip(records, self._solver.fetch(records), strict=True))
        for other in job.installed_with("build", "host", "run", "test"):
            build = self._latest(other)
            path = self._ledger.package(build)
            packages.append((own_record(path, build.sha256), path))
        space.fill_channel([job.platform.subdir, host_platform().subdir], packages)

    def _provenance(self, job: Job, meta: dict[str, Any], key: str) -> dict[str, bytes]:
        """What the package says of its own making, free of this machine's paths."""
        claims = {"format": CLAIMS_FORMAT, "key": key, **claims_of(job)}
        recipe = recipe_files(job) | {f"_shared/{name}": data for name, data in shared_files(job).items()}
        recipe |= {"meta.yaml": dump_yaml(meta).encode(), variants.FILE_NAME: variant_config(job).encode()}
        return {
            "info/channelsmith.json": json.dumps(claims, indent=2, sort_keys=True).encode(),
            **{f"info/recipe/{name}": data for name, data in recipe.items()},
        }
