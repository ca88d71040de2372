"""Real extensions on the stack cpu: compiled, installed by conda from the served channel, and run."""

import json
import subprocess
from pathlib import Path

import pytest
from json_outputs import validated
from projects import CHECKOUT, built_by, edit, jobs_of, stock_project

from channelsmith.channel.index import published_records
from channelsmith.conda import archive
from channelsmith.conda.tools import tool_environment
from channelsmith.plan.jobs import select_jobs
from channelsmith.plan.sources import Sources
from channelsmith.project import load_project

CHAMFERDIST = ("chamferdist", "cpu", "linux-64")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = stock_project(tmp_path_factory.mktemp("cpu"))
    (folder / "channel/channel.yaml").write_text(
        "name: ourchannel\nacceptance: [chamferdist]\nstacks:\n  cpu:\n    platforms: [linux-64]\n"
        "    recipes: [chamferdist, pytorch3d, maskrcnn-benchmark]\n    evidence: ran-cpu\n"
    )
    return folder


@pytest.fixture(scope="module")
def first_run(channelsmith, folder):
    return channelsmith("-C", folder, "run", "--json")


@pytest.fixture(scope="module")
def site_python():
    """Somebody else's PyTorch, in an environment that knows nothing of our channel."""
    return tool_environment("pytorch-cpu", ["python 3.12.*", "pytorch 2.10.* cpu_*"]) / "bin/python"


def promoted(folder):
    return [r.file for r in published_records(folder / "channel/dist/ourchannel") if r.name == "chamferdist"]


def test_run_proves_and_promotes_and_then_builds_nothing(channelsmith, folder, first_run):
    report = validated("run", first_run.stdout)
    assert "chamferdist" in built_by(first_run) and len(promoted(folder)) == 1
    assert {job["recipe"] for job in report["not_built"]} == {"pytorch3d", "maskrcnn-benchmark"}
    checks = report["acceptance"]["packages"][0]["checks"]
    assert {"chamfer distance forward", "chamfer distance backward to points"} < {c["name"] for c in checks}
    assert "Without a token, the command fails" in first_run.stderr
    assert jobs_of(channelsmith("-C", folder, "plan", "--json"))[CHAMFERDIST]["evidence"] == "ran-cpu"
    assert built_by(channelsmith("-C", folder, "run", "--json")) == []


def test_logs_hold_no_token_and_explain_finds_nothing_in_them(channelsmith, folder, first_run):
    log = folder / "channel/dist/logs/cpu/chamferdist-linux-64.log"
    assert json.loads(channelsmith("explain", log, "--json").stdout)["findings"] == []
    logs = "".join(path.read_text() for path in folder.glob("channel/dist/logs/**/*.log"))
    assert (logs + first_run.stderr).count("/t/") == (logs + first_run.stderr).count("/t/<")


def test_a_gpu_run_without_a_gpu_fails(channelsmith, folder, first_run):
    result = channelsmith(
        "-C", folder, "smoke", "--device", "gpu", expect=1, env={"CUDA_VISIBLE_DEVICES": ""}
    )
    assert "no working NVIDIA GPU" in result.stderr


def test_a_bundle_runs_on_a_sites_pytorch_and_is_recorded(
    channelsmith, folder, first_run, site_python, tmp_path
):
    channelsmith("-C", folder, "smoke", "chamferdist", "--bundle", tmp_path / "smoke.pyz")
    subprocess.run([site_python, "smoke.pyz"], cwd=tmp_path, env={}, check=True)
    result = json.loads(
        channelsmith("-C", folder, "smoke", "--record", tmp_path / "smoke-result.json", "--json").stdout
    )
    evidence = load_project(folder).evidence.get(result["results"][0]["packages"][0]["sha256"])
    assert {proof.runtime for proof in evidence.proofs if proof.level == "ran-cpu"} == {"installed", "site"}
    on_gpu = subprocess.run([site_python, "smoke.pyz", "--device", "gpu"], cwd=tmp_path, capture_output=True)
    assert on_gpu.returncode == 1 and b"FAILED" in on_gpu.stdout


def test_an_op_broken_on_purpose_fails_its_smoke_test_and_reaches_no_user(
    channelsmith, folder, first_run, tmp_path
):
    (job,) = select_jobs(load_project(folder), ["chamferdist"])
    checkout = Path(Sources().stage(job.recipe, tmp_path)[0]["path"])
    # The gradient of a squared distance, now a quarter too small.
    edit(checkout / "chamferdist/knn_cpu.cpp", "2.0f * grad_dists_a", "1.5f * grad_dists_a")
    before = promoted(folder)
    stderr = channelsmith("-C", folder, "run", "--source", f"chamferdist={checkout}", expect=1).stderr
    assert "chamfer distance backward to points: error 2.5e-01" in stderr
    assert "chamfer distance forward:" not in stderr
    assert promoted(folder) == before
    assert jobs_of(channelsmith("-C", folder, "plan", "--json"))[CHAMFERDIST]["evidence"] == "audited"


@pytest.mark.parametrize(
    ("name", "program", "printed"),
    [
        (
            "pytorch3d",
            "from pytorch3d import _C; x, y, _ = 2 * torch.eye(3)[:, None]\n"
            "print(_C.parallelogram_areas(x, y).item())",
            "4.0",
        ),
        (
            "maskrcnn-benchmark",
            "from maskrcnn_benchmark.layers import *\n"
            "print(first_score(torch.ones(1).half()), ON_PYTHON_3, ANCHORS)",
            "1.0 True [1. 2.]",
        ),
    ],
    ids=["pytorch3d", "maskrcnn-benchmark"],
)
def test_an_upstream_recipe_builds_a_tree_of_its_layout(
    channelsmith, folder, site_python, tmp_path, name, program, printed
):
    tree = CHECKOUT / "tests/upstream_layouts" / name
    result = channelsmith("-C", folder, "build", name, "--source", f"{name}={tree}", "--json")
    for member, content in archive.members(
        Path(jobs_of(result)[name, "cpu", "linux-64"]["package"]), ("pkg",)
    ):
        (tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / member.name).write_bytes(content.read())
    command = [site_python, "-c", f"import torch; {program}"]
    output = subprocess.check_output(command, cwd=tmp_path / "lib/python3.12/site-packages", text=True)
    assert output.strip() == printed
    assert name not in {
        record.name for record in published_records(folder / "channel/dist/ourchannel", "staging")
    }
