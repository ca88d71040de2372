"""Each route to code for V100, from a new project to the CPU checks: cuda129 and the POWER stacks' twins."""

from pathlib import Path

import pytest
from gpu_code import compiled_for, elf_files
from projects import jobs_of, stock_project
from twins import RECIPES, TWINS, twin_project

from channelsmith.project import load_project
from channelsmith.util.cache import cache_dir
from channelsmith.util.files import sha256_of

pytestmark = pytest.mark.full


def run_and_check(channelsmith, project, stack, recipes, architectures):
    result = channelsmith("-C", project, "run", *recipes, "--stack", stack, "--json")
    evidence = load_project(project).evidence
    for name in recipes:
        package = Path(jobs_of(result)[name, stack, "linux-64"]["package"])
        assert compiled_for(package, project.parent) == architectures
        assert not any(bytes(cache_dir()) in path.read_bytes() for path in elf_files(package, project.parent))
        proofs = evidence.get(sha256_of(package)).proofs
        assert all(proof.passed for proof in proofs)
        assert "audited" in {proof.level for proof in proofs}
        assert {("ran-cpu", "installed"), ("ran-gpu", "installed")} & {proof.kind for proof in proofs}


@pytest.mark.parametrize("twin", TWINS, ids=lambda twin: twin.stack)
def test_a_twin_builds_with_the_sites_channel_and_toolkit(channelsmith, tmp_path, twin):
    project = twin_project(twin, tmp_path)
    channelsmith("-C", project, "doctor", "--stack", twin.stack)
    run_and_check(channelsmith, project, twin.stack, RECIPES, {"70"})


def test_cuda129_builds_for_every_gpu_from_v100_on(channelsmith, tmp_path):
    project = stock_project(tmp_path / "project")
    architectures = {"70", "75", "80", "90", "100", "120"}
    run_and_check(channelsmith, project, "cuda129", ["chamferdist", "cuda-probe"], architectures)
