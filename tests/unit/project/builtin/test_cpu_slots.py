"""Compilers of one run take turns on its cores."""

import subprocess
import sys

import pytest
from projects import builtin_script

from channelsmith.project import builtin

cpu_slots = builtin_script(builtin.LOGIC / "extension/cpu_slots.py")

# As the shim does, it becomes another program in its turn.
HOLDER = """
import os, cpu_slots
with cpu_slots.own_core():
    os.execv("/bin/sh", ["sh", "-c", "echo held; read line"])
"""


@pytest.fixture(params=["COMPILE_SLOTS", "MODULE_SLOTS"])
def variable(request):
    return request.param


@pytest.fixture
def holder(monkeypatch, tmp_path, variable):
    """Another compiler of this run. It is killed when we first have to wait."""
    monkeypatch.setenv(variable, str(tmp_path / "ours"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    folder = builtin.LOGIC / "extension"
    with subprocess.Popen([sys.executable, "-B", "-c", HOLDER], cwd=folder, **pipes) as process:
        assert process.stdout.readline() == b"held\n"
        monkeypatch.setattr(cpu_slots.time, "sleep", lambda _: process.kill())
        yield process
        process.kill()


@pytest.mark.parametrize(
    ("slots", "file", "waits"),
    [(1, "ours", True), (2, "ours", False), (1, "another-runs", False), (1, "no/folder", False)],
)
def test_a_compiler_waits_only_while_its_own_run_has_every_slot(
    holder, monkeypatch, tmp_path, variable, slots, file, waits
):
    is_for_modules = variable == "MODULE_SLOTS"
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(8 if is_for_modules else slots)))
    monkeypatch.setenv("MAX_JOBS", str(slots if is_for_modules else 8))
    monkeypatch.setenv(variable, str(tmp_path / file))
    with cpu_slots.own_core():
        holder.communicate(b"\n")
    assert (holder.returncode != 0) == waits
