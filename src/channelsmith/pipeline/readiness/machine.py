"""Checks this machine against a stack: its processor, glibc, disks, driver and GPUs."""

import platform
import shutil
import tempfile
from pathlib import Path

from channelsmith.conda.platforms import host_platform
from channelsmith.diagnose.check.minor_versions import driver_runs, oldest_driver
from channelsmith.diagnose.check.tables import tables
from channelsmith.diagnose.doctor.agreement import runs_on
from channelsmith.diagnose.doctor.machine import Gpu, find_driver
from channelsmith.package.audit.gpu_code import images_named
from channelsmith.pipeline.readiness.report import StackReport
from channelsmith.pipeline.readiness.workload import Workload
from channelsmith.plan.cross.parts import debian_settings
from channelsmith.plan.lock.request import OLDEST_GLIBC
from channelsmith.plan.wheels.lock import current_wheel_lock
from channelsmith.project import Project
from channelsmith.project.stack import Stack
from channelsmith.util.cache import cache_dir
from channelsmith.util.units import format_size
from channelsmith.util.versions import format_version, parse_version

_GIB = 2**30
# Rules of thumb for a first run. With less than the last, not even PyTorch can be unpacked.
_ROOM_WITH_CUDA, _ROOM_WITHOUT_CUDA, _LEAST_ROOM = 20 * _GIB, 10 * _GIB, _GIB


def check_cache(report: StackReport) -> bool:
    """Whether the cache can be used at all."""
    try:
        folder = cache_dir()
        with tempfile.TemporaryFile(dir=folder):
            problem = f"its path, {folder}, has a space" if " " in str(folder) else None
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}"
    if problem:
        report.lack("cache-unusable", problem=problem)
    return not problem


def check_disks(project: Project, stack: Stack, report: StackReport) -> None:
    """Builds and tests work in the cache, and packages end up in the project."""
    room = _ROOM_WITH_CUDA if stack.has_cuda else _ROOM_WITHOUT_CUDA
    output = next(folder for folder in (project.dist, *project.dist.parents) if folder.is_dir())
    devices = set()
    for folder, wanted, fix in (
        (cache_dir(), room, "set CHANNELSMITH_CACHE to a folder on a larger disk"),
        (output, room // 5, "move the project to a larger disk"),
        (Path(tempfile.gettempdir()), room // 5, "set TMPDIR to a folder on a larger disk"),
    ):
        if (device := folder.stat().st_dev) in devices:
            continue
        devices.add(device)
        free = shutil.disk_usage(folder).free
        report.need("disk", None, format_size(wanted), f"{format_size(free)} free in {folder}")
        if free < wanted:
            sizes = {"free": format_size(free), "wanted": format_size(wanted)}
            report.lack("disk-too-small", certain=free < _LEAST_ROOM, folder=folder, remedy=fix, **sizes)


def check_host(work: Workload, report: StackReport) -> None:
    stack, host = work.stack, host_platform().subdir
    if stack.is_debian and not work.is_cross:
        report.lack("debian-toolchain-not-cross", platform=work.subdir)
    if not work.is_built_here:
        report.lack("stack-for-other-machine", platform=work.subdir, host=host)
        return
    # The environments of a build are solved for the stack's glibc, also those that run here in a cross-build.
    floors = [stack.glibc or OLDEST_GLIBC, *([debian_settings()["glibc"]] if stack.is_debian else [])]
    wanted, found = max(floors, key=parse_version), platform.libc_ver()[1]
    report.need("glibc", work.subdir, f"{wanted} or later", found or None)
    if parse_version(found) < parse_version(wanted):
        report.lack("glibc-too-old-for-stack", wanted=wanted, found=found or "none")


def check_gpus(work: Workload, report: StackReport) -> None:
    stack, cuda = work.stack, work.stack.cuda_version
    if not stack.has_cuda or not cuda:
        return
    # A GPU cannot be used from under qemu.
    driver = find_driver() if stack.platform == host_platform() else None
    wanted = format_version(oldest_driver(cuda))
    if not driver or not driver.gpus:
        report.need("driver", work.subdir, f"CUDA {wanted} or later", None)
        report.need("GPU", work.subdir, " ".join(stack.gpu_architectures), None)
        if work.config.evidence == "ran-gpu":
            report.lack("no-gpu-for-stack", platform=work.subdir, error=driver and driver.error)
        return
    found = f"CUDA {driver.newest_cuda} ({driver.version})" if driver.newest_cuda else "not known"
    report.need("driver", work.subdir, f"CUDA {wanted} or later", found)
    if driver.newest_cuda and not driver_runs(driver.newest_cuda, cuda):
        report.lack(
            "driver-too-old-for-stack", driver=driver.version, newest=driver.newest_cuda, wanted=wanted
        )
    for gpu in dict.fromkeys(driver.gpus):
        _check_gpu(work, gpu, report)


def _check_gpu(work: Workload, gpu: Gpu, report: StackReport) -> None:
    stack, architecture = work.stack, format_version(gpu.architecture or ())
    report.need("GPU", work.subdir, " ".join(stack.gpu_architectures), f"{architecture} ({gpu.name})".strip())
    if not gpu.architecture:
        return
    wheels = current_wheel_lock(work.project, stack)
    toolkit = tables().cuda_release(parse_version(stack.cuda_version or "")[:2])
    values = {"gpu": gpu.name, "architecture": architecture}
    if wheels and not _has_code_for(gpu, wheels.gpu_architectures):
        report.lack("gpu-beyond-stack", certain=True, part=f"PyTorch, {wheels.pytorch.file},", **values)
    elif not _has_code_for(gpu, stack.gpu_architectures):
        if toolkit and gpu.architecture not in toolkit.architectures:
            report.lack("gpu-beyond-stack", certain=True, part=f"CUDA {stack.cuda_version}", **values)
        else:
            report.lack(
                "stack-lacks-gpu-code", certain=True, listed=" ".join(stack.gpu_architectures), **values
            )


def _has_code_for(gpu: Gpu, architectures: tuple[str, ...]) -> bool:
    """True also where the list says nothing that can be compared."""
    try:
        images = images_named(architectures)
    except ValueError:
        return True
    return not images or any(runs_on(image, gpu.architecture or ()) for image in images)
