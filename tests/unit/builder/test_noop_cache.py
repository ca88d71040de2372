"""A build with nothing to do answers from the no-op cache, but never once anything has changed."""

import json
import subprocess
import sys

import pytest
from projects import edit, small_project, write

from channelsmith.builder.noop_cache import NoOpCache
from channelsmith.plan.inputs import open_planner
from channelsmith.plan.jobs import select_jobs, with_prerequisites
from channelsmith.plan.ledger import Build

ASKED = ((), (), None)


def as_if_built(folder):
    recipe = folder / "recipes/app/meta.yaml"
    # With no requirement, it needs no lock.
    recipe.write_text(recipe.read_text().replace("[base]", "[]"))
    edit(folder / "channel/channel.yaml", "recipes: [app]", "recipes: [base, app]")
    planner = open_planner(folder)
    for job in with_prerequisites(select_jobs(planner.project)):
        file = f"{job.name}-1-{job.stack}.conda"
        write(planner.ledger.folder / job.subdir / file, "")
        inputs = planner.inputs(job)
        planner.ledger.note(job, Build(subdir=job.subdir, file=file, sha256="0", serial=0, inputs=inputs))
    return folder


@pytest.fixture
def folder(tmp_path, channelsmith):
    edit(small_project(tmp_path) / "recipes/app/meta.yaml", "source: {path: ../../source}\n", "")
    channelsmith("-C", as_if_built(tmp_path), "build")
    assert NoOpCache(tmp_path, ASKED).read()
    return tmp_path


def test_it_gives_the_planners_answer_without_loading_the_planner(channelsmith, folder):
    command = [sys.executable, "-X", "importtime", "-m", "channelsmith", "-C", folder, "build", "--json"]
    quick = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "channelsmith.plan" not in quick.stderr
    write(next(folder.glob("channel/dist/builds/no-op/*")), "[damaged")
    assert json.loads(channelsmith("-C", folder, "build", "--json").stdout) == json.loads(quick.stdout)
    assert NoOpCache(folder, (("app",), (), None)).read() is None


@pytest.mark.parametrize(
    "name",
    [
        "conda_build_config.yaml",
        "channel/channel.yaml",
        "recipes/base/meta.yaml",
        "recipes/_shared/greet/greet.sh",
        "channel/locks/old/app-linux-64.json",
        "channel/dist/builds/ledger/old/app-linux-64.json",
    ],
)
def test_any_edit_ends_it(folder, name):
    write(folder / name, "changed")
    assert NoOpCache(folder, ASKED).read() is None


def test_a_deleted_package_ends_it(folder):
    (folder / "channel/dist/builds/linux-64/base-1-old.conda").unlink()
    assert NoOpCache(folder, ASKED).read() is None


def test_an_edit_behind_a_link_ends_it(channelsmith, folder):
    (folder / "recipes/base").rename(folder / "elsewhere")
    (folder / "recipes/base").symlink_to(folder / "elsewhere")
    channelsmith("-C", folder, "build")
    assert NoOpCache(folder, ASKED).read()
    write(folder / "elsewhere/build.patch", "new")
    assert NoOpCache(folder, ASKED).read() is None


def test_none_is_kept_for_a_local_source(channelsmith, tmp_path):
    channelsmith("-C", as_if_built(small_project(tmp_path)), "build")
    assert NoOpCache(tmp_path, ASKED).read() is None


def test_none_is_kept_for_a_recipe_that_reads_a_variable(channelsmith, folder):
    (folder / "recipes/base/meta.yaml").unlink()
    recipe = "package: {name: base, version: \"${{ env.get('BASE_VERSION', default='1') }}\"}"
    write(folder / "recipes/base/recipe.yaml", recipe)
    channelsmith("-C", as_if_built(folder), "build")
    assert NoOpCache(folder, ASKED).read() is None
