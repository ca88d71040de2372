"""The stock stacks, built for real in the checkout's own channel, where only what changed is rebuilt."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from clients import picked_by
from engine_projects import files_of
from projects import CHECKOUT, built_by, jobs_of, stock_project
from recording import calls, recording_compiler, recording_cuda

from channelsmith.conda import archive
from channelsmith.conda.tools import tool_environment
from channelsmith.plan.jobs import select_jobs
from channelsmith.plan.sources import Sources
from channelsmith.project import builtin, load_project
from channelsmith.util.cache import cache_dir

pytestmark = pytest.mark.full
CHANNEL = CHECKOUT / "channel/dist/ourchannel"
EXTENSIONS = ["fcos", "chamferdist"]


def unpack(package, folder):
    for member, content in archive.members(Path(package), ("pkg",)):
        if content:
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(content.read())
    return folder


@pytest.fixture(scope="module")
def main_job(channelsmith):
    return channelsmith("-C", CHECKOUT, "run", "--json")


@pytest.fixture(scope="module")
def cuda130(channelsmith):
    names = ["nvidiacub", "cuda-probe", *EXTENSIONS]
    built = jobs_of(channelsmith("-C", CHECKOUT, "build", *names, "--stack", "cuda130", "--json"))
    return {recipe: Path(job["package"]) for (recipe, _, _), job in built.items()}


def test_the_main_job_ends_with_pytorch3ds_ops_and_then_builds_nothing(channelsmith, main_job):
    outcomes = {outcome["name"]: outcome for outcome in json.loads(main_job.stdout)["acceptance"]["packages"]}
    passed = " ".join(check["name"] for check in outcomes["pytorch3d"]["checks"] if check["passed"])
    assert all(op in passed for op in ("knn", "chamfer distance", "mesh rasterising", "face areas"))
    assert "Without a token, the command fails" in main_job.stderr
    assert built_by(channelsmith("-C", CHECKOUT, "run", "--json")) == []


def test_cuda_packages_hold_the_stacks_kernels_and_fit_one_bundle(channelsmith, cuda130, tmp_path):
    report = json.loads(channelsmith("audit", *(cuda130[name] for name in EXTENSIONS), "--json").stdout)
    assert [entry["gpu_architectures"] for entry in report["packages"]] == [["8.0", "9.0+PTX"]] * 2
    bundle = tmp_path / "smoke.pyz"
    channelsmith("-C", CHECKOUT, "smoke", "--stack", "cuda130", "--bundle", bundle)
    assert bundle.stat().st_size < 50_000_000
    assert "prefix/include/nvidiacub/cub/cub.cuh" in zipfile.ZipFile(bundle).namelist()
    elsewhere = subprocess.run([sys.executable, bundle], cwd=tmp_path, env={}, capture_output=True, text=True)
    assert elsewhere.returncode == 1 and "PyTorch cannot be imported" in elsewhere.stdout


@pytest.mark.parametrize("client", ["conda", "micromamba"])
def test_clients_take_the_gpu_build_just_where_there_is_a_gpu(
    channelsmith, main_job, cuda130, tmp_path, client
):
    channelsmith("publish", *cuda130.values(), "--to", CHANNEL, "--label", "staging")
    for cuda, stack, pytorch in (("13.0", "cuda130", "pytorch-upstream"), ("", "cpu", "pytorch")):
        picked = picked_by(client, CHANNEL / "label/staging", ["chamferdist"], cuda, tmp_path)
        assert picked["chamferdist"].startswith(f"{stack}_") and picked[pytorch].startswith(f"{stack}_")


def test_no_compiled_package_names_the_builds_folders(cuda130):
    for name in ("cuda-probe", *EXTENSIONS):
        assert [file for file, data in files_of(cuda130[name]).items() if bytes(cache_dir()) in data] == []


def test_nvidiacub_does_not_hide_a_newer_toolkits_cub(cuda130, tmp_path):
    prefix = unpack(cuda130["nvidiacub"], tmp_path / "prefix")
    (tmp_path / "a.cu").write_text(
        '#include <cub/cub.cuh>\nstatic_assert(CUB_VERSION >= 300000, "hidden");\n'
    )
    nvcc = tool_environment("nvcc-13.0", ("cuda-nvcc-impl 13.0.*",)) / "bin/nvcc"
    gxx = tool_environment("gcc-14", ("gxx_impl_linux-64 14.*",)) / "bin/x86_64-conda-linux-gnu-g++"
    subprocess.run([nvcc, "-ccbin", gxx, f"-I{prefix}/include", "-c", "a.cu"], cwd=tmp_path, check=True)


def test_the_thc_of_2019_compiles_with_todays_nvcc(channelsmith, cuda130, tmp_path):
    folder = stock_project(tmp_path / "project")
    subprocess.run(["cp", "-al", CHECKOUT / "channel/dist", folder / "channel/"], check=True)
    tree = CHECKOUT / "tests/upstream_layouts/maskrcnn-benchmark"
    arguments = ["maskrcnn-benchmark", "--stack", "cuda130", "--source", f"maskrcnn-benchmark={tree}"]
    for log in folder.glob("channel/dist/logs/*/*.log"):
        log.unlink()
    built = jobs_of(channelsmith("-C", folder, "build", *arguments, "--json"))
    package = built["maskrcnn-benchmark", "cuda130", "linux-64"]["package"]
    (entry,) = json.loads(channelsmith("audit", package, "--json").stdout)["packages"]
    assert entry["gpu_architectures"] == ["8.0", "9.0+PTX"]


@pytest.mark.parametrize("name", ["pytorch3d", "maskrcnn-benchmark"])
def test_cuda102s_build_script_drives_a_pytorch_for_cuda_10_2(tmp_path, name):
    """Upstream's 1.6.0 wheel is the nearest to that stack's PyTorch that a registry serves."""
    project = load_project(CHECKOUT)
    (pytorch,) = select_jobs(project, ["pytorch-upstream"], ["torch16"])
    specs = ["python 3.8.*", "numpy", "future", "pip", "wheel", "setuptools", "ninja"]
    python = tool_environment("pytorch-1.6", specs) / "bin/python"
    if not list(python.parents[1].glob("lib/python3.8/site-packages/torch-*")):
        wheel = Sources().obtain(pytorch.recipe)[0][1]
        subprocess.run([python, "-m", "pip", "install", "--no-deps", "--no-index", wheel], check=True)
    prefix, log = tmp_path / "host", tmp_path / "calls"
    subprocess.run([python, "-m", "venv", "--system-site-packages", "--without-pip", prefix], check=True)
    (prefix / "include/nvidiacub").mkdir(parents=True)
    subprocess.run(["cp", "-r", CHECKOUT / "tests/upstream_layouts" / name, tmp_path / "work"], check=True)
    (job,) = select_jobs(project, [name], ["cuda102"], "linux-64")
    env = job.recipe.pins | {
        "PATH": f"{python.parent}:/usr/bin:/bin",
        "PREFIX": prefix,
        "SRC_DIR": tmp_path / "work",
        "SITE_CUDA_HOME": recording_cuda(tmp_path / "cuda", log, "10.2"),
        "CC": recording_compiler(tmp_path / "bin/gcc", log, "8.2.0"),
        "CXX": recording_compiler(tmp_path / "bin/g++", log, "8.2.0"),
    }
    subprocess.run(
        [prefix / "bin/python", builtin.LOGIC / "extension/build_extension.py"],
        env=env,
        check=True,
    )
    (nvcc,) = [call for call in calls(log) if call[0] == "nvcc"]
    # This PyTorch keeps the architectures in a set.
    assert sorted(flag for flag in nvcc if flag.startswith(("-ccbin", "-std", "-gencode"))) == [
        "-ccbin",
        "-gencode=arch=compute_60,code=sm_60",
        "-gencode=arch=compute_70,code=sm_70",
        "-std=c++14",
    ]
    assert any(flag.endswith("/prefix/include/nvidiacub") for flag in nvcc) == (name == "pytorch3d")
