"""One build or smoke test on a worker: `python -m channelsmith.pipeline.cluster.remote_task FOLDER`.

It lays out a copy of the project from the parcels, and then runs the same code as on one machine.
"""

import logging
import os
import shutil
import signal
import sys
import tarfile
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from channelsmith.builder.cache_gc import cache_limit, trim_cache
from channelsmith.builder.executor import BuildRequest, LocalExecutor
from channelsmith.builder.schedule import ResourceBudget
from channelsmith.channel.publish import publish
from channelsmith.pipeline.cluster.folder import ORDER_FORMAT, TaskFolder
from channelsmith.plan.inputs import Planner, digest
from channelsmith.plan.jobs import Job, select_jobs, with_prerequisites
from channelsmith.plan.ledger import Build
from channelsmith.plan.recipe import Recipe
from channelsmith.plan.sources import Source, Sources, sources_of
from channelsmith.project import load_project
from channelsmith.smoke.client import served
from channelsmith.smoke.installed import STAGING, smoke_installed
from channelsmith.smoke.result import SmokeResult
from channelsmith.smoke.under_test import packages_under_test
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import link_or_copy, read_versioned_json, sha256_of, write_json
from channelsmith.util.progress import log

UNWIND_SECONDS = 12


def rendering_of(job: Job) -> str:
    return digest([job.recipe.meta, job.recipe.pins])


def _unpack(parcel: Path, target: Path) -> Path:
    target.mkdir(parents=True, exist_ok=True)
    with tarfile.open(parcel) as tar:
        # Whoever wrote this archive also chose the code that we run.
        tar.extraction_filter = lambda member, _: member
        tar.extractall(target)
    return target


class _DeliveredSources(Sources):
    def __init__(self, folder: TaskFolder, entries: list[dict[str, Any]]) -> None:
        super().__init__()
        self._paths = [folder.root / "sources" / str(i) / entry["name"] for i, entry in enumerate(entries)]
        for entry, path in zip(entries, self._paths, strict=True):
            (_unpack if entry["is_folder"] else link_or_copy)(folder.parcel(entry["sha256"]), path)

    def obtain(self, recipe: Recipe) -> list[tuple[Source, Path]]:
        return list(zip(sources_of(recipe), self._paths, strict=True))


def _lay_out(folder: TaskFolder, order: dict[str, Any]) -> tuple[Planner, list[Job]]:
    _unpack(folder.parcel(order["project"]), folder.project)
    for place, sha256 in order["files"].items():
        link_or_copy(folder.parcel(sha256), folder.project / place)
    planner = Planner(load_project(folder.project), _DeliveredSources(folder, order.get("sources", [])))
    in_stack = with_prerequisites(select_jobs(planner.project, stacks=[order["stack"]]))
    by_name = {job.name: job for job in in_stack if job.platform.subdir == order["platform"]}
    jobs = [by_name[name] for name in order["recipes"]]
    for job in with_prerequisites(jobs):
        if entry := order["ledger"].get(job.slot):
            planner.ledger.note(job, Build.model_validate(entry))
    return planner, jobs


def _build(folder: TaskFolder, order: dict[str, Any]) -> dict[str, Any]:
    planner, [job] = _lay_out(folder, order)
    if rendering_of(job) != order["rendering"] or planner.locks.load_if_current(job) is None:
        raise ChannelsmithError(
            f"{job} renders here otherwise than where it was planned",
            "Was its recipe edited during the run? Or do its pins, or the requirements of a shared package, "
            "depend on build_platform?",
        )
    package = folder.root / order["file"]
    room = ResourceBudget.of_this_machine()
    share = replace(room, cores=order["cores"], memory=min(room.memory or order["memory"], order["memory"]))
    cores = None if "MAX_JOBS" in os.environ else share.compilers_for(job, 0, 1)
    maker = LocalExecutor(planner, offline=order["offline"], engine=order["engine"])
    maker.make(BuildRequest(job, order["key"], order["serial"], package, cores))
    package.rename(folder.output)
    trim_cache(cache_limit())
    return {"sha256": sha256_of(folder.output), "size": folder.output.stat().st_size}


def _smoke(folder: TaskFolder, order: dict[str, Any]) -> SmokeResult:
    """From a channel on the worker's own loopback, with a token that never leaves this process's family."""
    planner, jobs = _lay_out(folder, order)
    project, ledger = planner.project, planner.ledger
    publish([ledger.package(build) for build in ledger.builds()], project.channel, STAGING)
    with served(project) as channel:
        return smoke_installed(project, packages_under_test(jobs, ledger), order["device"], channel)


def _outcome(folder: TaskFolder, order: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"value": {"build": _build, "smoke": _smoke}[order["kind"]](folder, order)}
    except ChannelsmithError as error:
        return {"error": error.message, "advice": error.advice, "exit_code": error.exit_code}
    except OSError as error:
        # A full disk, say: another worker may do better.
        return {"trouble": str(error)}


def _watch(folder: TaskFolder, lease_seconds: float, worker: int) -> None:
    """Stop when told to, when the Dask worker dies, or when nobody asks for news any more."""
    seen, since = "", time.monotonic()
    while os.getppid() == worker and time.monotonic() - since < lease_seconds:
        try:
            lease = folder.lease.read_text()
        except OSError:
            break
        if lease != seen:
            seen, since = lease, time.monotonic()
        time.sleep(0.2)
    os.killpg(0, signal.SIGTERM)
    time.sleep(UNWIND_SECONDS)
    os.killpg(0, signal.SIGKILL)


def _interrupt_once(*_: object) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)
    raise KeyboardInterrupt


def main(root: Path) -> None:
    folder = TaskFolder(root)
    # Dask's settings may hold the worker's TLS key, and smoke tests inherit this environment.
    for name in [name for name in os.environ if name.startswith("DASK_")]:
        del os.environ[name]
    signal.signal(signal.SIGTERM, _interrupt_once)
    order = read_versioned_json(folder.order, ORDER_FORMAT)
    with FileLock(folder.running):
        try:
            watched = (folder, order["lease_seconds"], order["worker_pid"])
            threading.Thread(target=_watch, args=watched, daemon=True).start()
            log.addHandler(logging.FileHandler(folder.progress, encoding="utf-8"))
            log.setLevel(logging.INFO)
            write_json(folder.result, _outcome(folder, order))
        except KeyboardInterrupt:
            shutil.rmtree(root, ignore_errors=True)
            sys.exit("it was told to stop")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
