"""Builds link from one store, reuse their environments, and cannot harm each other through either."""

import re
from pathlib import Path

import pytest
from engine_projects import files_of, packages_of
from projects import cache_with_engines, edit, small_project, write

LISTING = 'ls >"$PREFIX/listing.txt"'


@pytest.mark.parametrize("engine", ["conda-build", "rattler-build"])
def test_a_build_that_writes_into_its_environment_harms_no_other(channelsmith, tmp_path, engine):
    env = {"CHANNELSMITH_CACHE": cache_with_engines(tmp_path / "cache")}
    project = small_project(tmp_path / "project")
    recipe, log = project / "recipes/app/meta.yaml", project / "channel/dist/logs/old/app-linux-64.log"
    writes = 'echo more >>"$PREFIX/base.txt"; '
    edit(
        recipe,
        LISTING,
        writes + 'cat "$PREFIX/base.txt" >"$PREFIX/seen.txt"; stat -c links:%h "$PREFIX/base.txt"',
    )

    def build():
        result = channelsmith("-C", project, "build", "--engine", engine, "--json", env=env)
        (stored,) = (tmp_path / "cache/store").glob("*/files/base.txt")
        assert stored.read_text() == "base\n"
        seen = files_of(Path(packages_of(result)["app"]))["seen.txt"]
        return seen, "built again with its own copy" in result.stderr

    assert build() == (b"base\nmore\n", True)
    edit(recipe, writes, "")
    # It is known to write by now, and has its own copy from the start.
    assert build() == (b"base\n", False)
    write(project / "source/kernel.cu", "// second\n")
    assert build() == (b"base\n", False)
    (stored,) = (tmp_path / "cache/store").glob("*/files/base.txt")
    assert int(re.search(r"links:(\d+)", log.read_text())[1]) > stored.stat().st_nlink
    if engine == "conda-build":
        write(project / "source/kernel.cu", "// third\n")
        assert build() == (b"base\n", False)
        assert "Reusing an earlier environment" in log.read_text()


def test_builds_staging_and_main_share_one_file(channelsmith, tmp_path):
    project = small_project(tmp_path)
    edit(
        project / "channel/channel.yaml",
        "recipes: [app], evidence: audited, d",
        "recipes: [base], evidence: audited, d",
    )
    channelsmith("-C", project, "run")
    copies = list(Path(project, "channel/dist").rglob("base-*.conda"))
    assert len(copies) > 1 and len({path.stat().st_ino for path in copies}) == 1


def test_the_environment_of_a_recipes_test_is_reused_too(channelsmith, tmp_path):
    env = {"CHANNELSMITH_CACHE": cache_with_engines(tmp_path / "cache")}
    project = small_project(tmp_path / "project")
    with (project / "recipes/app/meta.yaml").open("a") as recipe:
        recipe.write('test:\n  requires: [base]\n  commands: [test -e "$PREFIX/listing.txt"]\n')
    for text in ("// first\n", "// second\n"):
        write(project / "source/kernel.cu", text)
        channelsmith("-C", project, "build", env=env)
    log = (project / "channel/dist/logs/old/app-linux-64.log").read_text()
    assert "Reusing an earlier environment" in log.partition("TEST START")[2]
