"""The gate and `run --to`, with the real conda-build, conda and server."""

import json
import subprocess
import sys

import pytest
from integration.channel.rig import Client, served
from integration.channel.test_bucket import aws  # noqa: F401
from projects import built_by, edit, write

from channelsmith.channel import bucket
from channelsmith.channel.publish import publish
from channelsmith.channel.tokens import add_token

STACKS = "name: ourchannel\nstacks: {only: {platforms: [linux-64], recipes: [hello], evidence: ran-cpu}}\n"


def git(*arguments):
    subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@localhost", *arguments], check=True)


@pytest.fixture
def origin(tmp_path):
    """A repository in which `hello` has a test that reads a file of its own and one of `words`."""
    folder = tmp_path / "origin"
    write(folder / "conda_build_config.yaml", "stack: [only]\npython: ['3.12']\n")
    write(folder / "channel/channel.yaml", f"{STACKS}support: [words]\n")
    for name, text, needs in (("hello", "first", "[words]"), ("words", "4", "[]")):
        write(
            folder / f"recipes/{name}/meta.yaml",
            f"""
            package: {{name: {name}, version: "1.0"}}
            build:
              noarch: generic
              script: mkdir -p "$PREFIX/share/{name}"; printf {text} >"$PREFIX/share/{name}/readme.txt"
            requirements: {{run: {needs}}}
            """,
        )
    write(
        folder / "recipes/hello/smoke.py",
        """
        from smokekit import check

        @check("cpu")
        def greets(smoke):
            smoke.file("share/hello/readme.txt")
            smoke.compare("words", int((smoke.prefix / "share/words/readme.txt").read_text()), 4, 0)
        """,
    )
    git("init", "-q", folder)
    git("-C", folder, "add", ".")
    git("-C", folder, "commit", "-qm", "First")
    return folder


def clone(origin, name):
    git("clone", "-q", origin, origin.with_name(name))
    return origin.with_name(name)


def states(channelsmith, *arguments, env=None):
    packages = json.loads(channelsmith(*arguments, "--json", env=env).stdout)["packages"]
    return {each["recipe"]: each for each in packages}


def test_three_fresh_clones_run_to_one_served_channel(channelsmith, origin, tmp_path):
    channel = tmp_path / "srv/ourchannel"
    publish([], channel)
    env = {"CHANNELSMITH_TOKEN": add_token(channel, "ci", "write")}
    reader, client = add_token(channel, "user", "read"), Client("mamba", tmp_path / "user")
    with served(channel) as server:
        run = ["run", "--to", f"{server.base}/ourchannel", "--json"]
        assert built_by(channelsmith("-C", clone(origin, "a"), *run, env=env)) == ["hello", "words"]
        assert client.installed(server.base, reader, "hello") == ["4", "first"]

        stored = {path: path.read_bytes() for path in channel.rglob("*.json")}
        second = channelsmith("-C", clone(origin, "b"), *run, env=env)
        assert built_by(second) == [] and "Installing and testing" not in second.stderr
        assert {path: path.read_bytes() for path in channel.rglob("*.json")} == stored

        third = clone(origin, "c")
        edit(third / "recipes/hello/meta.yaml", "printf first", "printf fixed")
        status = ["-C", third, "status", "--channel", run[2]]
        assert states(channelsmith, *status, env=env)["hello"]["state"] == "outdated"
        result = channelsmith("-C", third, *run, env=env)
        assert (
            built_by(result) == ["hello"] and env["CHANNELSMITH_TOKEN"] not in result.stdout + result.stderr
        )
        assert client.installed(server.base, reader, "hello") == ["4", "fixed"]


@pytest.mark.full
def test_a_dependency_that_breaks_a_released_package_is_held_back(channelsmith, origin):
    channelsmith("-C", origin, "run")
    edit(origin / "recipes/words/meta.yaml", "printf 4", "printf 5")
    failed = channelsmith("-C", origin, "run", "words", expect=1)
    assert "the smoke test did not pass for hello" in failed.stderr
    status = states(channelsmith, "-C", origin, "status")
    assert (status["hello"]["state"], status["words"]["state"]) == ("promoted", "staged")
    assert "needed by the released hello" in status["words"]["reason"]
    index = json.loads((origin / "channel/dist/ourchannel/noarch/repodata.json").read_text())
    assert [each["build_number"] for each in index["packages.conda"].values()] == [0, 0]

    edit(origin / "recipes/words/meta.yaml", "printf 5", "printf 04")
    channelsmith("-C", origin, "run")
    assert {each["state"] for each in states(channelsmith, "-C", origin, "status").values()} == {"promoted"}


@pytest.mark.full
def test_a_bundle_on_a_well_stocked_site_does_not_cover_a_missing_dependency(channelsmith, origin, tmp_path):
    write(tmp_path / "site/only_here.py", "")
    write(
        origin / "recipes/hello/smoke.py",
        """
        from importlib.util import find_spec

        from smokekit import check

        @check("cpu")
        def greets(smoke):
            smoke.file("share/hello/readme.txt")
            smoke.compare("only_here is found", find_spec("only_here") is not None, 1, 0)
        """,
    )
    assert "only_here is found: error" in channelsmith("-C", origin, "run", expect=1).stderr
    channelsmith("-C", origin, "smoke", "--bundle", tmp_path / "smoke.pyz")
    subprocess.run(
        [sys.executable, "smoke.pyz"], cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "site")}, check=True
    )
    channelsmith("-C", origin, "smoke", "--record", tmp_path / "smoke-result.json")
    assert "failed its test on the CPU" in channelsmith("-C", origin, "promote", "hello", expect=1).stderr


@pytest.mark.full
def test_a_run_to_a_bucket_tests_and_promotes_there(channelsmith, origin, aws):  # noqa: F811
    bucket._new_client().create_bucket(Bucket="gate")
    edit(origin / "channel/channel.yaml", "support:", "acceptance: [hello]\nsupport:")
    run = ["run", "--to", "s3://gate/ourchannel", "--json"]
    assert json.loads(channelsmith("-C", origin, *run).stdout)["acceptance"]["packages"][0]["checks"]
    second = clone(origin, "b")
    assert built_by(channelsmith("-C", second, *run)) == []
    status = states(channelsmith, "-C", second, "status", "--channel", run[2])
    assert {each["state"] for each in status.values()} == {"promoted"}
