"""The stock environments, from the checkout's own channel to a site with no route out."""

import json
import shutil

import pytest
from projects import CHECKOUT

from channelsmith.plan.cross.toolchain import CrossTools
from channelsmith.plan.jobs import select_jobs
from channelsmith.project import load_project

pytestmark = pytest.mark.full


@pytest.fixture
def made(channelsmith, tmp_path):
    def make(name):
        stack = load_project(CHECKOUT).config.environments[name].stack
        arguments = ["-C", CHECKOUT, "installer", name, "--output", tmp_path / f"{name}.sh", "--json"]
        if name == "power9":
            # Some mirrors of conda-forge have a conda-standalone for POWER, which could not run here.
            arguments.append("--self-extracting")
        channelsmith("-C", CHECKOUT, "run", "--stack", stack)
        return json.loads(channelsmith(*arguments).stdout)

    yield make
    # Gigabytes, which pytest would keep for three runs.
    shutil.rmtree(tmp_path)


def recorded(channelsmith, site, name):
    """The package's passed checks, and the proof that `smoke --record` made of them."""
    file = site.folder / "self-test-result.json"
    channelsmith("-C", CHECKOUT, "smoke", "--record", file)
    (outcome,) = (each for each in json.loads(file.read_text())["packages"] if each["name"] == name)
    passed = " ".join(check["name"] for check in outcome["checks"] if check["passed"])
    return passed, load_project(CHECKOUT).evidence.get(outcome["sha256"]).proofs[-1]


def test_pytorch3d_installs_and_its_compiled_ops_pass(channelsmith, made, cut_off_site):
    site, installer = cut_off_site, made("pytorch3d")
    assert installer["kind"] == "constructor" and "cudatoolkit" in installer["limited"]
    noexec = [(site.folder / "tmp", "noexec")]
    site.install(installer["installer"], mounts=noexec)
    assert (site.prefix / "include/nvidiacub/cub/cub.cuh").exists()
    site.run(site.prefix / "bin/self-test", mounts=noexec)
    passed, proof = recorded(channelsmith, site, "pytorch3d")
    assert all(op in passed for op in ("knn", "chamfer distance", "mesh rasterising", "face areas"))
    assert (proof.level, proof.runtime, proof.passed) == ("ran-cpu", "installed", True)

    (module,) = site.prefix.glob("lib/python3.8/site-packages/pytorch3d/ops/knn.py")
    module.write_text(module.read_text() + "\n")
    assert "differs from the package's own file" in site.run(site.prefix / "bin/self-test", expect=1)


def test_power9s_environment_runs_fcos_under_qemu(channelsmith, made, cut_off_site):
    site, installer = cut_off_site, made("power9")
    assert installer["kind"] == "self-extracting" and "fcos" in installer["limited"]
    assert "wrong architecture" in site.install(installer["installer"], expect=1)
    site.install(installer["installer"], "--for-other-nodes")
    project = load_project(CHECKOUT)
    emulator = CrossTools(project).emulator(*select_jobs(project, ["fcos"], ["power9"]))
    site.run(site.prefix / "bin/self-test", env={"SELF_TEST_EMULATOR": emulator})
    passed, proof = recorded(channelsmith, site, "fcos")
    assert "nms" in passed and (proof.level, proof.where["machine"]) == ("ran-emulated", "ppc64le")
