"""A Dask scheduler inside this process, for a run with Slurm or LSF. It always uses TLS."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psutil
from distributed import Scheduler, Security, SpecCluster

from channelsmith.pipeline.cluster.connection import dask_security
from channelsmith.util.errors import InputError, suggest


@dataclass(frozen=True)
class OwnScheduler:
    address: str
    security: Any
    # The environment variables that give a worker its TLS settings.
    variables: dict[str, str]


@contextmanager
def own_scheduler(interface: str | None) -> Iterator[OwnScheduler]:
    """Start the scheduler, with the certificates in Dask's settings or else with a key made for this run."""
    if interface and interface not in (known := psutil.net_if_addrs()):
        raise InputError(
            f"cluster.interface is '{interface}', which this machine lacks", suggest(interface, known)
        )
    security = dask_security("scheduler") or Security.temporary()
    settings = {
        "REQUIRE_ENCRYPTION": "True",
        "TLS__CA_FILE": security.tls_ca_file,
        "TLS__WORKER__CERT": security.tls_worker_cert,
        "TLS__WORKER__KEY": security.tls_worker_key,
    }
    variables = {f"DASK_DISTRIBUTED__COMM__{name}": value for name, value in settings.items() if value}
    options = {"protocol": "tls://", "security": security, "interface": interface, "port": 0}
    options |= {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with SpecCluster(scheduler={"cls": Scheduler, "options": options}, security=security) as cluster:
        yield OwnScheduler(cluster.scheduler_address, security, variables)
