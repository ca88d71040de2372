"""The maker and the tester that hand their work to a cluster."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from channelsmith.builder.executor import BuildRequest
from channelsmith.conda.platforms import host_platform
from channelsmith.pipeline.cluster.blobs import Blob, Packer
from channelsmith.pipeline.cluster.dispatch import Dispatcher, RemoteTask
from channelsmith.pipeline.cluster.machine import WorkerRequirements
from channelsmith.pipeline.cluster.remote_task import rendering_of
from channelsmith.plan.cross.parts import EMULATION, debian_settings, part_named, parts_of
from channelsmith.plan.inputs import claims_of
from channelsmith.plan.jobs import Job
from channelsmith.plan.lock.request import virtual_packages
from channelsmith.smoke.installed import install_log
from channelsmith.smoke.result import SMOKE_RESULT, SmokeResult
from channelsmith.smoke.tester import TestTarget, wants_gpu
from channelsmith.smoke.under_test import PackageUnderTest
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.progress import log


def _common(
    packer: Packer, jobs: Sequence[Job], installed: Iterable[Job], files: Mapping[str, Blob]
) -> tuple[dict[str, Any], list[Blob]]:
    """What a worker needs to see the project as we do."""
    project = packer.project()
    packages, ledger = packer.packages(installed)
    placed = {**files, **packages}
    order = {
        "recipes": [job.name for job in jobs],
        "stack": jobs[0].stack,
        "platform": jobs[0].platform.subdir,
        "project": project.sha256,
        "files": {place: parcel.sha256 for place, parcel in placed.items()},
        "ledger": ledger,
    }
    return order, [project, *placed.values()]


def build_need(job: Job) -> WorkerRequirements:
    # The build runs the stack's own compilers and Python, or Debian's.
    glibc = (
        debian_settings()["glibc"]
        if parts_of(job)
        else "0"
        if job.is_cross
        else virtual_packages(job)["__glibc"]
    )
    return WorkerRequirements(job.build_platform.subdir, glibc)


class RemoteExecutor:
    def __init__(self, dispatcher: Dispatcher, packer: Packer, *, engine: str, offline: bool) -> None:
        self._dispatcher = dispatcher
        self._packer = packer
        self._settings = {"engine": engine, "offline": offline}

    def make(self, order: BuildRequest) -> None:
        job, packer = order.job, self._packer
        common, parcels = _common(
            packer, [job], job.installed_with("build", "host", "run", "test"), packer.locks(job)
        )
        sources = packer.sources(job)
        parcels += [parcel for parcel, _ in sources]
        parcels += [*packer.locked_downloads(job), *packer.debian_downloads(job, parts_of(job))]
        details = {
            "kind": "build",
            "key": order.key,
            "serial": order.serial,
            "file": order.package.name,
            "rendering": rendering_of(job),
            "sources": [entry for _, entry in sources],
        }
        log_file = self._dispatcher.project.logs / f"{job.slot}.log"
        whole = common | details | self._settings
        self._dispatcher.run(
            RemoteTask(f"the build of {job}", build_need(job), whole, parcels, log_file, order.package)
        )


def smoke_need(subjects: Sequence[PackageUnderTest], venue: TestTarget) -> WorkerRequirements:
    if venue.is_emulated:
        return WorkerRequirements(host_platform().subdir)
    jobs = [subject.job for subject in subjects]
    pinned = virtual_packages(max(jobs, key=lambda job: not job.recipe.options.any_stack))
    architectures = tuple(tuple(claims_of(job)["gpu_architectures"]) for job in jobs)
    return WorkerRequirements(
        jobs[0].platform.subdir,
        pinned["__glibc"],
        venue.device == "gpu",
        architectures,
        pinned.get("__cuda", "0"),
    )


class RemoteTester:
    def __init__(self, dispatcher: Dispatcher, packer: Packer) -> None:
        self._dispatcher = dispatcher
        self._packer = packer

    def venue(self, subjects: Sequence[PackageUnderTest]) -> TestTarget:
        """The best that the cluster has: a GPU, the platform's own CPU, or an emulator."""
        job, pool = subjects[0].job, self._dispatcher.pool
        if wants_gpu(job):
            need = smoke_need(subjects, TestTarget("gpu"))
            if pool.offers(need):
                return TestTarget("gpu")
            reasons = "".join(f"\n{line}" for line in pool.objections(need))
            log.warning("the stack %s is not tested on a GPU, for want of %s%s", job.stack, need, reasons)
        is_native = job.platform == host_platform() or job.recipe.is_native
        return TestTarget(
            "cpu", is_emulated=not is_native and not pool.offers(smoke_need(subjects, TestTarget("cpu")))
        )

    def test(self, subjects: Sequence[PackageUnderTest], venue: TestTarget) -> SmokeResult:
        project, packer = self._dispatcher.project, self._packer
        jobs = [subject.job for subject in subjects]
        first = jobs[0]
        parts = [part_named(name, first.platform) for name in EMULATION] if venue.is_emulated else []
        emulator = packer.debian_downloads(first, parts)
        installed = [each for job in jobs for each in (job, *job.installed_with("run"))]
        common, parcels = _common(packer, jobs, installed, packer.debian_locks(first) if parts else {})
        errand = RemoteTask(
            f"the smoke test of {first.stack} on {first.platform.subdir}",
            smoke_need(subjects, venue),
            common | {"kind": "smoke", "device": venue.device},
            [*parcels, *emulator],
            install_log(project, first),
        )
        result = SMOKE_RESULT.validate_python(self._dispatcher.run(errand))
        tested = [(outcome["sha256"], outcome["smoke_digest"]) for outcome in result["packages"]]
        if tested != [(subject.sha256, subject.smoke_digest) for subject in subjects]:
            raise ChannelsmithError(
                f"{errand.title} ran other checks than the project has now",
                "Was a smoke.py edited during the run? Nothing was recorded; run again.",
            )
        return result
