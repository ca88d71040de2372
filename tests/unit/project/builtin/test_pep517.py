"""Reading pyproject.toml in the process that runs the source's back end."""

import subprocess
import sys

from projects import write

from channelsmith.project import builtin

OLD_PYTHON = """
import sys, types, pep517
pep517.sys = types.SimpleNamespace(version_info=(3, 10), modules=sys.modules)
print(pep517.build_system(), "pip" in sys.modules)
"""


def test_a_python_without_tomllib_does_not_import_pip_which_would_swap_distutils(tmp_path):
    write(tmp_path / "pyproject.toml", '[build-system]\nrequires = ["torch"]\n')
    env = {"PYTHONPATH": str(builtin.LOGIC / "backend")}
    printed = subprocess.check_output([sys.executable, "-Bc", OLD_PYTHON], cwd=tmp_path, env=env, text=True)
    assert printed == "{'requires': ['torch']} False\n"
