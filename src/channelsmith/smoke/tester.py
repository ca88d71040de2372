"""The interface for running a stack's smoke tests, and the tester that runs them on this machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from channelsmith.conda.platforms import host_platform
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

    # Without this, pytest takes the class for a test wherever it is imported.
    __test__ = False

    device: Device
    is_emulated: bool = False


class Tester(Protocol):
    """Runs smoke tests, here or on a cluster. `subjects` are the packages of one stack and platform."""

    def venue(self, subjects: Sequence[PackageUnderTest]) -> TestTarget:
        """Choose where these packages are tested."""

    def test(self, subjects: Sequence[PackageUnderTest], venue: TestTarget) -> SmokeResult:
        """Install the packages and run their checks, on the target that the method `venue` chose."""


@dataclass(frozen=True)
class LocalTester:
    """Runs smoke tests on this machine, under an emulator if the packages are for another platform."""

    project: Project
    channel: ServedChannel
    # None: the GPU if the stack has CUDA and this machine has one, otherwise the CPU.
    device: Device | None

    def venue(self, subjects: Sequence[PackageUnderTest]) -> TestTarget:
        job = subjects[0].job
        is_emulated = job.platform != host_platform()
        if is_emulated and self.device == "gpu":
            raise ChannelsmithError(
                f"packages for {job.platform.subdir} run here only under emulation, which reaches no GPU",
                "Take the test to a machine of that platform with --bundle FILE.",
            )
        best: Device = "gpu" if job.recipe.stack.has_cuda and not is_emulated and gpu_name() else "cpu"
        return TestTarget(self.device or best, is_emulated)

    def test(self, subjects: Sequence[PackageUnderTest], venue: TestTarget) -> SmokeResult:
        return smoke_installed(self.project, subjects, venue.device, self.channel)
