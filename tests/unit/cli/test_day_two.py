"""What run, status, plan, instructions and prune print for people, and what a failed run prints as JSON."""

import shlex
import tomllib

import pytest
import yaml
from extension_sources import local_registries
from json_outputs import validated
from packages import make_package
from prebuilt import prebuilt_project
from projects import edit, write

from channelsmith.channel.publish import publish


@pytest.fixture(scope="module")
def broken(channelsmith, tmp_path_factory):
    """Runs commands in a project where `base` can be promoted, `app` waits, and `far` cannot be read."""
    folder = tmp_path_factory.mktemp("broken")
    project, env = prebuilt_project(folder / "project"), local_registries(folder)
    write(project / "recipes/far/meta.yaml", "package: {name: far, version: [")
    return lambda *arguments, expect=0: channelsmith(*arguments, cwd=project, env=env, expect=expect)


@pytest.fixture(scope="module")
def failed_run(broken):
    return broken("run", expect=1)


def test_a_run_with_a_failure_prints_the_error_and_a_summary(failed_run):
    assert "\nerror: " in failed_run.stderr and "far/meta.yaml" in failed_run.stderr.partition("error: ")[2]
    assert "0 built, 2 up to date, 1 waiting, 1 failed." in failed_run.stdout
    listed = [line.split() for line in failed_run.stdout.splitlines() if line.startswith("  ")]
    assert listed[0][:2] == ["far", "build-failed"]
    assert listed[1][:4] == ["next:", "channelsmith", "run", "far"]
    assert (listed[2][0], listed[2][2], listed[3][0]) == ("app", "staged", "next:")


def test_a_failed_runs_json_has_the_keys_of_a_result_and_of_an_error(broken, failed_run):
    output = validated("run", broken("run", "--json", expect=1).stdout)
    (failed,) = output["failed"]
    assert (failed["recipe"], failed["step"]) == ("far", "plan")
    assert (output["error"], output["advice"]) == (failed["error"], failed["advice"])
    (waiting,) = output["waiting"]
    assert waiting["recipe"] == "app" and "ran-cpu" in waiting["reason"] and waiting["next"]
    assert [job["recipe"] for job in output["jobs"]] == ["base", "app"]


def test_a_run_of_named_recipes_into_another_channel_has_no_error_key(broken, tmp_path):
    output = validated("run", broken("run", "base", "--to", tmp_path / "real", "--json").stdout)
    assert output["failed"] == [] and "error" not in output
    assert [(each["recipe"], each["state"]) for each in output["packages"]] == [("base", "promoted")]
    assert list(tmp_path.glob("real/*/base-*.conda"))


def test_status_lists_each_state_with_its_reason_and_next_command(broken, failed_run):
    packages = validated("status", broken("status", "--stack", "old", "--json").stdout)["packages"]
    states = {each["recipe"]: each["state"] for each in packages}
    assert states == {"far": "build-failed", "base": "promoted", "app": "staged"}
    listing = broken("status", "--stack", "old").stdout
    assert listing.startswith("old, linux-64:\n")
    for each in packages:
        assert each["reason"] + (f"\n      next: {each['next']}\n" if each["next"] else "\n") in listing


def test_plan_shows_evidence_with_the_version_that_earned_it(channelsmith, tmp_path):
    project = prebuilt_project(tmp_path / "project")
    channelsmith("run", "base", cwd=project, env=local_registries(tmp_path))
    (before,) = validated("plan", channelsmith("plan", "base", "--json", cwd=project).stdout)["jobs"]
    edit(project / "recipes/base/meta.yaml", before["version"], "77.0")
    (job,) = validated("plan", channelsmith("plan", "base", "--json", cwd=project).stdout)["jobs"]
    assert (before["previous"], job["version"], job["evidence"]) == (None, "77.0", "rendered")
    assert job["previous"] == {"version": before["version"], "evidence": "audited"}
    table = channelsmith("plan", "base", cwd=project).stdout
    assert f"(version {before['version']} has the evidence audited)" in table


def test_instructions_print_only_the_file_and_keep_the_tokens_variable(channelsmith, tmp_path):
    line = ["-C", prebuilt_project(tmp_path), "instructions", "app", "--stack", "old"]
    printed = channelsmith(*line)
    output = validated("instructions", channelsmith(*line, "--json").stdout)
    assert printed.stdout == output["text"] and "warning: this assumes" in printed.stderr
    assert yaml.safe_load(printed.stdout) == yaml.safe_load(output["condarc"])
    assert "/t/${CHANNELSMITH_TOKEN}" in printed.stdout and "<" not in printed.stdout
    assert "/t/${CHANNELSMITH_TOKEN}/ourchannel" in output["channels"][0]
    assert shlex.split(output["command"])[-2:] == output["specs"] == ["app", "ourchannel-stack=*=old"]
    pixi = channelsmith(*line, "--format", "pixi", "--url", "https://conda.example.org").stdout
    assert tomllib.loads(pixi)["workspace"]["channels"][0] == "https://conda.example.org/ourchannel"


def test_prune_only_lists_until_it_is_given_yes(channelsmith, tmp_path):
    publish([make_package(tmp_path, version=version) for version in ("1.0", "2.0")], tmp_path / "ch")
    old, line = "linux-64/demo-1.0-0.conda", ["prune", "--channel", "ch", "--keep", "1"]
    size = (tmp_path / "ch" / old).stat().st_size
    listed = channelsmith(*line, cwd=tmp_path).stdout
    assert listed.startswith(f"would delete {old}\nNothing was deleted. Give --yes")
    too_young = channelsmith(*line, "--older-than", "1d", "--yes", cwd=tmp_path).stdout
    assert too_young == "There is nothing to delete.\n" and (tmp_path / "ch" / old).exists()
    output = validated("prune", channelsmith(*line, "--yes", "--json", cwd=tmp_path).stdout)
    assert output == {"removed": [old], "bytes": size, "dry_run": False}
    assert [path.name for path in tmp_path.glob("ch/*/*.conda")] == ["demo-2.0-0.conda"]
