"""A package's own tests, run by the real runner and pytest against a module that GCC has compiled."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest
from file_server import file_server
from projects import write

from channelsmith.plan.own_tests import Suite
from channelsmith.smoke.payload.session import is_failure, run_packages, summary
from channelsmith.smoke.result import SMOKE_RESULT
from channelsmith.smoke.under_test import runner_files

SITE = "lib/python3.11/site-packages"
MODULE = """
#include <Python.h>
int triple(int x) { return 3 * x; }
static PyObject* twice(PyObject* self, PyObject* x) { return PyNumber_Add(x, x); }
static PyMethodDef methods[] = {{"twice", twice, METH_O, "Doubles."}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C", 0, -1, methods};
PyMODINIT_FUNC PyInit__C(void) { return PyModule_Create(&module); }
"""
CALLS = "import ops\ndef test_twice(): assert ops.twice(2) == 4\n"
IDLE = "import ops\ndef test_idle(): assert ops.twice.__doc__ == 'Doubles.' and ops.FOUR == 4\n"
FAILS = "import ops\ndef test_wrong(): assert ops.twice(2) == 5\n"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    write(folder / SITE / "ops/__init__.py", "from ._C import twice\nFOUR = twice(2)\n")
    write(folder / SITE / "ops/tests/__init__.py", "")
    write(
        folder / SITE / "ops/tests/test_inside.py",
        "from .. import twice\ndef test_it(): assert twice(1) == 2",
    )
    (folder / "bin").mkdir()
    for target, options, code in (
        (f"{SITE}/ops/_C.so", ["-shared", "-fPIC", f"-I{sysconfig.get_path('include')}"], MODULE),
        ("bin/ops-info", [], "int main(void) { return 0; }"),
    ):
        subprocess.run(
            ["gcc", "-xc", "-", "-o", folder / target, *options], input=code, text=True, check=True
        )
    return folder


@pytest.fixture
def run(prefix, tmp_path):
    def run(files=None, commands=None, prefix=prefix, runtime="site", imports=("ops",), launcher=(), **suite):
        for name, data in runner_files([]).items():
            write(tmp_path / "run" / name, data.decode())
        write(tmp_path / "run/manifest.json", "{}")
        for name, text in ({"tests/test_ops.py": files} if isinstance(files, str) else files or {}).items():
            write(tmp_path / "run/suites/ops" / name, text)
        package = {
            **{
                "name": "ops",
                "recipe": "ops",
                "file": "ops-1-0.conda",
                "sha256": "0" * 64,
                "smoke_digest": "",
            },
            **{"arch": None, "claims": {"python": None, "pytorch": None}, "imports": list(imports)},
            "files": {str(path.relative_to(prefix)): None for path in prefix.rglob("*") if path.is_file()},
        }
        if commands:
            package["commands"] = commands
        elif files or suite:
            given = Suite.model_validate(
                {"tests": ["tests"], "arguments": [], "skip": [], "known_failures": []} | suite
            )
            package["suite"] = given.model_dump()
        env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        env |= {"PYTHONPATH": str(prefix / SITE)} if runtime == "installed" else {}
        setting = {"prefix": str(prefix), "device": "cpu", "runtime": runtime, "launcher": list(launcher)}
        result = run_packages(tmp_path / "run", [package], [sys.executable], env, **setting)
        SMOKE_RESULT.validate_json(json.dumps(result))
        return result["packages"][0] | {"summary": "\n".join(summary(result))}

    return run


def has_evidence(outcome):
    return bool(outcome["checks"]) and not is_failure(outcome)


def test_a_suite_that_calls_the_compiled_code_passes(run):
    outcome = run(CALLS + "import pytest\n@pytest.mark.skip\ndef test_later(): ...")
    assert outcome["summary"] == "passed  ops-1-0.conda on the CPU: test suite (1 passed, 1 skipped)"


@pytest.mark.parametrize(
    "suite",
    [
        "def test_it():\n    import ops\n    assert ops.twice(1) == 2",
        "import ctypes, ops\ndef test_it(): assert ctypes.CDLL(ops._C.__file__).triple(2) == 6",
        "import unittest, ops\nclass T(unittest.TestCase):\n    def test_it(self): assert ops.twice(1) == 2",
        "import os\ndef test_it(): os.system('python -c \"import ops; ops.twice(1)\"')",
    ],
    ids=["late import", "ctypes", "unittest", "subprocess"],
)
def test_every_way_to_call_it_counts(run, suite):
    assert has_evidence(run(suite))


@pytest.mark.parametrize(
    ("suite", "reason"),
    [
        (IDLE, "without calling its compiled code"),
        ("import gc\ndef test_it():\n    import ops\n    gc.collect()", "without calling"),
        ("import ops\nFOUR = ops.twice(2)\ndef test_it(): ...", "without calling"),
        (IDLE + "import pytest\ndef test_b():\n    ops.twice(1)\n    pytest.skip('no')", "without calling"),
        (
            "import pytest\npytestmark = pytest.mark.skip('no GPU')\n" + CALLS,
            "1 skipped, most because: no GPU",
        ),
        ("def test_it(): raise RuntimeError('Found no NVIDIA driver on your system.')", "it needs a GPU"),
        ("import some_other_package\n" + CALLS, "lacks the module some_other_package"),
        ("", "no test of its suite passed"),
    ],
)
def test_a_pass_is_not_enough(run, suite, reason):
    outcome = run({"tests/test_ops.py": suite})
    assert (outcome["checks"], is_failure(outcome)) == ([], False)
    assert reason in outcome["unproven"] and outcome["summary"].startswith("UNPROVEN")


@pytest.mark.parametrize(
    ("suite", "name", "error"),
    [
        (FAILS, "tests/test_ops.py::test_wrong", "assert 4 == 5"),
        ("import ops.gone", "tests/test_ops.py", "No module named 'ops.gone'"),
        ("import os\ndef test_dies(): os.abort()", "tests/test_ops.py::test_dies", "Python crashed"),
        (
            "import pytest\n@pytest.fixture\ndef f():\n    yield\n    1/0\ndef test_t(f): ...",
            "tests/test_ops.py::test_t",
            "ZeroDivision",
        ),
    ],
)
def test_a_failing_test_is_named(run, suite, name, error):
    outcome = run({"tests/test_a.py": CALLS, "tests/test_ops.py": suite})
    (failure,) = outcome["checks"]
    assert (failure["name"], failure["passed"]) == (name, False) and error in failure["error"]


def test_a_suite_that_pytest_cannot_find_or_that_hangs_fails(run):
    assert "pytest ended with exit status 4" in run(CALLS, tests=["gone"])["summary"]
    assert (
        "did not end in 0.03 minutes"
        in run("import time\ndef test_it(): time.sleep(60)", minutes=0.03)["summary"]
    )


def test_the_recipes_skips_and_known_failures_are_applied(run):
    cases = "import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_n(n): assert n == 1\n"
    files = {"tests/test_ops.py": CALLS + FAILS + cases, "tests/old/test_old.py": "syntax error"}
    skip = [{"test": "tests/old/", "reason": "old"}, {"test": "*::test_n[2]", "reason": "two"}]
    skip.append({"test": "tests", "reason": "not here", "device": "gpu"})
    outcome = run(
        files, skip=skip, known_failures=[{"test": "tests/test_ops.py::test_wrong", "reason": "wrong"}]
    )
    assert outcome["suite"] == {"passed": 2, "failed": 0, "skipped": 2, "known_failures": 1}
    assert has_evidence(outcome)


def test_a_known_failure_earns_nothing(run):
    outcome = run(IDLE + FAILS, known_failures=[{"test": "*test_wrong", "reason": "wrong"}])
    assert "without calling" in outcome["unproven"]


def test_the_installed_package_is_tested_even_beside_its_source(run):
    source = {"ops/__init__.py": "def twice(x): return 5", "tests/test_ops.py": FAILS}
    assert is_failure(run(source))
    assert has_evidence(run({"src/ops/tests/test_inside.py": "1/0"}, tests=["src/ops/tests"]))


def test_a_suite_reaches_no_server_unless_its_recipe_allows_it(run):
    with file_server() as server:
        suite = (
            f"import socket\ndef test_get(): socket.create_connection(('127.0.0.1', {server.server_port}))\n"
        )
        assert is_failure(run(CALLS + suite)) and has_evidence(run(CALLS + suite, network=True))


@pytest.mark.parametrize(
    ("commands", "verdict"),
    [
        ("python -c 'import ops; assert ops.twice(2) == 4'", "passed"),
        ("$PREFIX/bin/ops-info", "passed"),
        ("pytest tests", "passed"),
        ("python -c 'import ops'\ntest -f $SP_DIR/ops/_C.so", "UNPROVEN"),
        ("python -c 'import ops; ops.twice(1)'\nfalse\ntrue", "FAILED"),
    ],
)
def test_a_recipes_commands_count_in_the_same_way(run, commands, verdict):
    assert run(CALLS, commands)["summary"].split()[0] == verdict


def test_imports_are_enough_only_for_pure_python(run, tmp_path):
    assert run(runtime="installed")["checks"] == []
    write(tmp_path / "pure" / SITE / "ops/__init__.py", "")
    outcome = run(prefix=tmp_path / "pure", runtime="installed")
    assert outcome["summary"].endswith("on the CPU: import ops") and outcome["needs_no_gpu"]
    write(tmp_path / "pure" / SITE / "ops/__init__.py", "import undeclared")
    assert is_failure(run(prefix=tmp_path / "pure", runtime="installed"))


def test_a_pure_package_is_imported_even_if_its_recipe_names_none_of_its_modules(run, tmp_path):
    write(tmp_path / "pure" / SITE / "ops-1.dist-info/METADATA", "")
    assert has_evidence(run(prefix=tmp_path / "pure", runtime="installed", imports=["site"]))
    write(tmp_path / "pure" / SITE / "unlisted.py", "import undeclared")
    assert is_failure(run(prefix=tmp_path / "pure", runtime="installed", imports=["site"]))


def test_commands_start_the_environments_programs_through_the_emulator(run, prefix, tmp_path):
    foreign = shutil.copytree(prefix, tmp_path / "foreign")
    (foreign / "bin/python").symlink_to(sys.executable)
    write(foreign / "bin/ops-tool", f"#!{foreign}/bin/python\nprint('a script')\n")
    emulator = write(tmp_path / "emulate", f'#!/bin/sh\necho "$@" >>{tmp_path}/started\nexec "$@"\n')
    emulator.chmod(0o755)
    commands = 'ops-info by-name\n"$PREFIX/bin/ops-info" by-path\nops-tool | grep "a script"'
    assert has_evidence(run(commands=commands, prefix=foreign, launcher=[str(emulator)]))
    assert (tmp_path / "started").read_text().replace(f"{foreign}/bin/", "").splitlines() == [
        *("ops-info by-name", "ops-info by-path", "python ops-tool")
    ]
