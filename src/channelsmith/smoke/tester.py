"""Who runs a stack's smoke test: this machine, or a cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from channelsmith.conda.platforms import host_platform
from channelsmith.plan.jobs import Job
from channelsmith.project import Project
from channelsmith.smoke.client import ServedChannel
from channelsmith.smoke.installed import smoke_installed
from channelsmith.smoke.payload.machine import gpu_name
from channelsmith.smoke.result import Device, SmokeResult
from channelsmith.smoke.under_test import PackageUnderTest
from channelsmith.util.errors import ChannelsmithError


@dataclass(frozen=True)
class TestTarget:
    """Where a smoke test runs."""

    # Or pytest would take it for a test wherever it is imported.
    __test__ = False

    device: Device
    is_emulated: bool = False


class Tester(Protocol):
    """`subjects` are of one stack and platform."""

    def venue(self, subjects: Sequence[PackageUnderTest]) -> TestTarget: ...

    def test(self, subjects: Sequence[PackageUnderTest], venue: TestTarget) -> SmokeResult: ...


def wants_gpu(job: Job) -> bool:
    return job.recipe.pins.get("accelerator") == "cuda"


@dataclass(frozen=True)
class LocalTester:
    project: Project
    channel: ServedChannel
    # With none, the GPU on a CUDA stack if there is one.
    device: Device | None

    def venue(self, subjects: Sequence[PackageUnderTest]) -> TestTarget:
        job = subjects[0].job
        is_emulated = job.platform != host_platform()
        if is_emulated and self.device == "gpu":
            raise ChannelsmithError(
                f"packages for {job.platform.subdir} run here only under emulation, which reaches no GPU",
                "Take the test to a machine of that platform with --bundle FILE.",
            )
        best: Device = "gpu" if wants_gpu(job) and not is_emulated and gpu_name() else "cpu"
        return TestTarget(self.device or best, is_emulated)

    def test(self, subjects: Sequence[PackageUnderTest], venue: TestTarget) -> SmokeResult:
        return smoke_installed(self.project, subjects, venue.device, self.channel)
