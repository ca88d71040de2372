"""Builds one job's package. The executor here does so on this machine."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from channelsmith.builder import DEFAULT_ENGINE, ENGINES
from channelsmith.builder.compile_cache import compile_cache_variables
from channelsmith.builder.compiler_setup import compiler_setup_package, with_compiler_setup
from channelsmith.builder.conda_build import run_boa, run_conda_build
from channelsmith.builder.engine import Task
from channelsmith.builder.engine_recipe import final_meta, output_meta, package_file, variant_config
from channelsmith.builder.normalise import normalise
from channelsmith.builder.preflight import check_sources
from channelsmith.builder.rattler_build import run_rattler_build
from channelsmith.builder.repack import Repack
from channelsmith.builder.shared_packages import SharedPackages
from channelsmith.builder.site_toolkit import separate_toolkit
from channelsmith.builder.source_drift import check_drift
from channelsmith.builder.stored_suite import stored_suite
from channelsmith.builder.testing import passes_its_test
from channelsmith.builder.workspace import Workspace, own_record, workspace
from channelsmith.conda.platforms import host_platform
from channelsmith.conda.record import Record
from channelsmith.conda.solver import Solver
from channelsmith.conda.store import PackageStore
from channelsmith.diagnose.failure import failure
from channelsmith.plan.cross.toolchain import CrossTools
from channelsmith.plan.inputs import Planner, claims_of, passed_variables, recipe_files, shared_files
from channelsmith.plan.jobs import Job
from channelsmith.plan.lock.request import channel_keys
from channelsmith.plan.lock.store import Lock
from channelsmith.plan.recipe import in_shell
from channelsmith.project import variants
from channelsmith.util.cache import cache_in_use
from channelsmith.util.errors import InputError
from channelsmith.util.files import link_or_copy, replacing, sha256_of
from channelsmith.util.process import fresh_log
from channelsmith.util.progress import report_phase
from channelsmith.util.space import require_space
from channelsmith.util.yamlio import dump_yaml

CLAIMS_FORMAT = 1
# They save a compiler some 5% of its time. A glibc before 2.35 ignores this.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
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
    # How many of the builds can use the same precompiled headers, this one included.
    alike: int = 1

    @property
    def packages(self) -> dict[Job, Path]:
        """All that the build writes, `package` first."""
        return {self.job: self.package, **self.other_packages}


class Executor(Protocol):
    """Whatever runs builds: this machine, or a cluster."""

    def make(self, order: BuildRequest) -> None:
        """Write `order.packages` and the job's log. Several threads may call this at once."""


def _site_toolkit(job: Job, script_env: Mapping[str, str], space: Workspace) -> dict[str, str]:
    if not (site := script_env.get("SITE_CUDA_HOME")):
        return {}
    version = job.recipe.stack.cuda_version or ""
    return {"SITE_CUDA_HOME": str(separate_toolkit(Path(site), version, space.folder / "cuda"))}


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
            script_env |= {"COMPILE_SLOTS": str(self._project.dist / ".cores.lock")} if job.compiles else {}
        if order.is_crowded:
            script_env["COMPILE_CROWDED"] = str(order.alike)
        if apart:
            script_env = {name: value for name, value in script_env.items() if name not in _CACHES}
            script_env["CCACHE_DISABLE"] = "1"
        shared = SharedPackages(job)
        while True:
            with cache_in_use(), workspace(apart=apart) as space:
                report_phase("preparing the source")
                sources = self._planner.sources.stage(job.recipe, space.folder / "sources")
                if sources:
                    check_drift(job, Path(sources[0]["path"]))
                check_sources(job, sources)
                if repack := Repack.of(job, meta, self._lock(job), sources):
                    self._repack(order, repack, space, log_file)
                    return
                report_phase("fetching packages")
                packages = shared.unpack(self._fill_channel(job, space), space.folder / "own-packages")
                local = with_compiler_setup(job, meta) | {"source": sources or None}
                # Only rattler-build knows what a recipe.yaml means.
                engine = run_rattler_build if job.recipe.is_recipe_yaml else self._engine
                variables = script_env | _site_toolkit(job, script_env, space)
                made = engine(
                    Task(job, local, space, variables, log_file, self._offline, packages, shared.seals)
                )
                if shared.were_left_alone():
                    self._normalise(order, meta, made, log_file)
                    return
                log_file.write_text("")

    def _normalise(
        self, order: BuildRequest, meta: dict[str, Any], made: Path | None, log_file: Path
    ) -> None:
        raws = {each: made / each.subdir / package_file(meta, each) for each in order.packages if made}
        if not raws or not all(raw.exists() for raw in raws.values()):
            raise failure(f"the build of {order.job}", log_file)
        report_phase("normalising")
        for each, raw in raws.items():
            require_space(order.packages[each].parent, raw.stat().st_size, f"writing {raw.name}")
            provenance = self._provenance(each, meta, order.key)
            provenance |= stored_suite(raw) if each.recipe.stores_suite else {}
            normalise(raw, order.packages[each], output_meta(meta, each), provenance, channel_keys(each))

    def _repack(self, order: BuildRequest, repack: Repack, space: Workspace, log_file: Path) -> None:
        job = order.job
        report_phase("packaging")
        log_file.write_text("".join(f"Repacking {wheel.name}\n" for wheel in repack.wheels))
        provenance = self._provenance(job, dict(repack.meta), order.key)
        package = space.folder / order.package.name
        repack.write(package, space.folder / "modules", self._solver, provenance, channel_keys(job))
        if job.tested_by_engine:
            report_phase("testing")
            needed = self._packages(repack.lock.environments.get("test", ()), job.built_with("run", "test"))
            needed.append((own_record(package, sha256_of(package)), package))
            if not passes_its_test(job, PackageStore().unpacked(needed), space.folder / "test", log_file):
                raise failure(f"the build of {job}", log_file)
        with replacing(order.package) as scratch:
            link_or_copy(package, scratch)

    def _script_environment(self, job: Job) -> dict[str, str]:
        """The variables that tell build scripts about this machine and its caches."""
        env = passed_variables(job.recipe) | self._cross.build_variables(job)
        if not job.compiles:
            return env
        env |= compile_cache_variables(offline=self._offline) | {"CUDA_TARGET": job.platform.cuda_target}
        env |= {name: os.environ[name] for name in ("MAX_JOBS",) if name in os.environ}
        env |= HUGE_PAGES
        if job.compiles_cuda and (folder := self._project.cuda_home(job.stack)):
            if not (folder / "bin" / "nvcc").exists():
                raise InputError(f"stacks.{job.stack}.cuda_home is {folder}, which has no bin/nvcc")
            env["SITE_CUDA_HOME"] = str(folder)
        return env

    def _lock(self, job: Job) -> Lock:
        return self._planner.locks.load_if_current(job) or Lock({})

    def _packages(self, locked: Sequence[Record], ours: Sequence[Job]) -> list[tuple[Record, Path]]:
        packages = list(zip(locked, self._solver.fetch(locked), strict=True))
        for other in ours:
            build = self._ledger.latest(other)
            assert build is not None, "jobs are built after what they need"
            path = self._ledger.package(build)
            packages.append((own_record(path, build.sha256), path))
        return packages

    def _fill_channel(self, job: Job, space: Workspace) -> list[tuple[Record, Path]]:
        """Returns those of its packages that the engine will install."""
        installed = job.built_with("build", "host", *(("run", "test") if job.tested_by_engine else ()))
        packages = self._packages(self._lock(job).records, installed)
        if any(stage.recipe.compiles_itself for stage in job.stages):
            path = compiler_setup_package(space.folder)
            packages.append((own_record(path, sha256_of(path)), path))
        others = self._packages((), [each for each in job.built_with("run", "test") if each not in installed])
        space.fill_channel([job.platform.subdir, host_platform().subdir], [*packages, *others])
        return packages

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
