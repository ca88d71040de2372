"""Choose where builds and smoke tests run: on this machine, or on the cluster that a scheduler names."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from channelsmith.builder.builder import Builder
from channelsmith.builder.executor import LocalExecutor
from channelsmith.plan.inputs import Planner

if TYPE_CHECKING:
    from channelsmith.smoke.tester import Tester

# The default is high because a job that waits for a remote worker costs only a thread here.
MAX_REMOTE_JOBS = 64


@dataclass(frozen=True)
class Workers:
    builder: Builder
    # None if the tests run on this machine.
    remote_tester: "Tester | None" = None


@contextmanager
def open_workers(
    planner: Planner,
    scheduler: str | None,
    engine: str,
    *,
    max_jobs: int | None = None,
    offline: bool = False,
) -> Iterator[Workers]:
    """Connect to the cluster for the length of the block; with no `scheduler`, use this machine."""
    if scheduler is None:
        local = LocalExecutor(planner, offline=offline, engine=engine)
        yield Workers(Builder(planner, offline=offline, maker=local, jobs=max_jobs))
        return
    # Imported here, so that a local build does not pay for loading the cluster code.
    from channelsmith.pipeline.cluster.session import open_cluster

    with open_cluster(planner, scheduler, engine=engine, offline=offline) as (remote, tester):
        builder = Builder(planner, offline=offline, maker=remote, jobs=max_jobs or MAX_REMOTE_JOBS)
        yield Workers(builder, tester)
