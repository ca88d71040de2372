"""What keeps a stack with an old CUDA or PyTorch from installing where, or with what, it cannot run."""

import pytest
from projects import CHECKOUT, edit, stock_project, write
from site_channels import channel, use_local_registries

from channelsmith.conda.platforms import platform_named
from channelsmith.conda.solver import Solver
from channelsmith.conda.specs import accepts_version
from channelsmith.diagnose.check.minor_versions import driver_runs
from channelsmith.plan.jobs import select_jobs
from channelsmith.plan.lock.request import requests_of
from channelsmith.plan.lock.resolve import solve_request
from channelsmith.plan.pytorch import dependency_caps
from channelsmith.plan.render import render_recipe
from channelsmith.project import load_project

X86, POWER = platform_named("linux-64"), platform_named("linux-ppc64le")


@pytest.mark.parametrize(
    ("stack", "floor", "too_old", "enough"),
    [("cuda102", "__cuda >=10.2", "10.1", "10.2"), ("opence", "__cuda >=11", "10.2", "11.0")],
)
def test_minor_versions_of_the_driver_count_before_cuda_11(stack, floor, too_old, enough):
    project = load_project(CHECKOUT)
    assert render_recipe(project, "channel-stack", stack, POWER).requirements("run") == [floor]
    assert floor in render_recipe(project, "channel-devel", stack, POWER).run_exports
    cuda = project.stack(stack, POWER).cuda_version
    for driver, runs in ((too_old, False), (enough, True), ("12.4", True)):
        assert accepts_version(floor, driver) == driver_runs(driver, cuda) == runs


@pytest.mark.parametrize(
    ("stack", "platform", "version", "caps"),
    [
        ("cuda102", X86, "1.5.0", ["mkl <2024.1", "numpy <2"]),
        ("cuda102", X86, "2.4.1", ["mkl <2024.1"]),
        ("cuda102", X86, "2.5.0", []),
        ("cuda102", POWER, "1.5.0", ["numpy <2"]),
        # conda-forge's 2.4.1 needs a later MKL, and a wheel has its own.
        ("cpu", X86, "2.4.1", []),
        ("torch16", X86, "1.6.0", []),
        ("power9", POWER, "1.13", []),
    ],
)
def test_only_another_channels_old_pytorch_is_capped(stack, platform, version, caps):
    project = load_project(CHECKOUT)
    pinned = project.stack(stack, platform)
    changed = pinned.from_pins(pinned.pins | {"pytorch_version": version}, platform)
    assert dependency_caps(project, changed) == caps


@pytest.mark.parametrize("host", ["ourchannel-devel * cuda102_*", "pytorch"])
def test_an_old_pytorch_is_built_against_and_installed_with_an_mkl_that_it_loads(tmp_path, monkeypatch, host):
    use_local_registries(tmp_path, monkeypatch)
    others = ("python 3.7.12", "pip 1", "wheel 1", "setuptools 68", "libxcrypt 4")
    channel(
        tmp_path / "channels/conda-forge", "linux-64", *others, "mkl 2024.0.0", "mkl 2024.1.0", "mkl 2025.3.1"
    )
    channel(
        tmp_path / "channels/site", "linux-64", "pytorch 1.5.0 py3.7_cuda10.2.89_cudnn7.6.5_0; mkl >=2018"
    )
    folder = stock_project(tmp_path / "project")
    write(
        folder / "recipes/mine/meta.yaml",
        f"package: {{name: mine, version: 1}}\nrequirements: {{host: ['{host}']}}",
    )
    edit(folder / "channel/channel.yaml", "[nvidiacub, pytorch3d, maskrcnn-benchmark]", "[mine]")
    edit(folder / "channel/channel.yaml", "extra_channels: []", "extra_channels: [site]")
    project = load_project(folder)
    (job,) = select_jobs(project, ["mine"], ["cuda102"], "linux-64")
    for kind in ("host", "test"):
        solved = solve_request(requests_of(project, job)[kind], Solver())
        assert [record.file for record in solved if record.name == "mkl"] == ["mkl-2024.0.0-0.conda"]


@pytest.mark.parametrize(("stack", "is_needed"), [("cuda102", True), ("torch16", False)])
def test_python_37s_header_finds_crypt_h(stack, is_needed):
    needs = render_recipe(load_project(CHECKOUT), "channel-devel", stack, X86).requirements("run")
    assert ("libxcrypt" in needs) == is_needed


def test_the_hints_name_the_channels_that_have_the_pinned_pytorch():
    stacks = load_project(CHECKOUT).config.stacks
    for words in (
        "conda-early-access",
        "IBM_POWERAI_LICENSE_ACCEPT=yes",
        "x86, upstream's channel, named pytorch",
    ):
        assert words in stacks["cuda102"].hint
    pinned = load_project(CHECKOUT).stack("opence", POWER).pytorch_version
    assert f"release that has PyTorch {pinned}" in stacks["opence"].hint
    assert "1.9.0 will not do" in stacks["opence"].hint
