"""A real Slurm, on the loopback of a network namespace; and LSF's commands played by scripts."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys

import psutil
import pytest
from clusters import HOLD, is_alive, one_job_project, text_of, wait_until
from projects import built_by, write

pytestmark = pytest.mark.full
TOUCH = 'echo made >"$PREFIX/thing.txt"'


class Slurm:
    """One node, and a partition `stopped` that never runs a job."""

    def __init__(self, site, folder):
        self._site, self.folder = site, folder
        (folder / "state").mkdir(parents=True)
        key, munge = folder / "munge.key", folder / "munge.socket"
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        settings = write(
            folder / "slurm.conf",
            f"""
            ClusterName=test
            SlurmctldHost={socket.gethostname().partition(".")[0]}(127.0.0.1)
            SlurmUser=root
            AuthInfo=socket={munge}
            StateSaveLocation={folder}/state
            SlurmdSpoolDir={folder}/spool
            SlurmctldPidFile={folder}/slurmctld.pid
            SlurmdPidFile={folder}/slurmd.pid
            JobCompType=jobcomp/filetxt
            JobCompLoc={folder}/finished.txt
            MailProg=/bin/true
            MpiDefault=none
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU_Memory
            SlurmdParameters=config_overrides
            ReturnToService=2
            NodeName=node1 NodeAddr=127.0.0.1 NodeHostname=localhost CPUs=2 RealMemory=8000
            PartitionName=batch Nodes=node1 Default=YES State=UP
            PartitionName=stopped Nodes=node1 State=DOWN
            """,
        )
        # No job is confined, and unlike v2 this plugin then leaves the machine's cgroups alone.
        write(folder / "cgroup.conf", "CgroupPlugin=cgroup/v1\n")
        (folder / "spool").mkdir()
        site.env["SLURM_CONF"] = str(settings)
        files = [f"--key-file={key}", f"--pid-file={folder}/munge.pid", f"--seed-file={folder}/seed"]
        site.start(
            "munged", "munged", "--foreground", "--force", f"--socket={munge}", "--origin=127.0.0.1", *files
        )
        wait_until(munge.exists, "munged is up", 60)
        site.start("slurmctld", "slurmctld", "-D")
        wait_until(lambda: "UP" in self.ask("scontrol", "ping"), "slurmctld is up", 60)
        site.start("slurmd", "slurmd", "-D", "-N", "node1")
        wait_until(
            lambda: "idle" in self.ask("sinfo", "--noheader", "--format=%T"), "Slurm's node is idle", 60
        )

    def ask(self, *command):
        env = os.environ | self._site.env
        return subprocess.run([*self._site.inside, *command], env=env, capture_output=True, text=True).stdout

    def wait_until_empty(self):
        wait_until(
            lambda: self.ask("squeue", "--format=%i").split() == ["JOBID"], "Slurm's queue is empty", 120
        )


@pytest.fixture
def slurm(hub, tmp_path):
    if not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        pytest.fail("this test needs Debian's packages munge, slurmctld, slurmd and slurm-client")
    made = Slurm(hub, tmp_path / "slurm")
    yield made
    made.ask("scancel", "--user=root")
    made.wait_until_empty()


def batch_project(folder, site, script, system="slurm", *, pool="", cluster=""):
    prologue = f"job_script_prologue: export CHANNELSMITH_CACHE={site.cache('node')}"
    pools = f"{system}: {{cpu: {{cores: 1, memory: 4GB, {prologue}, {pool}}}}}"
    return one_job_project(folder, script, cluster=f"interface: lo, {pools}, {cluster}")


def held_build():
    found = [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", "900"]]
    return next((p for p in found if is_alive(p) and p.environ().get("HOLD") == str(os.getpid())), None)


def test_a_job_runs_through_slurm(hub, slurm, tmp_path):
    project = batch_project(tmp_path / "project", hub, TOUCH, pool="queue: batch, walltime: 00:20:00")
    result = hub.run(project, "run", "--scheduler", "slurm")
    print(result.stderr)
    assert built_by(result) == ["thing"] and not (hub.cache("client") / "build").exists()
    [(number, worker)] = re.findall(r"Submitted slurm job (\d+) for the worker (\S+)", result.stderr)
    assert re.search("Registered to: +tls://", text_of(project / f"channel/dist/logs/workers/{worker}.log"))
    slurm.wait_until_empty()
    [record] = wait_until(
        lambda: text_of(slurm.folder / "finished.txt").splitlines(), "Slurm has noted the job"
    )
    assert f"JobId={number} " in record and "Name=channelsmith" in record
    assert "NodeList=node1" in record and "TimeLimit=20 " in record

    assert "Submitted" not in hub.run(project, "run", "--scheduler", "slurm").stderr


def test_a_cancelled_batch_job_is_replaced_and_ctrl_c_cancels_the_next(hub, slurm, tmp_path):
    project = batch_project(tmp_path / "project", hub, HOLD)
    client = hub.channelsmith(project, "build", "--scheduler", "slurm", env={"HOLD": str(os.getpid())})
    first = wait_until(held_build, "the build is held")
    assert "PRIVATE KEY" not in slurm.ask("scontrol", "write", "batch_script", "1", "-") != ""
    slurm.ask("scancel", "1")
    wait_until(lambda: not is_alive(first), "the build has stopped")
    second = wait_until(held_build, "the build is held again")
    client.send_signal(signal.SIGINT)
    assert "Submitted slurm job 2" in hub.finish(client, 130).stderr
    assert not is_alive(second)
    slurm.wait_until_empty()


@pytest.mark.parametrize(
    ("pool", "message"),
    [
        ("queue: absent", "sbatch failed: .*invalid partition"),
        ("queue: stopped", r"none came in 0.25 minutes: job 1 is PENDING \(PartitionDown\)"),
        ("python: /absent/python", "ended before its worker joined:\n.*/absent/python: No such file"),
        ("platform: power9", "needs a linux-64 worker, and no pool in channel.yaml has one"),
    ],
    ids=["refused", "pending", "broken", "other-platform"],
)
def test_a_pool_that_gives_no_worker_says_why(hub, slurm, tmp_path, pool, message):
    project = batch_project(tmp_path / "project", hub, TOUCH, pool=pool, cluster="queue_wait_minutes: 0.25")
    assert re.search(message, hub.run(project, "build", "--scheduler", "slurm", expect=1).stderr)
    slurm.wait_until_empty()


def test_lsf_is_given_a_script_that_brings_a_worker(site, tmp_path):
    """LSF is in no registry. These scripts run the job here, and answer in the form that LSF documents."""
    folder = tmp_path / "lsf"
    scripts = {
        "bsub": f"""
            cat >{folder}/script
            setsid bash {folder}/script >/dev/null 2>&1 &
            echo $! >{folder}/pid
            echo 'Job <4711> is submitted to queue <normal>.'
            """,
        "bjobs": "echo 4711 RUN\n",
        "bkill": f'echo "$@" >{folder}/killed; kill -- -$(cat {folder}/pid)\n',
    }
    for name, text in scripts.items():
        write(folder / name, f"#!/bin/bash\n{text}").chmod(0o755)
    project = batch_project(tmp_path / "project", site, TOUCH, "lsf", pool="queue: normal, account: vision")
    env = {"PATH": f"{folder}:{os.environ['PATH']}"}
    assert built_by(site.run(project, "build", "--scheduler", "lsf", env=env)) == ["thing"]
    script = (folder / "script").read_text()
    assert {"#BSUB -q normal", '#BSUB -P "vision"', "#BSUB -W 04:00"} <= set(script.splitlines())
    assert sys.executable in script and (folder / "killed").read_text() == "4711\n"
