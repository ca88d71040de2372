"""conda-forge's packages install beside a stack's own PyTorch: with the real engine, server and clients."""

import json
import shutil
import subprocess
from dataclasses import replace

import aliased
import pytest
from integration.channel.rig import served, tools
from integration.channel.test_instructions import follow
from packages import make_package
from projects import edit, stock_project, write

from channelsmith.channel.publish import publish
from channelsmith.channel.tokens import add_token
from channelsmith.pipeline.instructions import instructions_for

CHANNEL = "channel/dist/ourchannel"
GPU = {"CONDA_OVERRIDE_CUDA": "13.0"}
SMOKE = """
from smokekit import check

@check("cpu")
def has_the_stacks_pytorch(smoke):
    built_with = smoke.file("share/trainer/cuda130.txt").read_text().split()
    smoke.compare("built with", {"pytorch-upstream", "timm"} <= set(built_with), 1, 0)
    smoke.compare("installed with", (smoke.prefix / "share/torchvision-upstream").is_dir(), 1, 0)
    smoke.compare("no other PyTorch", (smoke.prefix / "share/libtorch").is_dir(), 0, 0)
"""


def builds_in(prefix):
    records = (json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json"))
    return {record["name"]: record["build"] for record in records}


@pytest.fixture(scope="module")
def site(channelsmith, tmp_path_factory):
    """One `run` of a recipe that needs PyTorch only through conda-forge's timm."""
    folder = tmp_path_factory.mktemp("site")
    project = aliased.project(folder / "project", aliased.forge(folder, "stand-ins"), "trainer")
    config = project / "channel/channel.yaml"
    edit(config, "evidence: audited", "evidence: ran-cpu")
    edit(config, "stacks:", "support: [pytorch-upstream, torchvision-upstream]\nacceptance: trainer\nstacks:")
    write(project / "recipes/trainer/smoke.py", SMOKE)
    result = channelsmith("-C", project, "run", "--stack", "cuda130", "--json")
    publish([make_package(folder, "app", "9", "cpu_h1_0", depends=["pytorch * cpu_*"])], project / CHANNEL)
    publish(
        [make_package(folder, "app", "1", "cuda130_h1_0", depends=["pytorch-upstream"])], project / CHANNEL
    )
    token = add_token(project / CHANNEL, "user", "read")
    aliased.forge(folder)
    # While conda-forge is still the real one.
    for client in ("micromamba", "pixi"):
        tools(client)
    with served(project / CHANNEL) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONDARC", str(aliased.condarc(folder)))
        yield project, server, token, result


def test_one_run_builds_tests_and_promotes_it_with_the_aliases(site):
    *_, result = site
    output = json.loads(result.stdout)
    states = {each["recipe"]: each["state"] for each in output["packages"]}
    assert {"trainer", "pytorch-alias", "pytorch-accelerator-alias", "torchvision-alias"} < states.keys()
    assert set(states.values()) == {"promoted"}
    assert "conda install -c ourchannel/label/cuda130 -c ourchannel trainer" in result.stderr
    assert [check["passed"] for check in output["acceptance"]["packages"][0]["checks"]] == [True] * 3


@pytest.mark.parametrize(
    ("client", "format"),
    [("conda", "conda"), ("micromamba", "conda"), ("micromamba", "environment"), ("pixi", "pixi")],
)
def test_each_client_installs_conda_forges_packages_beside_ours(site, client, format, tmp_path):
    project, server, token, _ = site
    packages = ["app", "lightning", "timm", "kernels", "pytorch-gpu"]
    instructions = instructions_for(project, packages, stack="cuda130", url=server.base, format=format)
    assert all(each.startswith("file:") or "127.0.0.1" in each for each in instructions.channels)
    builds = builds_in(follow(instructions, client, tmp_path, token, **GPU))
    assert builds.keys() > set(packages) and "libtorch" not in builds
    assert all(builds[name].startswith("cuda130_") for name in ("app", "pytorch", "torchvision-upstream"))


@pytest.mark.parametrize("client", ["conda", "micromamba"])
def test_with_the_label_a_client_fails_rather_than_take_a_cpu_build(site, client, tmp_path):
    """Even if the user does not pin the stack. Without the label, `app` for the CPU would do."""
    project, server, token, _ = site
    instructions = instructions_for(project, [], stack="cuda130", url=server.base)
    command = "conda install app compiled"
    unpinned = replace(
        instructions, command=command, text=instructions.text.replace(instructions.command, command)
    )
    with pytest.raises(AssertionError, match=r"(?s)compiled.*libtorch"):
        follow(unpinned, client, tmp_path, token, **GPU)


def test_another_stack_keeps_conda_forges_pytorch(site, tmp_path):
    project, server, token, _ = site
    publish([aliased.mutex(tmp_path, "cpu")], project / CHANNEL)
    instructions = instructions_for(project, ["app", "compiled"], stack="cpu", url=server.base)
    assert builds_in(follow(instructions, "micromamba", tmp_path, token))["pytorch"] == "cpu_mkl_h1_0"


_IMPORTS = """
import chamferdist, pytorch_lightning, timm, torch
print(torch.version.cuda, chamferdist.ChamferDistance()(torch.zeros(1, 1, 3), torch.ones(1, 1, 3)).item())
print(*timm.create_model("resnet18").eval()(torch.zeros(1, 3, 32, 32)).shape)
"""


@pytest.mark.full
def test_the_cuda130_chamferdist_installs_with_pytorch_lightning_and_timm(channelsmith, tmp_path):
    project = stock_project(tmp_path / "project")
    edit(project / "conda_build_config.yaml", '"8.0 9.0+PTX"', '"9.0"')
    # The first stack that asks for this is cuda130. The machine need not have a GPU.
    edit(project / "channel/channel.yaml", "evidence: ran-gpu", "evidence: ran-cpu")
    channelsmith("-C", project, "run", "chamferdist", "--stack", "cuda130")
    token = add_token(project / CHANNEL, "user", "read")
    with served(project / CHANNEL) as server:
        packages = ["chamferdist", "pytorch-lightning", "timm"]
        instructions = instructions_for(project, packages, stack="cuda130", url=server.base)
        prefix = follow(instructions, "conda", tmp_path / "home", token, **GPU)
    assert builds_in(prefix)["chamferdist"].startswith("cuda130_")
    assert (
        subprocess.check_output([prefix / "bin/python", "-I", "-c", _IMPORTS], text=True)
        == "13.0 3.0\n1 1000\n"
    )
    # It holds several copies of PyTorch.
    shutil.rmtree(tmp_path)
