"""Smoke tests on packages that conda installed from the served channel."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from channelsmith.conda import archive
from channelsmith.conda.platforms import host_platform
from channelsmith.diagnose.failure import failure
from channelsmith.plan.cross.parts import debian_settings
from channelsmith.plan.cross.toolchain import CrossTools
from channelsmith.plan.jobs import Job
from channelsmith.plan.ledger import Ledger
from channelsmith.plan.lock.request import virtual_packages
from channelsmith.project import Project
from channelsmith.smoke.client import Environment, ServedChannel, new_environment
from channelsmith.smoke.payload.session import run_packages
from channelsmith.smoke.result import Device, SmokeResult
from channelsmith.smoke.under_test import PackageUnderTest, runner_files
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.process import fresh_log

STAGING = "staging"


def confirm_ours(environment: Environment, channel: ServedChannel, wanted: Mapping[str, set[str]]) -> None:
    """`wanted` maps a package's name to the hashes that it may have."""
    installed = environment.installed()
    for name, hashes in wanted.items():
        record = installed.get(name, {})
        if not record.get("url", "").startswith(f"{channel.base_url}/") or record.get("sha256") not in hashes:
            raise ChannelsmithError(
                f"conda did not install our {name}: it took {record.get('url', 'none')} "
                f"with sha256 {record.get('sha256', 'none')}"
            )


def run_checks(
    environment: Environment,
    subjects: Sequence[PackageUnderTest],
    device: Device,
    emulator: Sequence[str] = (),
) -> SmokeResult:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, data in runner_files(subjects).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return run_packages(
            folder,
            [subject.description for subject in subjects],
            [*emulator, str(environment.prefix / "bin" / "python"), "-I"],
            environment.variables(),
            prefix=str(environment.prefix),
            device=device,
            runtime="installed",
            launcher=list(emulator),
        )


def _helpers(subjects: Sequence[PackageUnderTest], device: Device) -> list[str]:
    """What the tests need beside the packages themselves."""
    pins = subjects[0].job.recipe.pins
    specs = [f"python={pins['python']}"]
    needs_nvcc = device == "gpu" and any(subject.job.recipe.options.smoke_needs_nvcc for subject in subjects)
    if needs_nvcc and pins.get("cuda_provider") == "conda-forge":
        specs += [f"cuda-nvcc={pins['cuda_compiler_version']}", f"gxx={pins['cxx_compiler_version']}"]
    return specs


def install_log(project: Project, job: Job) -> Path:
    return project.logs / job.stack / f"install-{job.platform.subdir}.log"


def smoke_installed(
    project: Project, subjects: Sequence[PackageUnderTest], device: Device, channel: ServedChannel
) -> SmokeResult:
    """Install one stack's packages for one platform from staging, and run their checks."""
    ledger, first = Ledger(project), subjects[0].job
    jobs = [job for subject in subjects for job in (subject.job, *subject.job.installed_with("run"))]
    builds = {job.recipe.name: build for job in jobs if (build := ledger.latest(job))}
    specs = ["=".join(archive.stem_of(Path(build.file)).rsplit("-", 2)) for build in builds.values()]
    # A CPU run of a CUDA build is for a machine without a driver, as on a login node.
    cuda = max((virtual_packages(job).get("__cuda", "") for job in jobs), key=bool)
    overrides = {"CONDA_OVERRIDE_CUDA": cuda} if cuda and device == "cpu" else {}
    emulator = [CrossTools(project).emulator(first)] if first.platform != host_platform() else []
    if emulator:
        overrides["CONDA_OVERRIDE_GLIBC"] = debian_settings()["glibc"]
    log_file = fresh_log(install_log(project, first))
    ours = ["-c", f"{channel.name}/label/{STAGING}", "-c", channel.name]
    with new_environment(log_file) as environment:
        # conda takes another platform only for an environment that it creates.
        foreign = ["create", "--prefix", str(environment.prefix), "--platform", first.platform.subdir]
        arguments = [*(foreign if emulator else ["install"]), *ours, *specs, *_helpers(subjects, device)]
        if not environment.conda(arguments, channel, project.dependency_channels(first.stack), overrides):
            raise failure(f"the install of the stack {first.stack}", log_file)
        confirm_ours(environment, channel, {name: {build.sha256} for name, build in builds.items()})
        return run_checks(environment, subjects, device, emulator)
