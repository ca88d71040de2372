"""One build or smoke test on a worker: `python -m channelsmith.pipeline.cluster.remote_task FOLDER`.

It rebuilds a copy of the project from the blobs, and then runs the same code as on one machine.
"""

import json
import logging
import os
import shutil
import signal
import sys
import tarfile
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from channelsmith.builder.executor import BuildRequest, LocalExecutor
from channelsmith.builder.schedule import ResourceBudget
from channelsmith.channel.destination import open_destination
from channelsmith.channel.publish import publish
from channelsmith.channel.rules import ProjectUpdate
from channelsmith.pipeline.cluster.folder import TaskFolder
from channelsmith.pipeline.cluster.messages import (
    BuildWork,
    MalformedMessageError,
    PackageBuilt,
    ProjectCopy,
    SmokeTested,
    SmokeWork,
    SourceBlob,
    TaskFailed,
    TaskOutcome,
    TaskRequest,
    WorkerFault,
    validating,
)
from channelsmith.pipeline.project_rules import rules_of
from channelsmith.plan.inputs import Planner, digest
from channelsmith.plan.jobs import Job, select_jobs, with_prerequisites
from channelsmith.plan.recipe import Recipe
from channelsmith.plan.render import Renderer
from channelsmith.plan.sources import Source, Sources, sources_of
from channelsmith.project import load_project
from channelsmith.smoke.client import served
from channelsmith.smoke.installed import STAGING, smoke_installed
from channelsmith.smoke.under_test import packages_under_test
from channelsmith.util.cache_gc import cache_limit, trim_cache
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import link_or_copy, sha256_of, write_json
from channelsmith.util.progress import log

# Between SIGTERM and SIGKILL.
GRACE_SECONDS = 12
RENDERINGS_FILE = "channel/dist/renderings.json"


def rendering_of(job: Job) -> str:
    """A digest of the rendered recipe, to confirm that the worker renders it as the client did."""
    return digest([job.recipe.whole.meta, job.recipe.pins])


def _unpack(archive: Path, target: Path) -> Path:
    target.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive) as tar:
        # No filter: whoever wrote this archive also chose the code that we run.
        tar.extraction_filter = lambda member, _: member
        tar.extractall(target)
    return target


class _ReceivedSources(Sources):
    """The sources that the client sent. The worker fetches none itself."""

    def __init__(self, folder: TaskFolder, sources: Sequence[SourceBlob]) -> None:
        super().__init__()
        self._paths = [folder.root / "sources" / str(i) / source.name for i, source in enumerate(sources)]
        for source, path in zip(sources, self._paths, strict=True):
            (_unpack if source.is_folder else link_or_copy)(folder.blob(source.sha256), path)

    def obtain(self, recipe: Recipe) -> list[tuple[Source, Path]]:
        return list(zip(sources_of(recipe), self._paths, strict=True))


def _restore_project(
    folder: TaskFolder, copy: ProjectCopy, sources: Sequence[SourceBlob] = ()
) -> tuple[Planner, list[Job]]:
    _unpack(folder.blob(copy.archive), folder.project)
    for path, sha256 in copy.files.items():
        link_or_copy(folder.blob(sha256), folder.project / path)
    planner = Planner(load_project(folder.project), _ReceivedSources(folder, sources))
    Renderer.of(planner.project).receive(json.loads((folder.project / RENDERINGS_FILE).read_bytes()))
    in_stack = with_prerequisites(select_jobs(planner.project, stacks=[copy.stack], broken=[]))
    by_slot = {job.slot: job for job in in_stack if job.platform.subdir == copy.platform}
    if missing := [slot for slot in copy.jobs if slot not in by_slot]:
        raise ChannelsmithError(
            f"the worker finds no job {missing[0]}", "Was a recipe edited during the run?"
        )
    jobs = [by_slot[slot] for slot in copy.jobs]
    aliases = [alias for each in jobs for alias in each.aliases]
    for job in with_prerequisites([*jobs, *aliases]):
        if build := copy.ledger.get(job.slot):
            planner.ledger.note(job, build)
    return planner, jobs


def _build(folder: TaskFolder, work: BuildWork, cores: int, memory: int) -> PackageBuilt:
    planner, [job] = _restore_project(folder, work.project, work.sources)
    if rendering_of(job) != work.rendering or planner.locks.load_if_current(job) is None:
        raise ChannelsmithError(
            f"{job} renders differently here than where it was planned",
            "Was its recipe edited during the run? Or do its pins, or the requirements of a shared package, "
            "depend on build_platform?",
        )
    os.environ.update(work.variables)
    packages = {each: folder.root / work.files[each.slot] for each in job.outputs}
    others = {each: package for each, package in packages.items() if each is not job}
    machine = ResourceBudget.of_this_machine()
    budget = replace(machine, cores=cores, memory=min(machine.memory or memory, memory))
    compilers = None if "MAX_JOBS" in os.environ else budget.compilers_for(job, 0, 1)
    executor = LocalExecutor(planner, offline=work.offline, engine=work.engine)
    executor.make(BuildRequest(job, work.key, work.serial, packages[job], compilers, other_packages=others))
    if others:
        with tarfile.open(folder.output, "w") as tar:
            for package in packages.values():
                tar.add(package, package.name)
    else:
        packages[job].rename(folder.output)
    trim_cache(cache_limit())
    return PackageBuilt(sha256=sha256_of(folder.output), size=folder.output.stat().st_size)


def _smoke(folder: TaskFolder, work: SmokeWork) -> SmokeTested:
    """Install from a channel on the worker's own loopback, so that no token crosses the network."""
    planner, jobs = _restore_project(folder, work.project)
    project, ledger = planner.project, planner.ledger
    os.environ.update(work.variables)
    open_destination(project.channel).update(ProjectUpdate(rules=rules_of(project, jobs)))
    publish([ledger.package(build) for build in ledger.builds()], project.channel, STAGING)
    with served(project) as channel:
        result = smoke_installed(project, packages_under_test(jobs, ledger), work.device, channel)
    return SmokeTested(result=result)


def _run(folder: TaskFolder, request: TaskRequest) -> TaskOutcome:
    try:
        if isinstance(request.work, BuildWork):
            return _build(folder, request.work, request.cores, request.memory)
        return _smoke(folder, request.work)
    except ChannelsmithError as error:
        return TaskFailed(message=error.message, advice=error.advice, exit_code=error.exit_code)
    except OSError as error:
        return WorkerFault(reason=str(error))


def _watchdog(folder: TaskFolder, request: TaskRequest) -> None:
    """Stop this process group when the lease is deleted or runs out, or when the Dask worker dies."""
    seen, since = "", time.monotonic()
    while os.getppid() == request.worker_pid and time.monotonic() - since < request.lease_seconds:
        try:
            lease = folder.lease.read_text()
        except OSError:
            break
        if lease != seen:
            seen, since = lease, time.monotonic()
        time.sleep(0.2)
    os.killpg(0, signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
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
    try:
        with validating("the task's request"):
            request = TaskRequest.model_validate(json.loads(folder.request.read_text()))
    except MalformedMessageError as error:
        sys.exit(error.message)
    with FileLock(folder.running):
        try:
            threading.Thread(target=_watchdog, args=(folder, request), daemon=True).start()
            log.addHandler(logging.FileHandler(folder.progress, encoding="utf-8"))
            log.setLevel(logging.INFO)
            write_json(folder.outcome, _run(folder, request).model_dump())
        except KeyboardInterrupt:
            shutil.rmtree(root, ignore_errors=True)
            sys.exit("it was told to stop")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
