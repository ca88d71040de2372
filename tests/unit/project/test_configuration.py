import pytest
from projects import edit, small_project, stock_project, write

from channelsmith.authoring.new_platform import add_platform
from channelsmith.conda.platforms import platform_named
from channelsmith.plan.jobs import select_jobs
from channelsmith.project import load_project
from channelsmith.project.policy import load_policy
from channelsmith.util.errors import ChannelsmithError, InputError


@pytest.fixture
def folder(tmp_path):
    return small_project(tmp_path)


def failure_of(folder):
    with pytest.raises(InputError) as caught:
        select_jobs(load_project(folder))
    return f"{caught.value.message}\n{caught.value.advice}"


def test_unquoted_versions_keep_their_trailing_zero(folder):
    (job,) = select_jobs(load_project(folder), ["base"], ["new"])
    assert (job.recipe.pins["python"], job.recipe.version) == ("3.10", "1.10")


@pytest.mark.parametrize(
    ("file", "old", "new", "parts"),
    [
        (
            "channel/channel.yaml",
            "new: {platforms",
            "new: {platfroms",
            ["channel.yaml:4", "mean 'platforms'"],
        ),
        ("channel/channel.yaml", "[app]", "[ap]", ["channel.yaml:3", "mean 'app'"]),
        ("channel/channel.yaml", "linux-64", "linux-46", ["channel.yaml:3", "mean 'linux-64'"]),
        ("channel/channel.yaml", "audited", "tested", ["channel.yaml:3", "ran-gpu"]),
        ("channel/channel.yaml", "name:", "format: 2\nname:", ["upgrade channelsmith"]),
        ("channel/channel.yaml", "new:", "newer:", ["no pins for the stack 'newer'"]),
        ("conda_build_config.yaml", "3.9, ", "", ["stack has 2", "python has 1", "config.yaml:2"]),
        ("conda_build_config.yaml", ", unused]", "]", ["config.yaml:4", "not zipped"]),
        ("conda_build_config.yaml", "flavour, unused", "flavor, unused", ["mean 'flavour'"]),
        ("recipes/app/meta.yaml", "requirements", "requirments", ["meta.yaml:9", "mean 'requirements'"]),
        ("recipes/app/meta.yaml", "2.0", "'{{ pyhton }}'", ["mean 'python'"]),
        ("recipes/app/meta.yaml", "[base]", "[base]  # [py <]", ["meta.yaml:10", "bad selector"]),
        ("recipes/base/meta.yaml", "build:", "requirements: {run: [app]}\nbuild:", ["app -> base -> app"]),
    ],
)
def test_a_mistake_is_named_with_its_place(folder, file, old, new, parts):
    edit(folder / file, old, new)
    message = failure_of(folder)
    assert all(part in message for part in parts), message


def test_a_recipes_own_variants_of_another_length_name_both_files(folder):
    write(folder / "recipes/app/conda_build_config.yaml", "flavour: [a, b, c]")
    message = failure_of(folder)
    assert f"stack has 2 ({folder}/conda_build_config.yaml:1)" in message
    assert f"flavour has 3 ({folder}/recipes/app/conda_build_config.yaml:1)" in message


def test_a_selector_cannot_run_code(folder):
    edit(folder / "recipes/app/meta.yaml", "[base]", "[base]  # [stack.__class__.__base__.__subclasses__()]")
    assert "bad selector" in failure_of(folder)


@pytest.mark.parametrize(
    ("name", "build", "level"),
    [
        ("fcos", "torch16_h1_0", "ran-cpu"),
        ("fcos", "cuda130_h1_0", "ran-gpu"),
        ("fcos", "power9_h1_0", "ran-emulated"),
        ("nvidiacub", "any_h1_0", "audited"),
        ("ourchannel-stack", "cuda130", "audited"),
        ("stranger", "py312_0", "ran-cpu"),
    ],
)
def test_without_a_project_the_stock_policy_holds(tmp_path, name, build, level):
    assert load_policy(tmp_path).required_evidence(name, build) == level


@pytest.mark.parametrize(
    "platforms", ["[linux-ppc64le]", "linux-ppc64le", "\n      - linux-ppc64le  # POWER"]
)
def test_add_platform_edits_only_its_lists(tmp_path, platforms):
    folder = stock_project(tmp_path)
    file = folder / "channel/channel.yaml"
    edit(file, "power9:\n    platforms: [linux-ppc64le]", f"power9:\n    platforms: {platforms}")
    before, arm = file.read_text(), platform_named("arm64")
    add_platform(load_project(folder), arm)
    stacks = load_project(folder).config.stacks
    assert stacks["power9"].platforms == ["linux-ppc64le", "linux-aarch64"]
    assert stacks["power9"].default_for == ["linux-aarch64"]
    assert stacks["torch16"].also_for == {"nvidiacub": ["linux-ppc64le", "linux-aarch64"]}
    assert [line for line in before.splitlines() if "#" in line] == [
        line for line in file.read_text().splitlines() if "#" in line
    ]
    assert add_platform(load_project(folder), arm) == []


def test_add_platform_says_when_no_stack_can_build_for_it(folder):
    with pytest.raises(ChannelsmithError, match="no stack can build for linux-aarch64"):
        add_platform(load_project(folder), platform_named("aarch64"))
