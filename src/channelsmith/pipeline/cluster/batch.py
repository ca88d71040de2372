"""Workers from Slurm or LSF: asked for when work waits, and given back at the end."""

import getpass
import os
import pkgutil
import re
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from dask.utils import parse_bytes

from channelsmith.channel.client_settings import TOKEN_VARIABLE
from channelsmith.conda.platforms import host_platform
from channelsmith.pipeline.cluster.machine import WorkerRequirements
from channelsmith.project import CONFIG_FILE, Project
from channelsmith.project.config import PoolConfig
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.process import last_lines
from channelsmith.util.progress import log
from channelsmith.util.yamlio import Document

COMMAND_SECONDS = 120
# Asking a busy controller more often gets a user a letter from its admins.
LIST_SECONDS = 10


@cache
def _systems() -> dict[str, dict[str, Any]]:
    return dict(Document.read(Path(__file__).with_name("systems.yaml")).data)


def _job_class(name: str) -> Any:
    """As it loads, dask-jobqueue makes Ctrl-C end the program with the status 0."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        return pkgutil.resolve_name(name)
    finally:
        signal.signal(signal.SIGINT, handler)


@dataclass
class _BatchJob:
    id: str
    pool: str
    # Also its worker's name.
    name: str
    state: str = "submitted"
    has_joined: bool = False


class Batch:
    """Not for several threads at once; the pool calls it under its lock."""

    def __init__(self, system: str, project: Project) -> None:
        self._title = system
        self._system = _systems()[system]
        self._class = _job_class(self._system["job_class"])
        self.pools: dict[str, PoolConfig] = getattr(project.config.cluster, system)
        self._logs = project.logs / "workers"
        self._jobs: list[_BatchJob] = []
        self._listed_at = time.monotonic()
        self._address = ""
        self._variables: Mapping[str, str] = {}
        if not self.pools:
            raise InputError(
                f"--scheduler {system} needs at least one pool under cluster.{system} in {CONFIG_FILE}",
                f"For example: cluster: {{{system}: {{cpu: {{cores: 16, memory: 64GB, jobs: 4}}}}}}",
            )
        if not shutil.which(self._class.submit_command):
            raise InputError(
                f"--scheduler {system} needs {self._class.submit_command}, which is not on the PATH"
            )

    def point_at(self, address: str, variables: Mapping[str, str]) -> None:
        self._address, self._variables = address, variables

    def pool_for(self, need: WorkerRequirements) -> str | None:
        """GPUs are asked for only by work that needs one, or that has no other pool."""
        fitting = [
            name
            for name, pool in self.pools.items()
            if (pool.platform or host_platform().subdir) == need.platform and (pool.gpu or not need.gpu)
        ]
        return min(fitting, key=lambda name: self.pools[name].gpu, default=None)

    def starting(self, pool: str | None) -> list[str]:
        """The pool's jobs whose workers have yet to join, in words."""
        return [f"{job.id} is {job.state}" for job in self._jobs if job.pool == pool and not job.has_joined]

    def supply(self, pool: str, waiting: int) -> None:
        """Have a job on its way for each piece of work that waits, within the pool's limit."""
        room = self.pools[pool].jobs - sum(job.pool == pool for job in self._jobs)
        for _ in range(min(room, waiting - len(self.starting(pool)))):
            name = f"{pool}-{secrets.token_hex(3)}"
            self._logs.mkdir(parents=True, exist_ok=True)
            env = {key: value for key, value in os.environ.items() if key != TOKEN_VARIABLE}
            command = [*shlex.split(self._class.submit_command), *self._system["submit_options"]]
            said = _run(command, self.script(pool, name), env | dict(self._variables))
            if not (match := re.search(self._class.job_id_regexp, said)):
                raise ChannelsmithError(
                    f"{command[0]} named no job for the pool {pool}: {said.strip()[:300]}"
                )
            self._jobs.append(_BatchJob(match["job_id"], pool, name))
            log.info("Submitted %s job %s for the worker %s", self._title, match["job_id"], name)

    def script(self, pool: str, name: str) -> str:
        config = self.pools[pool]
        logs = shlex.quote(str(self._logs))
        # The scheduler grants these, though it may not hide the rest of the node.
        granted = f"cores={config.cores},memory={parse_bytes(config.memory)}"
        options = {
            "cores": config.cores,
            "memory": config.memory,
            "queue": config.queue,
            self._system["account_key"]: config.account,
            "walltime": config.walltime or self._system["walltime"],
            "python": config.python or shlex.quote(sys.executable),
            "interface": config.interface,
            "job_directives_skip": config.job_directives_skip or None,
            "job_extra_directives": [*self._system["directives"], *config.job_extra_directives],
            "job_script_prologue": [
                f"if [ -w {logs} ]; then exec >{logs}/{name}.log 2>&1; fi",
                "cd /",
                *config.job_script_prologue,
            ],
            "worker_extra_args": [
                *("--nthreads", "1", "--resources", granted),
                *("--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
            ],
        }
        job = self._class(
            self._address, name=name, job_name="channelsmith", processes=1, nanny=False, **options
        )
        return str(job.job_script())

    def review(self, connected: Collection[str]) -> None:
        """Forget the jobs whose workers have left, and fail if one ended before its worker came."""
        for job in self._jobs:
            job.has_joined |= job.name in connected
        self._cancel([job for job in self._jobs if job.has_joined and job.name not in connected])
        starting = [job for job in self._jobs if not job.has_joined]
        if not starting or time.monotonic() - self._listed_at < LIST_SECONDS:
            return
        self._listed_at = time.monotonic()
        try:
            listing = _run([word.format(user=getpass.getuser()) for word in self._system["list"]])
        except ChannelsmithError:
            # A controller that does not answer says nothing of the jobs.
            return
        states = dict(line.strip().partition(" ")[::2] for line in listing.splitlines())
        for job in starting:
            if job.id not in states:
                raise self._ended_early(job)
            job.state = states[job.id]

    def _ended_early(self, job: _BatchJob) -> ChannelsmithError:
        log_file = self._logs / f"{job.name}.log"
        message = f"{self._title} job {job.id} of the pool {job.pool} ended before its worker joined"
        if log_file.exists():
            return ChannelsmithError(f"{message}:\n{last_lines(log_file, 8)}", f"The whole log is {log_file}")
        return ChannelsmithError(
            message, "To see why, name an output file in the pool's job_extra_directives."
        )

    def _cancel(self, jobs: Sequence[_BatchJob]) -> None:
        if jobs:
            # It fails for a job that has ended already.
            with suppress(ChannelsmithError):
                _run([*shlex.split(self._class.cancel_command), *(job.id for job in jobs)])
            self._jobs = [job for job in self._jobs if job not in jobs]

    def close(self) -> None:
        self._cancel(self._jobs)


def _run(command: Sequence[str], script: str = "", env: Mapping[str, str] | None = None) -> str:
    try:
        # In a group of its own, so that Ctrl-C cannot leave a job behind whose id we never read.
        done = subprocess.run(
            command,
            input=script,
            env=env,
            capture_output=True,
            text=True,
            timeout=COMMAND_SECONDS,
            process_group=0,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ChannelsmithError(f"{command[0]} did not work: {error}") from error
    if done.returncode:
        raise ChannelsmithError(f"{command[0]} failed: {(done.stderr or done.stdout).strip()[-1000:]}")
    return done.stdout
