"""Opening a cluster for the length of a command. This module loads without Dask."""

import importlib.util
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from channelsmith.builder.executor import Executor
from channelsmith.pipeline.cluster.address import BATCH_SYSTEMS, scheduler_address
from channelsmith.plan.inputs import Planner
from channelsmith.smoke.tester import Tester
from channelsmith.util.cache import cache_dir
from channelsmith.util.errors import InputError


def _require(*modules: str) -> None:
    if missing := [name for name in modules if not importlib.util.find_spec(name)]:
        raise InputError(
            f"--scheduler needs Dask, and this Python lacks {', '.join(missing)}",
            "Install the extra 'cluster': in a clone, pip install '.[cluster]' or scripts/setup cluster.",
        )


@contextmanager
def open_cluster(
    planner: Planner, scheduler: str, *, engine: str, offline: bool = False
) -> Iterator[tuple[Executor, Tester]]:
    """An executor and a tester that use the workers of `scheduler`, which is as for --scheduler."""
    address, project = scheduler_address(scheduler), planner.project
    _require("distributed", *(["dask_jobqueue", "cryptography"] if address in BATCH_SYSTEMS else []))
    # Imported late, since these import Dask.
    from channelsmith.pipeline.cluster.batch import Batch
    from channelsmith.pipeline.cluster.blobs import Packer
    from channelsmith.pipeline.cluster.connection import connect, quiet_dask
    from channelsmith.pipeline.cluster.dispatch import Dispatcher
    from channelsmith.pipeline.cluster.own_scheduler import own_scheduler
    from channelsmith.pipeline.cluster.remote import RemoteExecutor, RemoteTester

    batch = Batch(address, project) if address in BATCH_SYSTEMS else None
    with ExitStack() as stack:
        stack.enter_context(quiet_dask())
        security = None
        if batch:
            own = stack.enter_context(own_scheduler(project.config.cluster.interface))
            address, security = own.address, own.security
            batch.set_scheduler(address, own.variables)
            stack.callback(batch.close)
        connection = stack.enter_context(connect(address, security))
        scratch = stack.enter_context(
            tempfile.TemporaryDirectory(dir=cache_dir("cluster"), prefix="packing-")
        )
        packer = Packer(planner, Path(scratch), offline=offline)
        dispatcher = Dispatcher(project, connection, batch)
        stack.callback(dispatcher.close)
        executor = RemoteExecutor(dispatcher, packer, engine=engine, offline=offline)
        yield executor, RemoteTester(dispatcher, packer)
