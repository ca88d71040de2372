"""A cluster, for the length of a command. This module loads without Dask, and says so if it is missing."""

import importlib.util
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from channelsmith.build.maker import Maker
from channelsmith.cache import cache_dir
from channelsmith.cluster.address import BATCH_SYSTEMS, scheduler_address
from channelsmith.errors import InputError
from channelsmith.plan.inputs import Planner
from channelsmith.smoke.tester import Tester


def _require(*modules: str) -> None:
    if missing := [name for name in modules if not importlib.util.find_spec(name)]:
        raise InputError(
            f"--scheduler needs Dask, and this Python lacks {', '.join(missing)}",
            "Install the extra 'cluster': in a clone, pip install '.[cluster]' or scripts/setup cluster.",
        )


@contextmanager
def open_cluster(
    planner: Planner, scheduler: str, *, engine: str, offline: bool = False
) -> Iterator[tuple[Maker, Tester]]:
    address, project = scheduler_address(scheduler), planner.project
    _require("distributed", *(["dask_jobqueue", "cryptography"] if address in BATCH_SYSTEMS else []))
    from channelsmith.cluster.batch import Batch
    from channelsmith.cluster.dispatch import Dispatcher
    from channelsmith.cluster.link import linked, quiet_dask
    from channelsmith.cluster.own_scheduler import own_scheduler
    from channelsmith.cluster.parcels import Packer
    from channelsmith.cluster.remote import RemoteMaker, RemoteTester

    batch = Batch(address, project) if address in BATCH_SYSTEMS else None
    with ExitStack() as stack:
        stack.enter_context(quiet_dask())
        security = None
        if batch:
            own = stack.enter_context(own_scheduler(project.config.cluster.interface))
            address, security = own.address, own.security
            batch.point_at(address, own.variables)
            stack.callback(batch.close)
        link = stack.enter_context(linked(address, security))
        scratch = stack.enter_context(
            tempfile.TemporaryDirectory(dir=cache_dir("cluster"), prefix="packing-")
        )
        packer = Packer(planner, Path(scratch), offline=offline)
        dispatcher = Dispatcher(project, link, batch)
        stack.callback(dispatcher.close)
        maker = RemoteMaker(dispatcher, packer, engine=engine, offline=offline)
        yield maker, RemoteTester(dispatcher, packer)
