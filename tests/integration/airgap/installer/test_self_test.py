"""The self-test of a tiny environment, whose Python is a script that calls this one."""

import json
import sys

import crafted
import pytest
from installers import Site, package, project_with
from json_outputs import validated
from projects import write

from channelsmith.project import load_project

SMOKE = """
from smokekit import check

@check("cpu", "gpu")
def answer(smoke):
    smoke.compare("answer", int(smoke.file("answer.txt").read_text()), 42)
"""


@pytest.fixture(scope="module")
def installed(channelsmith, tmp_path_factory):
    folder = tmp_path_factory.mktemp("self-test")
    python = package(folder, "python", {"bin/python": f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'.encode()})
    app = package(folder, "app", {"answer.txt": b"42"}, depends=["python"])
    claims = json.dumps({"python": None, "pytorch": None, "cuda": None, "cxx11_abi": None}).encode()
    crafted.edit(app, crafted.member("info/channelsmith.json", data=claims))
    project = project_with(folder / "project", [python, app], label="staging")
    write(project / "recipes/app/smoke.py", SMOKE)
    result = channelsmith("-C", project, "installer", "demo", "--self-extracting", "--staging", "--json")
    assert "from staging, and are not proven: app, python" in result.stderr
    site = Site(folder / "site")
    site.install(validated("installer", result.stdout)["installer"])
    return project, site


def test_its_result_is_recorded_as_evidence(channelsmith, installed):
    project, site = installed
    assert "passed  app-1.0-old_0.conda on the CPU" in site.run(site.prefix / "bin/self-test")
    result = site.folder / "self-test-result.json"
    channelsmith("-C", project, "smoke", "--record", result)
    sha256 = json.loads(result.read_text())["packages"][0]["sha256"]
    proof = load_project(project).evidence.get(sha256).proofs[-1]
    assert (proof.level, proof.runtime, proof.passed) == ("ran-cpu", "installed", True)


def test_a_changed_file_fails_it(installed):
    _, site = installed
    (site.prefix / "answer.txt").write_text("42\n")
    try:
        assert "differs from the package's own file" in site.run(site.prefix / "bin/self-test", expect=1)
    finally:
        (site.prefix / "answer.txt").write_text("42")


def test_it_says_why_it_cannot_run(installed):
    _, site = installed
    self_test = site.prefix / "bin/self-test"
    assert "Name another file" in site.run(self_test, "--output", "missing/result.json", expect=1)
    said = site.run(self_test, "--device", "gpu", expect=1, env={"CUDA_VISIBLE_DEVICES": ""})
    assert "no working NVIDIA GPU" in said
