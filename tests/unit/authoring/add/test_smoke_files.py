"""The starting smoke.py, and the guard against compilers, under the real runner."""

import hashlib
import os
import shutil
import sys

import pytest
from projects import write

from channelsmith.project import builtin
from channelsmith.smoke.payload.session import is_failure, run_packages, summary
from channelsmith.smoke.under_test import PAYLOAD, RUNNER_FILES

WATCHED = """
from no_compiler import CompilerWatch
from smokekit import check

WATCH = CompilerWatch("ops")

@check("cpu")
def op(smoke):
    smoke.compare("op", smoke.load("ops").ANSWER, 4)
    WATCH.confirm(smoke)
"""


def outcome_of(tmp_path, smoke_text, code):
    module = "lib/python3.11/site-packages/ops.py"
    digest = hashlib.sha256(write(tmp_path / "prefix" / module, code).read_bytes()).hexdigest()
    folder = write(tmp_path / "run/checks/ops/smoke.py", smoke_text).parent
    shutil.copy(builtin.LOGIC / "smoke/no_compiler.py", folder)
    for name in RUNNER_FILES:
        shutil.copy(PAYLOAD / name, tmp_path / "run")
    package = dict.fromkeys(("name", "recipe", "file", "sha256", "smoke_digest"), "ops")
    package |= {"arch": None, "claims": {"python": None, "pytorch": None}, "files": {module: digest}}
    setting = {"prefix": str(tmp_path / "prefix"), "device": "cpu", "runtime": "site", "launcher": []}
    result = run_packages(tmp_path / "run", [package], [sys.executable], os.environ, **setting)
    return result["packages"][0], "\n".join(summary(result))


def test_the_starting_test_proves_nothing_and_fails_if_the_package_does_not_load(add, tmp_path):
    text = (add({"csrc/ops.cpp": "TORCH_LIBRARY(ops, m) {}"}).folder / "smoke.py").read_text()
    outcome, said = outcome_of(tmp_path, text, "")
    assert (outcome["checks"], is_failure(outcome)) == ([], False)
    assert "gains no evidence" in said
    outcome, said = outcome_of(tmp_path, text, "raise ImportError('undefined symbol')")
    assert is_failure(outcome)
    assert "undefined symbol" in said


@pytest.mark.parametrize(
    ("launch", "seen"),
    [
        ("subprocess.run(['true', 'gcc.log'])", None),
        ("subprocess.run(['/opt/none/bin/nvcc', 'a.cu'])", "/opt/none/bin/nvcc"),
        ("subprocess.run('cd . && ninja -v', shell=True)", "ninja"),
        ("os.system('x86_64-conda-linux-gnu-g++-14 --version')", "x86_64-conda-linux-gnu-g++-14"),
        ("ctypes.CDLL(None).system(b'c++ --version')", "c++"),
    ],
)
def test_a_compiler_at_run_time_fails_the_test_even_if_the_package_hides_it(tmp_path, launch, seen):
    code = f"import ctypes, os, subprocess\nANSWER = 4\ntry:\n    {launch}\nexcept Exception:\n    pass\n"
    outcome, said = outcome_of(tmp_path, WATCHED, code)
    assert is_failure(outcome) == bool(seen)
    assert (f"compilers launched: {seen}" if seen else "2 comparisons") in said


def test_the_watch_refuses_to_begin_late(tmp_path):
    _, said = outcome_of(tmp_path, f"import ops{WATCHED}", "ANSWER = 4")
    assert "imported before the watch began" in said
