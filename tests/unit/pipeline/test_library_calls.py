"""The main job as library calls: typed results, and errors in place of exits."""

import subprocess
import sys

import pytest
from extension_sources import local_registries
from prebuilt import SMOKE, prebuilt_project
from projects import write

from channelsmith.builder.noop_cache import NoOpCache
from channelsmith.channel.index import published_records
from channelsmith.pipeline.build import build_project
from channelsmith.pipeline.run import run_project
from channelsmith.pipeline.smoke import bundle_project, record_bundle_result, smoke_project
from channelsmith.plan.report import plan_project
from channelsmith.util.errors import ChannelsmithError, InputError


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, value in local_registries(tmp_path).items():
        monkeypatch.setenv(name, value)
    return prebuilt_project(tmp_path / "project")


def test_run_returns_what_it_promoted_and_what_it_left_and_prints_nothing(folder, capsys):
    result = run_project(folder)
    assert [job.name for job in result.promoted] == ["base"]
    assert [record.name for record in published_records(result.channel)] == ["base"]
    assert {job.name: level for job, level in result.waiting.items()} == {"app": "ran-cpu"}
    assert [job.recipe for job in result.build.not_built] == ["far"]
    assert result.other_stacks == {"new": ["app"]}
    assert run_project(folder, stacks=["old"]).other_stacks == {}
    assert capsys.readouterr().out == ""


def test_a_mistake_is_raised(folder):
    with pytest.raises(InputError, match="olde"):
        run_project(folder, stacks=["olde"])
    with pytest.raises(ChannelsmithError, match="no built package with a smoke"):
        smoke_project(folder)


def test_the_no_op_cache_gives_the_same_typed_result_with_no_slow_import(folder):
    planned = build_project(folder, ["base"])
    assert NoOpCache(folder, (("base",), (), None)).read()
    assert build_project(folder, ["base"]) == planned
    assert [(job.recipe, job.built, job.package.is_file()) for job in planned.jobs] == [("base", False, True)]
    program = (
        "import pathlib, sys; from channelsmith.pipeline.build import build_project;"
        "build_project(pathlib.Path(sys.argv[1]), ['base']); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program, folder], text=True).split()
    assert not {"channelsmith.plan", "pydantic", "rattler"} & set(loaded)


@pytest.mark.parametrize(("expected", "passed"), [("42", True), ("43", False)])
def test_a_bundles_result_becomes_evidence_only_if_it_passed(folder, tmp_path, expected, passed):
    write(folder / "recipes/app/smoke.py", SMOKE.replace("42", expected))
    assert [each.job.name for each in bundle_project(folder, tmp_path / "smoke.pyz")] == ["app"]
    subprocess.run([sys.executable, "smoke.pyz"], cwd=tmp_path, check=passed)
    assert record_bundle_result(folder, tmp_path / "smoke-result.json").passed is passed
    (state,) = plan_project(folder, ["app"], stacks=["old"])
    assert (state.reason, state.evidence) == (None, "ran-cpu" if passed else "built")
