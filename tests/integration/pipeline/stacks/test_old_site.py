"""scripts/setup on a cluster whose own Python is too old."""

import os
import shutil
import subprocess

import pytest
from projects import CHECKOUT, write

from channelsmith.conda.tools import tool_environment

pytestmark = pytest.mark.full


def test_the_tool_starts_on_an_old_system_python_through_the_sites_mamba(tmp_path):
    checkout = shutil.copytree(
        CHECKOUT, tmp_path / "checkout", ignore=shutil.ignore_patterns(".*", "dist", "tests")
    )
    old = tool_environment("python-3.6", ["python 3.6.*"]) / "bin/python"
    for name in ("python3", "python3.11", "python3.12", "python3.13", "python3.14"):
        write(tmp_path / "bin" / name, f'#!/bin/sh\nexec {old} "$@"\n').chmod(0o755)
    env = os.environ | {
        "PATH": f"{tmp_path}/bin:/usr/bin:/bin",
        "MAMBA_EXE": str(tool_environment("micromamba", ["micromamba"]) / "bin/micromamba"),
        "MAMBA_ROOT_PREFIX": str(tmp_path / "mamba"),
    }
    shutil.rmtree(checkout / "channel/locks/any")
    command = [checkout / "scripts/channelsmith", "build", "nvidiacub"]
    subprocess.run(command, cwd=checkout, env=env, check=True)
    assert (checkout / ".venv/conda-meta").is_dir()
    assert len(list(checkout.glob("channel/dist/builds/*/nvidiacub-*.conda"))) == 2
