"""The installer command: its options, and what it refuses."""

import json
import subprocess

import crafted
import pytest
from installers import PLACEHOLDER, package, project_with

from channelsmith.airgap.environments import target_of
from channelsmith.airgap.installer import standalone
from channelsmith.airgap.installer.maker import Options, make_installer
from channelsmith.conda.solver import Solver
from channelsmith.conda.tools import tool_environment
from channelsmith.project import load_project
from channelsmith.util.cache import cache_dir
from channelsmith.util.errors import ChannelsmithError

POWER = "{stack: old, packages: app, platforms: ppc64le}"
EM_PPC64 = 21


def test_the_checksum_file_is_one_that_sha256sum_reads(installer):
    subprocess.run(["sha256sum", "--check", f"{installer.name}.sha256"], cwd=installer.parent, check=True)


@pytest.mark.parametrize("self_extracting", [True, pytest.param(False, marks=pytest.mark.full)])
def test_secrets_and_build_paths_in_a_package_stop_it(tmp_path, monkeypatch, self_extracting):
    monkeypatch.setenv("CHANNELSMITH_TOKEN", "a-token-of-another-server")
    files = {
        "etc/theirs.txt": b"token = a-token-of-another-server",
        "etc/built.txt": f"{cache_dir()}/build/0/job".encode(),
        "doc/urls.txt": b"write it as https://user:password@host/",
    }
    project = load_project(project_with(tmp_path, [package(tmp_path, "app", files)]))
    (output := tmp_path / "earlier.sh").write_text("the last good one")
    with pytest.raises(ChannelsmithError) as refusal:
        make_installer(project, "demo", Options(output=output, self_extracting=self_extracting))
    _, secrets, paths = refusal.value.message.splitlines()
    assert "theirs.txt" in secrets and "urls.txt" not in secrets
    assert "built.txt" in paths and "another-server" not in refusal.value.message
    assert output.read_text() == "the last good one"


def test_a_platform_without_conda_standalone_gets_a_self_extracting_one(channelsmith, site, tmp_path):
    python = package(tmp_path, "python", {"bin/python3.11": b""}, version="3.11.2", subdir="linux-ppc64le")
    app = package(
        tmp_path,
        "app",
        {"site-packages/app.py": PLACEHOLDER},
        subdir="noarch",
        noarch="python",
        depends=["python"],
    )
    link = {"noarch": {"type": "python", "entry_points": ["app = app:main"]}, "package_metadata_version": 1}
    crafted.edit(app, crafted.member("info/link.json", data=json.dumps(link).encode()))
    project = project_with(tmp_path, [python, app], POWER)
    # A mirror of conda-forge that has no conda-standalone, whatever the real one may have.
    (tmp_path / "mirror/conda-forge/noarch").mkdir(parents=True)
    (tmp_path / "mirror/conda-forge/noarch/repodata.json").write_text("{}")
    (tmp_path / "condarc").write_text(f"custom_channels: {{conda-forge: '{(tmp_path / 'mirror').as_uri()}'}}")
    env = {"CONDARC": str(tmp_path / "condarc")}
    made = json.loads(channelsmith("-C", project, "installer", "demo", "--json", env=env).stdout)
    assert (made["kind"], made["platform"]) == ("self-extracting", "linux-ppc64le")

    assert "--for-other-nodes" in site.install(made["installer"], expect=1)
    for prefix in (tmp_path / "short", tmp_path / ("long" * 30)):
        site.install(made["installer"], "--for-other-nodes", prefix=prefix)
        assert (prefix / "lib/python3.11/site-packages/app.py").read_text() == str(prefix)
        direct = f"#!{prefix}/bin/python3.11\n"
        assert (
            (prefix / "bin/app")
            .read_text()
            .startswith(direct if len(direct) < 128 else "#!/usr/bin/env python3.11\n")
        )


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        (
            "conda.exe",
            crafted.elf_header(),
            "a program for EM_X86_64, but linux-ppc64le needs one for EM_PPC64",
        ),
        ("conda.exe", b"<html>Not found</html>", "no Linux program"),
        ("conda-standalone-1-0.conda", b"PK", "damaged"),
        ("conda.exe", None, "is not a file"),
    ],
)
def test_a_wrong_conda_standalone_is_refused(tmp_path, name, content, said):
    project = load_project(project_with(tmp_path, [package(tmp_path, "app", {})], POWER))
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ChannelsmithError, match=said):
        make_installer(project, "demo", Options(conda_standalone=tmp_path / name))


@pytest.mark.full
def test_a_conda_standalone_of_another_platform_is_packed_without_being_run(channelsmith, tmp_path):
    project = project_with(tmp_path, [package(tmp_path, "app", {"a": b""}, subdir="linux-ppc64le")], POWER)
    (program := tmp_path / "conda.exe").write_bytes(crafted.elf_header(EM_PPC64))
    channelsmith("-C", project, "installer", "demo", "--conda-standalone", program)
    made = (project / "channel/dist/installers/demo-linux-ppc64le.sh").read_bytes()
    assert b"@@END_HEADER@@\n" + program.read_bytes() in made


@pytest.mark.full
@pytest.mark.parametrize("given", ["micromamba", "package"])
def test_the_users_own_conda_standalone_installs(channelsmith, demo_project, cut_off_site, tmp_path, given):
    if given == "micromamba":
        file = tool_environment("micromamba-1", ["micromamba"]) / "bin/micromamba"
    else:
        solver = Solver()
        record = standalone.from_conda_forge(
            target_of(load_project(demo_project), "demo"), solver, tmp_path / "c"
        ).record
        (file,) = solver.fetch([record])
    output = tmp_path / "own.sh"
    channelsmith("-C", demo_project, "installer", "demo", "--conda-standalone", file, "--output", output)
    cut_off_site.install(output)
    assert cut_off_site.run(cut_off_site.prefix / "bin/app") == f"{cut_off_site.prefix}\n"
