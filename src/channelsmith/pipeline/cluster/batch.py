"""Starting workers through Slurm or LSF. A batch job is submitted when a task waits for one."""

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
from channelsmith.pipeline.cluster.requirements import WorkerRequirements
from channelsmith.project import CONFIG_FILE, Project
from channelsmith.project.config import PoolConfig
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.process import last_lines
from channelsmith.util.progress import log
from channelsmith.util.yamlio import Document

COMMAND_SECONDS = 120
# Listing jobs more often than this puts a load on the controller that admins object to.
LIST_SECONDS = 10


@dataclass(frozen=True)
class _BatchSystem:
    """An entry of systems.yaml."""

    job_class: str
    account_key: str
    walltime: str
    submit_options: list[str]
    directives: list[str]
    list_command: list[str]


@cache
def _systems() -> dict[str, _BatchSystem]:
    data = Document.read(Path(__file__).with_name("systems.yaml")).data
    return {name: _BatchSystem(**settings) for name, settings in data.items()}


def _job_class(name: str) -> Any:
    """Import a job class, and undo the handler by which dask-jobqueue makes Ctrl-C exit with status 0."""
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
    """The batch jobs of one run. It is not thread-safe: `Pool` calls it under its own lock."""

    def __init__(self, system: str, project: Project) -> None:
        self._title = system
        self._system = _systems()[system]
        self._class = _job_class(self._system.job_class)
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

    def set_scheduler(self, address: str, variables: Mapping[str, str]) -> None:
        """Name the Dask scheduler that workers join, and the environment variables that let them in."""
        self._address, self._variables = address, variables

    def pool_for(self, requirements: WorkerRequirements) -> str | None:
        """The name of a pool that fits. A GPU pool is chosen only if no other does."""
        fitting = [
            name
            for name, pool in self.pools.items()
            if (pool.platform or host_platform().subdir) == requirements.platform
            and (pool.gpu or not requirements.gpu)
        ]
        return min(fitting, key=lambda name: self.pools[name].gpu, default=None)

    def starting(self, pool: str | None) -> list[str]:
        """The id and state of each of the pool's jobs whose worker has yet to join."""
        return [f"{job.id} is {job.state}" for job in self._jobs if job.pool == pool and not job.has_joined]

    def submit_jobs(self, pool: str, waiting: int) -> None:
        """Submit jobs until one is starting for each waiting task, within the pool's limit."""
        allowed = self.pools[pool].jobs - sum(job.pool == pool for job in self._jobs)
        for _ in range(min(allowed, waiting - len(self.starting(pool)))):
            name = f"{pool}-{secrets.token_hex(3)}"
            self._logs.mkdir(parents=True, exist_ok=True)
            env = {key: value for key, value in os.environ.items() if key != TOKEN_VARIABLE}
            command = [*shlex.split(self._class.submit_command), *self._system.submit_options]
            output = _run(command, self.script(pool, name), env | dict(self._variables))
            if not (match := re.search(self._class.job_id_regexp, output)):
                raise ChannelsmithError(
                    f"{command[0]} named no job for the pool {pool}: {output.strip()[:300]}"
                )
            self._jobs.append(_BatchJob(match["job_id"], pool, name))
            log.info("Submitted %s job %s for the worker %s", self._title, match["job_id"], name)

    def script(self, pool: str, name: str) -> str:
        """The job script that starts the worker `name`."""
        config = self.pools[pool]
        logs = shlex.quote(str(self._logs))
        # The worker is told its share, since the batch system may not hide the rest of the node.
        granted = f"cores={config.cores},memory={parse_bytes(config.memory)}"
        options = {
            "cores": config.cores,
            "memory": config.memory,
            "queue": config.queue,
            self._system.account_key: config.account,
            "walltime": config.walltime or self._system.walltime,
            "python": config.python or shlex.quote(sys.executable),
            "interface": config.interface,
            "job_directives_skip": config.job_directives_skip or None,
            "job_extra_directives": [*self._system.directives, *config.job_extra_directives],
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

    def refresh(self, connected: Collection[str]) -> None:
        """Forget the jobs whose workers have left, and fail if one ended before its worker came."""
        for job in self._jobs:
            job.has_joined |= job.name in connected
        self._cancel([job for job in self._jobs if job.has_joined and job.name not in connected])
        starting = [job for job in self._jobs if not job.has_joined]
        if not starting or time.monotonic() - self._listed_at < LIST_SECONDS:
            return
        self._listed_at = time.monotonic()
        try:
            listing = _run([word.format(user=getpass.getuser()) for word in self._system.list_command])
        except ChannelsmithError:
            # The controller may be busy, so its silence does not mean that the jobs have ended.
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
