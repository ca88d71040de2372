"""Compilers of one run take turns on its cores."""

import os
import subprocess
import sys

import pytest
from projects import builtin_script

from channelsmith.project import builtin

cpu_slots = builtin_script(builtin.LOGIC / "extension/cpu_slots.py")

HOLDER = """
import os, cpu_slots
os.sched_getaffinity = lambda _: {0}
with cpu_slots.own_core():
    print("held", flush=True)
    input()
"""


@pytest.fixture
def holder(monkeypatch):
    """Another compiler of this run, on core 0. It is killed when we first have to wait."""
    monkeypatch.setenv("COMPILE_CROWDED", str(os.getpid()))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    folder = builtin.LOGIC / "extension"
    with subprocess.Popen([sys.executable, "-B", "-c", HOLDER], cwd=folder, **pipes) as process:
        assert process.stdout.readline() == b"held\n"
        monkeypatch.setattr(cpu_slots.time, "sleep", lambda _: process.kill())
        yield process
        process.kill()


@pytest.mark.parametrize(
    ("cores", "run", "waits"),
    [({0}, "{}", True), ({0, 1}, "{}", False), ({0}, "other-{}", False), ({0}, "", False)],
)
def test_a_compiler_waits_only_while_its_own_run_has_every_core(holder, monkeypatch, cores, run, waits):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: cores)
    monkeypatch.setenv("COMPILE_CROWDED", run.format(os.getpid()))
    with cpu_slots.own_core():
        holder.communicate(b"\n")
    assert (holder.returncode != 0) == waits
