"""channelsmith as a user installs it, from a wheel or a git URL, with no checkout to read from."""

import json
import shutil
import subprocess
import sys
import venv

import pytest
from projects import CHECKOUT, built_by

from channelsmith.channel.index import published_records
from channelsmith.conda import archive
from channelsmith.package.metadata import read_metadata

PIP = [sys.executable, "-m", "pip", "--quiet"]


def wheel(folder):
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT], check=True)
    (file,) = folder.glob("*.whl")
    return file


def git_url(folder):
    """A repository with the checkout's present files, whether they are committed or not."""
    subprocess.run(["git", "init", "--quiet", "--bare", folder], check=True)
    git = ["git", "--git-dir", folder, "--work-tree", CHECKOUT]
    git += ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for arguments in (["add", "--all"], ["commit", "--quiet", "--message", "Snapshot"]):
        subprocess.run([*git, *arguments], cwd=CHECKOUT, check=True)
    return f"git+{folder.as_uri()}"


def install(origin, folder):
    """Install channelsmith into a new virtual environment, and return a function that runs it in `folder`."""
    venv.create(folder / "venv", symlinks=True)
    target = ["--python", folder / "venv/bin/python"]
    subprocess.run([*PIP, *target, "install", "--no-compile", origin(folder / "origin")], check=True)
    shutil.rmtree(folder / "origin")

    def run(*arguments):
        command = [folder / "venv/bin/channelsmith", *arguments]
        return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True)

    return run


@pytest.mark.parametrize("origin", [wheel, pytest.param(git_url, marks=pytest.mark.full)])
def test_an_installed_copy_builds_and_converts_nvidiacub(tmp_path, origin):
    channelsmith = install(origin, tmp_path)
    channelsmith("init", "demo")
    channelsmith("-C", "demo", "build", "nvidiacub")
    native, converted = sorted(tmp_path.glob("demo/channel/dist/builds/*/nvidiacub-1.15.1-any_*.conda"))
    assert [read_metadata(package).index["arch"] for package in (native, converted)] == ["x86_64", "ppc64le"]
    names = [member.name for member, _ in archive.members(converted, ("pkg",))]
    assert "include/nvidiacub/cub/cub.cuh" in names


@pytest.mark.full
@pytest.mark.parametrize("origin", [wheel, git_url])
def test_init_and_then_run_pass(tmp_path, origin):
    channelsmith = install(origin, tmp_path)
    channelsmith("init", "demo")
    result = channelsmith("-C", "demo", "run", "--json")
    expected = {"nvidiacub", "pytorch3d", "fcos", "chamferdist"}
    assert expected <= set(built_by(result))
    assert expected <= {
        record.name for record in published_records(tmp_path / "demo/channel/dist/ourchannel")
    }
    report = json.loads(result.stdout)
    assert report["waiting"] == []
    (outcome,) = (each for each in report["acceptance"]["packages"] if each["name"] == "pytorch3d")
    assert outcome["checks"] and all(check["passed"] for check in outcome["checks"])
    # Gigabytes, which pytest would keep for three runs.
    shutil.rmtree(tmp_path)
