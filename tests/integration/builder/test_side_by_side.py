"""Several jobs at once, and interruptions, with the real engine."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from projects import built_by, small_project, write

from channelsmith.builder.schedule import ResourceBudget, compiling_alike
from channelsmith.plan.jobs import select_jobs, with_prerequisites
from channelsmith.project import load_project
from channelsmith.project.stock import stock_folder

GIB = 2**30


def project_of(folder, **scripts):
    small_project(folder)
    for name, script in scripts.items():
        recipe = {"package": {"name": name, "version": "1"}, "build": {"script": script}}
        write(folder / f"recipes/{name}/meta.yaml", json.dumps(recipe))
    stack = {"platforms": ["linux-64"], "recipes": list(scripts), "evidence": "audited"}
    write(folder / "channel/channel.yaml", json.dumps({"name": "ourchannel", "stacks": {"old": stack}}))
    return folder


def meeting(mine, other):
    return f"touch {mine}; for i in $(seq 900); do test -e {other} && break; sleep 0.1; done; test -e {other}"


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_independent_jobs_run_at_once_and_a_failure_keeps_the_others_work(channelsmith, tmp_path):
    left, right = tmp_path / "left", tmp_path / "right"
    scripts = {"bad": meeting(left, right) + "; exit 3", "good": meeting(right, left) + " && sleep 2"}
    folder = project_of(tmp_path / "project", **scripts)
    assert "the build of bad" in channelsmith("-C", folder, "build", "--jobs", "2", expect=1).stderr
    assert built_by(channelsmith("-C", folder, "build", "good", "--json")) == []


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interruption_stops_the_children_and_the_next_run_goes_on(channelsmith, tmp_path, number, status):
    pid_file = tmp_path / "pid"
    slow = f"test -e {pid_file} || (sleep 600 & echo $! >{pid_file}; wait)"
    folder = project_of(tmp_path / "project", quick="true", slow=slow)
    command = [sys.executable, "-m", "channelsmith", "-C", folder, "build", "--jobs", "2"]
    # A shell's background jobs ignore SIGINT, and hand that on.
    heeding = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, preexec_fn=heeding) as build:
        try:
            wait_until(lambda: pid_file.exists() and pid_file.read_text().strip())
            wait_until(lambda: list(folder.glob("channel/dist/builds/ledger/old/quick-*.json")))
        finally:
            build.send_signal(number)
        assert build.wait() == status
    wait_until(lambda: not is_alive(int(pid_file.read_text())))
    assert built_by(channelsmith("-C", folder, "build", "--json")) == ["slow"]


@pytest.mark.parametrize(
    ("free_gib", "in_use_gib", "sharers", "expected"),
    [(512, 0, 2, 32), (32, 0, 2, 4), (32, 24, 1, 2), (32, 30, 1, 0), (1, 0, 2, 1)],
)
def test_jobs_share_the_free_memory(free_gib, in_use_gib, sharers, expected):
    (job,) = select_jobs(load_project(stock_folder()), ["fcos"], ["cuda130"])
    budget = ResourceBudget(4, 32, free_gib * GIB, {"cxx": 2 * GIB, "nvcc": 4 * GIB})
    assert budget.compilers_for(job, in_use_gib * GIB, sharers) == expected


@pytest.mark.parametrize(
    ("budget", "recipes", "expected"),
    [
        (ResourceBudget(4, 32), ["fcos", "torch-compat"], True),
        (ResourceBudget(4, 32), ["fcos", "chamferdist"], False),
        (ResourceBudget(1, 32), ["fcos", "chamferdist"], True),
        (ResourceBudget(1), ["fcos"], False),
    ],
)
def test_a_job_gets_the_whole_machine_only_if_no_other_compiles_beside_it(budget, recipes, expected):
    jobs = select_jobs(load_project(stock_folder()), ["fcos", "chamferdist"], ["cuda130"])
    due = [job for job in with_prerequisites(jobs) if job.name in recipes]
    assert len(due) == len(recipes) and budget.has_one_compiling(due) == expected


def test_jobs_share_precompiled_headers_only_with_the_same_pytorch():
    project = load_project(stock_folder())
    jobs = with_prerequisites(select_jobs(project, ["fcos", "chamferdist"], ["cpu", "cuda130"]))
    jobs += select_jobs(project, ["fcos"], ["torch16"])
    alike = {job.stack: compiling_alike(job, jobs) for job in jobs if job.name == "fcos"}
    assert alike == {"cpu": 2, "cuda130": 2, "torch16": 1}
