"""What the client, the agent and a task do with each other's messages, and with malformed ones."""

import asyncio
import hashlib
import json
import subprocess
import sys
from types import SimpleNamespace

import msgpack
import pytest
from clusters import one_job_project, task_request
from projects import write

from channelsmith.conda.platforms import host_platform
from channelsmith.pipeline.cluster import agent
from channelsmith.pipeline.cluster.dispatch import Dispatcher, RemoteTask
from channelsmith.pipeline.cluster.folder import TaskFolder, task_folders
from channelsmith.pipeline.cluster.messages import SmokeTested
from channelsmith.pipeline.cluster.pool import described_machine
from channelsmith.pipeline.cluster.release import package_digest, release
from channelsmith.pipeline.cluster.requirements import WorkerRequirements
from channelsmith.project import load_project
from channelsmith.util.errors import ChannelsmithError, InputError

DASK_WORKER = SimpleNamespace(state=SimpleNamespace(total_resources={"cores": 6.0}, nthreads=2))
RESULT = {
    "format": 1,
    "at": "2030-01-01T00:00:00+00:00",
    "device": "cpu",
    "runtime": "installed",
    "emulated": False,
    "packages": [
        {
            "name": "thing",
            "file": "thing-1.0-0.conda",
            "sha256": "0" * 64,
            "smoke_digest": "",
            # An exception's text may hold a file name that is not UTF-8.
            "checks": [{"name": "op", "passed": False, "max_error": float("inf"), "error": "caf\udce9"}],
        }
    ],
}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CHANNELSMITH_CACHE", str(tmp_path / "cache"))


def as_sent(data):
    """Through Dask's wire format, which takes only plain data and turns lists into tuples."""
    return msgpack.unpackb(msgpack.packb(data), use_list=False)


class OneWorker:
    """In place of a DaskConnection: the real agent in this process, and a task that ends as it is told."""

    def __init__(self, outcome):
        self._outcome = outcome

    def workers(self):
        return {"address": "node"}

    def call(self, worker, function, *arguments, **_):
        if function is agent.describe:
            return as_sent(asyncio.run(function(DASK_WORKER)))
        return as_sent(asyncio.run(function(arguments[0], *as_sent(arguments[1:]))))

    def start(self, worker, name, command):
        write(TaskFolder.named(name).outcome, self._outcome)

    def exit_reason(self, future):
        return ""


def run_task(tmp_path, outcome):
    project = load_project(one_job_project(tmp_path / "project", "true"))
    requirements = WorkerRequirements(host_platform().subdir)
    task = RemoteTask("the test", requirements, task_request().work, [], project.logs / "test.log")
    return Dispatcher(project, OneWorker(outcome), None).run(task, SmokeTested)


def test_a_smoke_result_arrives_unchanged(tmp_path):
    assert run_task(tmp_path, json.dumps(SmokeTested(result=RESULT).model_dump())).result == RESULT
    assert not any(task_folders().iterdir())


def test_a_failed_task_keeps_its_exit_code_and_advice(tmp_path):
    outcome = {"kind": "failed", "message": "bad pin", "advice": "Fix it.", "exit_code": 2}
    with pytest.raises(InputError, match=r"^on the worker node, bad pin$") as raised:
        run_task(tmp_path, json.dumps(outcome))
    assert raised.value.advice == "Fix it."


@pytest.mark.parametrize(
    ("outcome", "reason"),
    [
        ('{"kind": "fault", "reason": "the disk is full"}', "the disk is full"),
        ('{"kind": "tes', "the task's outcome is not valid JSON"),
        ('{"kind": "tested", "result": {}}', "the task's outcome is malformed: tested.result.at: Field"),
        (json.dumps({"kind": "built", "sha256": "0" * 64, "size": 1}), "a smoke task ended as 'built'"),
    ],
)
def test_a_fault_or_a_malformed_outcome_is_retried_and_then_named(tmp_path, outcome, reason):
    with pytest.raises(ChannelsmithError, match="the test was lost 3 times") as raised:
        run_task(tmp_path, outcome)
    assert raised.value.message.count(f"node: {reason}") == 3


def test_the_agent_answers_a_malformed_request_with_a_fault():
    reply = asyncio.run(agent.handle(agent.begin, "first", task_request().model_dump() | {"cores": 0}))
    assert reply["kind"] == "fault" and "the request 'begin' is malformed: 1.cores" in reply["reason"]
    reply = asyncio.run(agent.handle(agent.receive_chunk, "first", hashlib.sha1().hexdigest(), b""))
    assert reply["kind"] == "fault" and "the request 'receive_chunk' is malformed" in reply["reason"]
    assert not any(task_folders().iterdir())


def test_a_task_with_a_malformed_request_ends_with_one_line():
    folder = TaskFolder.named("first")
    write(folder.request, "{}")
    command = [sys.executable, "-m", "channelsmith.pipeline.cluster.remote_task", folder.root]
    ended = subprocess.run(command, capture_output=True, text=True, start_new_session=True)
    assert (ended.returncode, ended.stderr) == (1, "the task's request is malformed: work: Field required\n")


def test_a_worker_describes_its_share_of_the_machine():
    machine = described_machine(as_sent(asyncio.run(agent.describe(DASK_WORKER))), release())
    assert (machine.python, machine.cores, machine.slots) == (sys.executable, 6, 2)


@pytest.mark.parametrize(
    ("description", "refusal"),
    [
        (
            {"releases": ["B", "B"], "host": "in another form"},
            "it has channelsmith B, and this machine has A",
        ),
        ({"releases": ["B", "A"]}, "must be restarted"),
        ({"releases": ["A", "A"], "machine": {}}, "its description is malformed: machine.python"),
        (None, "its description is malformed"),
    ],
)
def test_a_worker_is_refused_for_its_release_before_its_machine_is_read(description, refusal):
    with pytest.raises(ChannelsmithError, match=refusal):
        described_machine(description, "A")


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("project/builtin/logic/build.sh", True),
        ("project/builtin/recipes/compat/atomics.cuh", True),
        ("conda/tools.json", True),
        ("py.typed", True),
        ("util/__pycache__/files.cpython-311.pyc", False),
        ("stock/recipes/fcos/meta.yaml", False),
    ],
)
def test_the_release_digest_covers_the_files_that_ship(tmp_path, file, counts):
    package = write(tmp_path / "package" / file, "before").parents[file.count("/")]
    before = package_digest(package)
    write(package / file, "after")
    assert (package_digest(package) != before) == counts
