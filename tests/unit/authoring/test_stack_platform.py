"""`add-platform --stack`, against small channels and a small wheel index."""

import json

import pytest
from json_outputs import validated
from projects import edit, stock_project, write
from site_channels import channel, use_local_registries
from stack_indexes import torch_files, wheel, write_wheel_index

from channelsmith.authoring.stack_platform import add_platform_to_stack
from channelsmith.conda.platforms import platform_named
from channelsmith.conda.pypi_requirements import pypi_project
from channelsmith.plan.inputs import open_planner
from channelsmith.plan.jobs import select_jobs
from channelsmith.plan.lock.request import requests_of
from channelsmith.plan.selection import jobs_to_build
from channelsmith.project import load_project
from channelsmith.util.errors import ChannelsmithError, InputError

ARM = platform_named("aarch64")
COMPILERS = ["gcc_linux-aarch64 14.3", "gxx_linux-aarch64 14.3", "sysroot_linux-aarch64 2.28"]
EVERYWHERE = ["python 3.12.1", "pip 1", "wheel 1", "setuptools 80", "cuda-version 13.0"]
EVERYWHERE += ["libgcc 14", "libstdcxx 14", "libzlib 1", "imageio 2.0; python; pillow"]
X86_ONLY = [f"{each}; python" for each in ("numpy 2.1.0", "pillow 11.0.0", "py-opencv 4.9.0", "taken 3.0")]
X86_ONLY += ["eigen 3.4.0", "ninja 1", "cuda-nvcc-impl 13.0.88"]


def arm_wheel(name, version, *arguments, **options):
    return wheel(name, version, "3.12", *arguments, arch="aarch64", **options)


WHEELS = [
    arm_wheel("torch", "2.11.0", files=torch_files("13.0", cxx11_abi=True)),
    arm_wheel("torchvision", "0.26.0", ["torch==2.11.0"]),
    *(arm_wheel("numpy", version) for version in ("2.1.0", "2.2.0")),
    arm_wheel("numpy", "2.3.0", glibc="2_34"),
    arm_wheel("pillow", "11.0.0"),
    arm_wheel("imageio", "2.0", ["pillow"]),
    *(arm_wheel("opencv_python_headless", version, ["numpy"]) for version in ("4.9.0.80", "5.0.0.1")),
    # Strangers' projects, which only share a name with a conda package.
    arm_wheel("eigen", "3.4.0"),
    arm_wheel("taken", "99.0"),
]


def site(folder, monkeypatch, compilers=COMPILERS, wheels=WHEELS):
    """The stock project, with a recipe of the user's in place of ours."""
    use_local_registries(folder, monkeypatch)
    channel(folder / "channels/conda-forge", "linux-64", *EVERYWHERE, *X86_ONLY, *compilers)
    channel(folder / "channels/conda-forge", "linux-aarch64", *EVERYWHERE)
    write_wheel_index(folder / "index", wheels)
    project = stock_project(folder / "project")
    listed = ", ".join(load_project(project).config.stacks["cuda130"].recipes)
    edit(project / "channel/channel.yaml", listed, "mine, other")
    for name, needs in {"mine": "imageio, py-opencv <5", "other": "eigen, taken"}.items():
        write(
            project / f"recipes/{name}/meta.yaml",
            f"""
            package: {{name: {name}, version: "1"}}
            build: {{script: channelsmith-build-extension}}
            requirements: {{run: [{needs}]}}
            test: {{commands: [{name} --help]}}
            """,
        )
    write(project / "recipes/mine/smoke.py", "from smokekit import check\n")
    return project


def files_of(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def added(tmp_path_factory, channelsmith):
    with pytest.MonkeyPatch.context() as monkeypatch:
        project = site(tmp_path_factory.mktemp("site"), monkeypatch)
        before = x86_jobs(project)
        result = channelsmith("-C", project, "add-platform", "arm64", "--stack", "cuda130", "--json")
        validated("add-platform", result.stdout)
        yield project, json.loads(result.stdout), before


def x86_jobs(folder):
    planner = open_planner(folder)
    jobs = select_jobs(planner.project, ["mine", "pytorch-upstream"], ["cuda130"], "linux-64")
    requests = (each for job in jobs for each in requests_of(planner.project, job).values())
    return [job.recipe.meta for job in jobs], [(each.specs, each.ours) for each in requests]


def test_wheels_stand_in_for_just_the_python_packages_that_the_channels_lack(added):
    project, output, _ = added
    assert output["also_added"] == [f"{name}-py312-aarch64" for name in ("numpy", "pillow", "py-opencv")]
    jobs = select_jobs(load_project(project), output["also_added"])
    # The newest within the recipe's bound and the stack's glibc.
    assert {job.recipe.name: job.recipe.version for job in jobs} == {
        **{"numpy": "2.2.0", "pillow": "11.0.0", "py-opencv": "4.9.0.80"}
    }
    assert {(job.stack, job.platform, job.recipe.options.alias) for job in jobs} == {("cuda130", ARM, True)}


def test_a_strangers_project_of_the_same_name_is_not_taken(added):
    assert added[1]["notes"] == [
        "other cannot be installed: no channel serves eigen (linux-aarch64), taken (linux-aarch64)"
    ]


def test_a_plain_build_takes_the_stack_for_that_platform_and_x86_stays_as_it_was(added):
    project, _, before = added
    jobs = jobs_to_build(load_project(project), ["mine"])
    assert {job.platform for job in jobs} == {ARM}
    assert x86_jobs(project) == before


def test_a_cross_build_needs_no_cuda_package_for_the_target_and_is_tested_once_installed(added):
    native, cross = select_jobs(load_project(added[0]), ["mine"])[:2]
    assert "cuda-nvcc-impl 13.0.*" in cross.recipe.requirements("build")
    assert "cuda-version >=13.0,<14" in cross.recipe.requirements("run")
    assert (native.tested_by_engine, native.recipe.test_commands) == (True, [])
    assert (cross.tested_by_engine, cross.recipe.test_commands) == (False, ["mine --help"])


@pytest.mark.parametrize(
    ("stack", "platform", "registries", "reason"),
    [
        ("cuda129", "ppc64le", {}, "There is no CUDA 12.9 for linux-ppc64le"),
        ("torch16", "ppc64le", {}, "PyTorch exists for linux-64, linux-aarch64, not for linux-ppc64le"),
        ("torch16", "aarch64", {}, "PyTorch 1.6.0 has no wheel for Python 3.8 on linux-aarch64"),
        ("cpu", "aarch64", {}, r"no channel serves pytorch 2.10.0 cpu_\* \(linux-aarch64\)"),
        ("cuda130", "aarch64", {"compilers": []}, "no channel serves gcc_linux-aarch64 14"),
        ("power9", "linux-64", {}, "only for other processors"),
    ],
)
def test_a_platform_that_lacks_the_stack_is_refused_and_nothing_changes(
    tmp_path, monkeypatch, stack, platform, registries, reason
):
    project = site(tmp_path, monkeypatch, **registries)
    before = files_of(project)
    with pytest.raises(ChannelsmithError, match=f"the stack {stack} cannot have .*{reason}"):
        add_platform_to_stack(load_project(project), platform_named(platform), stack)
    assert files_of(project) == before


def test_an_unknown_stack_is_named(tmp_path):
    with pytest.raises(InputError, match="unknown stack 'cuda13'"):
        add_platform_to_stack(load_project(stock_project(tmp_path)), ARM, "cuda13")


@pytest.mark.parametrize(
    ("name", "project"),
    [
        ("numpy", "numpy"),
        ("matplotlib-base", "matplotlib"),
        ("py-opencv", "opencv-python-headless"),
        ("scikit-learn", "scikit-learn"),
        # conda-forge's package of this name is the C library.
        ("xxhash", None),
    ],
)
def test_conda_names_lead_to_their_own_pypi_projects(name, project):
    assert pypi_project(name) == project
