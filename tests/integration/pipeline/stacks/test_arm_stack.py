"""cuda130 for Arm, from `add-platform` in a new project to an installer's self-test under qemu."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from gpu_code import compiled_for, elf_files
from projects import built_by, edit, jobs_of, stock_project

from channelsmith.conda.tools import tool_environment
from channelsmith.plan.cross.toolchain import CrossTools
from channelsmith.plan.jobs import select_jobs
from channelsmith.project import load_project
from channelsmith.util.files import sha256_of

pytestmark = pytest.mark.full
ARM = "linux-aarch64"
X86_CHAMFERDIST = ("build", "chamferdist", "--stack", "cuda130", "--platform", "linux-64", "--json")
RECIPES = ("fcos", "chamferdist", "cuda-probe")


@pytest.fixture(scope="module")
def folder(channelsmith, tmp_path_factory):
    folder = stock_project(tmp_path_factory.mktemp("arm"))
    channelsmith("-C", folder, *X86_CHAMFERDIST)
    channelsmith("-C", folder, "add-platform", ARM, "--stack", "cuda130")
    return folder


@pytest.fixture(scope="module")
def packages(channelsmith, folder):
    jobs = jobs_of(channelsmith("-C", folder, "run", *RECIPES, "--platform", ARM, "--json"))
    return {name: Path(jobs[name, "cuda130", ARM]["package"]) for name in RECIPES}


def proofs_of(folder, package):
    return load_project(folder).evidence.get(sha256_of(package)).proofs


@pytest.mark.parametrize("name", RECIPES)
def test_each_has_arm_code_and_kernels_and_ran_under_qemu(folder, packages, tmp_path, name):
    readelf = tool_environment("gcc-14", ("gxx_impl_linux-64 14.*",)) / "bin/x86_64-conda-linux-gnu-readelf"
    (binary,) = elf_files(packages[name], tmp_path)
    described = subprocess.check_output([readelf, "--file-header", "--dynamic", binary], text=True)
    assert "AArch64" in described
    assert ("[libtorch_cuda.so]" in described) == (name != "cuda-probe")
    assert compiled_for(packages[name], tmp_path) == {"80", "90"}
    proofs = proofs_of(folder, packages[name])
    assert {(proof.level, proof.passed) for proof in proofs} == {("audited", True), ("ran-emulated", True)}


def test_x86_is_left_alone_and_has_the_same_gpu_code(channelsmith, folder, packages):
    result = channelsmith("-C", folder, *X86_CHAMFERDIST)
    assert built_by(result) == []
    channelsmith("-C", folder, "run", *X86_CHAMFERDIST[1:])
    x86 = Path(jobs_of(result)["chamferdist", "cuda130", "linux-64"]["package"])
    digests = [
        next(proof.gpu_digests for proof in proofs_of(folder, package) if proof.level == "audited")
        for package in (x86, packages["chamferdist"])
    ]
    assert digests[0] and digests[0] == digests[1]


def test_they_go_into_an_installer(channelsmith, folder, packages, tmp_path):
    edit(
        folder / "channel/channel.yaml",
        "[cuda-probe, fcos, chamferdist, diffrp-nvdiffrast, torch-quiver]",
        "[chamferdist]",
    )
    installer, prefix = tmp_path / "arm.sh", tmp_path / "site"
    options = ("--platform", ARM, "--staging", "--self-extracting", "--output", installer)
    channelsmith("-C", folder, "installer", "cuda130", *options)
    subprocess.run(["sh", installer, "-b", "-p", prefix, "--for-other-nodes"], check=True)
    installer.unlink()
    project = load_project(folder)
    emulator = CrossTools(project).emulator(*select_jobs(project, ["chamferdist"], ["cuda130"], ARM))
    command = [prefix / "bin/self-test", "--device", "cpu", "--output", tmp_path / "result.json"]
    subprocess.run(command, env=os.environ | {"SELF_TEST_EMULATOR": emulator}, check=True)
    outcomes = json.loads((tmp_path / "result.json").read_text())["packages"]
    (checks,) = (each["checks"] for each in outcomes if each["name"] == "chamferdist")
    assert checks and all(check["passed"] for check in checks)
