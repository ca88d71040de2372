"""The machines that --scheduler names, for build and run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from channelsmith.plan.inputs import Planner

if TYPE_CHECKING:
    from channelsmith.builder.executor import Executor
    from channelsmith.smoke.tester import Tester

# Without --jobs. A job that waits for a worker costs only a thread here.
MOST_REMOTE_JOBS = 64


@dataclass(frozen=True)
class Machines:
    maker: "Executor"
    # None if this machine tests.
    tester: "Tester | None" = None
    most_jobs: int | None = None


@contextmanager
def open_machines(
    planner: Planner, scheduler: str | None, engine: str, *, offline: bool = False
) -> Iterator[Machines]:
    # Loaded late, so that one machine never waits for the cluster's code.
    if scheduler is None:
        from channelsmith.builder.executor import LocalExecutor

        yield Machines(LocalExecutor(planner, offline=offline, engine=engine))
        return
    from channelsmith.pipeline.cluster.session import open_cluster

    with open_cluster(planner, scheduler, engine=engine, offline=offline) as (maker, tester):
        yield Machines(maker, tester, MOST_REMOTE_JOBS)
