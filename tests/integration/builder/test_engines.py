"""conda-build, boa and rattler-build, each for real, on the same recipes."""

import shutil
from pathlib import Path

import pytest
from engine_projects import (
    ENGINES,
    compiled_project,
    files_of,
    index_of,
    packages_of,
    recipe_yaml_project,
    script_project,
)
from projects import built_by, edit, stock_project

from channelsmith.builder.difference import differences

QUICK_ENGINES = ("conda-build", "rattler-build")
GREETING = {"GREETING": r'"hello" $HOME `id`'}


def built_with_each(channelsmith, model, engines, *arguments):
    """Each recipe's package, from the first engine; the others' are held to the same bytes."""
    channelsmith("-C", model, "lock", *arguments)
    made = []
    for engine in engines:
        folder = shutil.copytree(model, model.with_name(engine))
        result = channelsmith("-C", folder, "build", *arguments, "--engine", engine, "--json", env=GREETING)
        made.append({recipe: Path(package) for recipe, package in packages_of(result).items()})
        assert built_by(result) == sorted(made[0])
    for other in made[1:]:
        for name, package in made[0].items():
            assert differences(package, other[name]) == {}
    return made[0]


@pytest.mark.parametrize("engines", [QUICK_ENGINES, pytest.param(ENGINES[:2], marks=pytest.mark.full)])
def test_patches_links_prefixes_and_pins_come_out_the_same(channelsmith, tmp_path, engines):
    tool = built_with_each(channelsmith, script_project(tmp_path / "model"), engines, "--stack", "plain")[
        "tool"
    ]
    files, index = files_of(tool), index_of(tool)
    assert files["share/tool/words.txt"] == b"one\nthree\n"
    assert files["share/tool/variables.txt"] == b'mild tool 2.0 "hello" $HOME `id` ${{ kept }}\n'
    assert "bin/.tool-post-link.sh" in files
    bytecode = sorted(Path(name).name for name in files if name.endswith(".pyc"))
    assert bytecode == ["own.cpython-312.pyc"]
    assert index["depends"] == ["data 1.10.2 plain_*", "data >=1.10", "data >=1.10.2,<1.11.0a0"]
    assert index["track_features"] == "slow"


@pytest.mark.full
def test_machine_code_and_entry_points_come_out_the_same(channelsmith, tmp_path):
    made = built_with_each(channelsmith, compiled_project(tmp_path / "model"), ENGINES, "--stack", "plain")
    assert "bin/answer" in files_of(made["native"]) and index_of(made["pure"])["noarch"] == "python"


@pytest.mark.full
@pytest.mark.parametrize(
    ("recipe", "stack", "file"),
    [
        ("nvidiacub", "torch16", "include/nvidiacub/cub/cub.cuh"),
        ("fcos", "cpu", "lib/python3.12/site-packages/fcos_core/_C.cpython-312-x86_64-linux-gnu.so"),
    ],
)
def test_stock_recipes_are_the_same_from_each_engine_and_reproducible(
    channelsmith, tmp_path, recipe, stack, file
):
    arguments = [recipe, "--stack", stack, "--platform", "linux-64"]
    made = built_with_each(channelsmith, stock_project(tmp_path / "model"), ENGINES, *arguments)
    assert file in files_of(made[recipe])
    again = channelsmith("-C", tmp_path / ENGINES[0], "build", *arguments, "--check-reproducible")
    assert f"[{stack}, linux-64] is reproducible\n" in again.stderr


def test_a_recipe_yaml_builds_with_either_engine(channelsmith, tmp_path):
    model = recipe_yaml_project(tmp_path / "model")
    modern = built_with_each(channelsmith, model, QUICK_ENGINES, "--stack", "plain")["modern"]
    assert modern.name.startswith("modern-1.10-plain_h")
    assert files_of(modern)["said.txt"] == b"mild 4 5\n"
    assert index_of(modern)["depends"] == ["data >=1.10.2,<1.11.0a0"]


@pytest.mark.parametrize("engine", QUICK_ENGINES)
def test_a_failing_test_fails_the_build(channelsmith, tmp_path, engine):
    folder = script_project(tmp_path)
    edit(folder / "recipes/tool/expected.txt", "three", "four")
    failed = channelsmith("-C", folder, "build", "--engine", engine, env=GREETING, expect=1)
    assert "the build of tool" in failed.stderr


def test_the_file_that_is_not_reproducible_is_named(channelsmith, tmp_path):
    folder = script_project(tmp_path)
    command = ["-C", folder, "build", "--engine", "rattler-build", "--check-reproducible"]
    assert "tool 2.0 [plain, linux-64] is reproducible" in channelsmith(*command, env=GREETING).stderr
    edit(folder / "recipes/tool/build.sh", "touch a/empty", "date +%N >stamp.txt; touch a/empty")
    said = channelsmith(*command, env=GREETING, expect=1).stderr.partition("error: ")[2].splitlines()
    assert said[:2] == [
        "tool 2.0 [plain, linux-64] is not reproducible:",
        "  share/tool/stamp.txt: its content differs",
    ]
    assert said[2].startswith("The two builds are")
