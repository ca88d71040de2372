"""Builds one job's package. The executor here does so on this machine."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from channelsmith.builder import DEFAULT_ENGINE, ENGINES
from channelsmith.builder.cache_gc import cache_in_use
from channelsmith.builder.compile_cache import compile_cache_variables
from channelsmith.builder.compiler_setup import compiler_setup_package, with_compiler_setup
from channelsmith.builder.conda_build import run_boa, run_conda_build
from channelsmith.builder.engine import Task
from channelsmith.builder.engine_recipe import final_meta, output_meta, package_file, variant_config
from channelsmith.builder.normalise import normalise
from channelsmith.builder.preflight import check_sources
from channelsmith.builder.rattler_build import run_rattler_build
from channelsmith.builder.site_toolkit import separate_toolkit
from channelsmith.builder.source_drift import check_drift
from channelsmith.builder.stored_suite import stored_suite
from channelsmith.builder.workspace import Workspace, own_record, workspace
from channelsmith.conda.platforms import host_platform
from channelsmith.conda.record import Record
from channelsmith.conda.solver import Solver
from channelsmith.diagnose.failure import failure
from channelsmith.plan.cross.toolchain import CrossTools
from channelsmith.plan.inputs import Planner, claims_of, passed_variables, recipe_files, shared_files
from channelsmith.plan.jobs import Job
from channelsmith.plan.lock.request import channel_keys
from channelsmith.plan.recipe import in_shell
from channelsmith.project import variants
from channelsmith.util.errors import InputError
from channelsmith.util.files import sha256_of
from channelsmith.util.process import fresh_log
from channelsmith.util.progress import report_phase
from channelsmith.util.yamlio import dump_yaml

CLAIMS_FORMAT = 1
_RUNNERS = dict(zip(ENGINES, (run_conda_build, run_boa, run_rattler_build), strict=True))
_CACHES = ("COMPILER_CACHE", "PRECOMPILED_HEADERS")


@dataclass(frozen=True)
class BuildRequest:
    """One package to build. All that its job needs is already locked, built and in the ledger."""

    job: Job
    key: str
    serial: int
    package: Path
    # Its share of the cores that memory has room for; with none, the whole machine.
    cores: int | None = None
    # Whether other builds will keep every core busy, so that the least work is also the least time.
    is_crowded: bool = False
    # Where the packages of the recipe's other outputs go.
    other_packages: Mapping[Job, Path] = field(default_factory=dict)

    @property
    def packages(self) -> dict[Job, Path]:
        """All that the build writes, `package` first."""
        return {self.job: self.package, **self.other_packages}


class Executor(Protocol):
    """Whatever runs builds: this machine, or a cluster."""

    def make(self, order: BuildRequest) -> None:
        """Write `order.packages` and the job's log. Several threads may call this at once."""


class LocalExecutor:
    """Runs builds on this machine, with one of the engines."""

    def __init__(self, planner: Planner, *, offline: bool = False, engine: str = DEFAULT_ENGINE) -> None:
        self._planner = planner
        self._engine = _RUNNERS[engine]
        self._project = planner.project
        self._ledger = planner.ledger
        self._offline = offline
        self._solver = Solver(offline=offline)
        self._cross = CrossTools(self._project, offline=offline)

    def make(self, order: BuildRequest, *, apart: bool = False) -> None:
        """Builds the package. With `apart`, it uses another folder than usual and no compile cache."""
        job = order.job
        if job.build_platform != host_platform():
            raise InputError(
                f"the stack {job.stack} is native, so {job} is built only on {job.platform.subdir}",
                "Build it on such a machine, or give --scheduler a cluster that has one.",
            )
        meta = final_meta(self._project, job, order.key, order.serial)
        log_file = fresh_log(self._project.logs / f"{job.main.slot}{'.again' if apart else ''}.log")
        script_env = self._script_environment(job)
        if order.cores:
            share = "COMPILE_SHARE" if job.compiles else "MAX_JOBS"
            script_env.setdefault(share, str(order.cores))
        if order.is_crowded:
            script_env["COMPILE_CROWDED"] = str(os.getpid())
        if apart:
            script_env = {name: value for name, value in script_env.items() if name not in _CACHES}
            script_env["CCACHE_DISABLE"] = "1"
        with cache_in_use(), workspace(apart=apart) as space:
            if site := script_env.get("SITE_CUDA_HOME"):
                toolkit = separate_toolkit(
                    Path(site), job.recipe.stack.cuda_version or "", space.folder / "cuda"
                )
                script_env["SITE_CUDA_HOME"] = str(toolkit)
            report_phase("preparing the source")
            sources = self._planner.sources.stage(job.recipe, space.folder / "sources")
            if sources:
                check_drift(job, Path(sources[0]["path"]))
            check_sources(job, sources)
            report_phase("fetching packages")
            self._fill_channel(job, space)
            local = with_compiler_setup(job, meta) | {"source": sources or None}
            # Only rattler-build knows what a recipe.yaml means.
            engine = run_rattler_build if job.recipe.is_recipe_yaml else self._engine
            made = engine(Task(job, local, space, script_env, log_file, self._offline))
            raws = {each: made / each.subdir / package_file(meta, each) for each in order.packages if made}
            if not raws or not all(raw.exists() for raw in raws.values()):
                raise failure(f"the build of {job}", log_file)
            report_phase("normalising")
            for each, raw in raws.items():
                provenance = self._provenance(each, meta, order.key)
                provenance |= stored_suite(raw) if each.recipe.stores_suite else {}
                normalise(raw, order.packages[each], output_meta(meta, each), provenance, channel_keys(each))

    def _script_environment(self, job: Job) -> dict[str, str]:
        """The variables that tell build scripts about this machine and its caches."""
        env = passed_variables(job.recipe) | self._cross.build_variables(job)
        if not job.compiles:
            return env
        env |= compile_cache_variables(offline=self._offline) | {"CUDA_TARGET": job.platform.cuda_target}
        env |= {name: os.environ[name] for name in ("MAX_JOBS",) if name in os.environ}
        # Huge pages save a compiler some 5% of its time. A glibc before 2.35 ignores this.
        env["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"
        if job.compiles_cuda and (folder := self._project.cuda_home(job.stack)):
            if not (folder / "bin" / "nvcc").exists():
                raise InputError(f"stacks.{job.stack}.cuda_home is {folder}, which has no bin/nvcc")
            env["SITE_CUDA_HOME"] = str(folder)
        return env

    def _fill_channel(self, job: Job, space: Workspace) -> None:
        lock = self._planner.locks.load_if_current(job)
        records = lock.records if lock else []
        packages: list[tuple[Record, Path]] = list(zip(records, self._solver.fetch(records), strict=True))
        for other in job.built_with("build", "host", "run", "test"):
            build = self._ledger.latest(other)
            assert build is not None, "jobs are built after what they need"
            path = self._ledger.package(build)
            packages.append((own_record(path, build.sha256), path))
        if any(stage.recipe.compiles_itself for stage in job.stages):
            path = compiler_setup_package(space.folder)
            packages.append((own_record(path, sha256_of(path)), path))
        space.fill_channel([job.platform.subdir, host_platform().subdir], packages)

    def _provenance(self, job: Job, meta: dict[str, Any], key: str) -> dict[str, bytes]:
        """The files under info/ that record how the package was built, without local paths."""
        claims = {"format": CLAIMS_FORMAT, "key": key, **claims_of(job)}
        recipe = recipe_files(job) | {f"_shared/{name}": data for name, data in shared_files(job).items()}
        recipe[variants.FILE_NAME] = variant_config(job).encode()
        if not job.recipe.is_recipe_yaml:
            recipe["meta.yaml"] = dump_yaml(in_shell(meta)).encode()
        return {
            "info/channelsmith.json": json.dumps(claims, indent=2, sort_keys=True).encode(),
            **{f"info/recipe/{name}": data for name, data in recipe.items()},
        }
