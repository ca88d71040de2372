"""Smoke tests on packages that conda installed from the served channel."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from channelsmith.channel.aliases import alias_label
from channelsmith.channel.layout import MAIN
from channelsmith.channel.layout import STAGING as STAGING
from channelsmith.conda import archive
from channelsmith.conda.platforms import host_platform
from channelsmith.diagnose.failure import failure
from channelsmith.plan.cross.parts import debian_settings
from channelsmith.plan.cross.toolchain import CrossTools
from channelsmith.plan.jobs import Job
from channelsmith.plan.ledger import Ledger
from channelsmith.plan.lock.request import virtual_packages
from channelsmith.plan.lock.store import LockStore
from channelsmith.plan.requirements import solvable
from channelsmith.project import Project
from channelsmith.project.stack import CONDA_FORGE_CUDA
from channelsmith.smoke.client import Environment, ServedChannel, channel_options, new_environment
from channelsmith.smoke.payload.session import run_packages
from channelsmith.smoke.result import Device, SmokeResult
from channelsmith.smoke.under_test import PackageUnderTest, described_together, runner_files
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.process import fresh_log
from channelsmith.util.progress import report_phase


def require_our_packages(
    environment: Environment, channel: ServedChannel, wanted: Mapping[str, set[str]]
) -> None:
    """Fail unless conda took each package from our server. `wanted` has the allowed hashes, by name."""
    installed = environment.installed()
    for name, hashes in wanted.items():
        if not (record := installed.get(name)):
            raise ChannelsmithError(f"conda did not install our {name}, or any package of that name")
        if not record.get("url", "").startswith(f"{channel.base_url}/") or record.get("sha256") not in hashes:
            raise ChannelsmithError(
                f"conda did not install our {name}: it took {record.get('url', 'none')} "
                f"with sha256 {record.get('sha256', 'none')}"
            )


def run_checks(
    environment: Environment,
    packages: Sequence[PackageUnderTest],
    device: Device,
    emulator: Sequence[str] = (),
) -> SmokeResult:
    """Run the smoke tests of packages that are installed in `environment`."""
    report_phase("testing")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, data in runner_files(packages).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return run_packages(
            folder,
            described_together(packages),
            [*emulator, str(environment.prefix / "bin" / "python"), "-I"],
            environment.variables(),
            prefix=str(environment.prefix),
            device=device,
            runtime="installed",
            launcher=list(emulator),
        )


def _test_requirements(packages: Sequence[PackageUnderTest], device: Device) -> list[str]:
    """The specs of what the tests need besides the packages themselves."""
    stack = packages[0].job.recipe.stack
    specs = [f"python={stack.python}" if stack.python else "python"]
    specs += sorted({each.recipe.name for p in packages for each in p.job.outputs if each is not p.job})
    specs += dict.fromkeys(solvable(spec) for each in packages for spec in each.job.recipe.test_requirements)
    needs_nvcc = device == "gpu" and any(package.job.recipe.options.smoke_needs_nvcc for package in packages)
    if needs_nvcc and stack.cuda_provider == CONDA_FORGE_CUDA:
        specs += [f"cuda-nvcc={stack.cuda_version}", f"gxx={stack.gcc}"]
    return specs


def _pins(package: PackageUnderTest, ledger: Ledger) -> list[tuple[str, str]]:
    """The file name and sha256 of the package, and of each of ours that is installed with it."""
    builds = filter(None, map(ledger.latest, package.job.installed_with("run")))
    latest = [(build.file, build.sha256) for build in builds]
    # A recipe has one smoke test, which runs with all the outputs that were built together.
    outputs = [(build.file, build.sha256) for build in map(ledger.latest, package.job.outputs) if build]
    own = (package.package.name, package.sha256)
    return [
        *(outputs if own in outputs else [own]),
        *(latest if package.dependencies is None else package.dependencies),
    ]


def install_log(project: Project, job: Job) -> Path:
    return project.logs / job.stack / f"install-{job.platform.subdir}.log"


def smoke_installed(
    project: Project, packages: Sequence[PackageUnderTest], device: Device, channel: ServedChannel
) -> SmokeResult:
    """Install one stack's packages for one platform from staging, and run their checks."""
    ledger, first = Ledger(project), packages[0].job
    jobs = [job for package in packages for job in (package.job, *package.job.installed_with("run"))]
    files = dict(pin for package in packages for pin in _pins(package, ledger))
    pins = {tuple(archive.stem_of(Path(file)).rsplit("-", 2)): sha256 for file, sha256 in files.items()}
    specs = list(map("=".join, pins))
    # Without this override, conda refuses a CUDA build on a machine with no driver, such as a login node.
    cuda = max((virtual_packages(job).get("__cuda", "") for job in jobs), key=bool)
    overrides = {"CONDA_OVERRIDE_CUDA": cuda} if cuda and device == "cpu" else {}
    emulator = [CrossTools(project).emulator(first)] if first.platform != host_platform() else []
    if emulator:
        overrides["CONDA_OVERRIDE_GLIBC"] = debian_settings()["glibc"]
    log_file = fresh_log(install_log(project, first))
    aliases = [alias_label(first.stack, each) for each in (STAGING, MAIN) if any(job.aliases for job in jobs)]
    ours = channel_options(channel, [*aliases, STAGING, MAIN])
    locks = filter(None, map(LockStore(project).load_if_current, jobs))
    built_with = [record.sha256 for lock in locks for record in lock.records]
    with new_environment(log_file, built_with) as environment:
        # conda accepts --platform only when it creates the environment.
        foreign = ["create", "--prefix", str(environment.prefix), "--platform", first.platform.subdir]
        arguments = [
            *(foreign if emulator else ["install"]),
            *ours,
            *specs,
            *_test_requirements(packages, device),
        ]
        if not environment.conda(arguments, channel, project.dependency_channels(first.stack), overrides):
            raise failure(f"the install of the stack {first.stack}", log_file)
        require_our_packages(environment, channel, {pin[0]: {sha256} for pin, sha256 in pins.items()})
        return run_checks(environment, packages, device, emulator)
