"""Feedstocks, rendered by the real conda-smithy and built by plain conda-build."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from engine_projects import files_of
from json_outputs import validated
from projects import edit, small_project, stock_project, write

from channelsmith.conda.client import isolated_environment
from channelsmith.conda.settings import CondaSettings
from channelsmith.conda.tools import build_tools


def feedstock_of(channelsmith, project, *arguments):
    result = channelsmith("-C", project, "feedstock", *arguments, "--json")
    return Path(validated("feedstock", result.stdout)["feedstock"])


def test_a_stock_recipe_gets_its_stacks_pins_and_uploads_nowhere(channelsmith, tmp_path, closed_port):
    ours = f"http://127.0.0.1:{closed_port}/ourchannel"
    folder = feedstock_of(
        channelsmith, stock_project(tmp_path), "fcos", "--stack", "cuda130", "--channel-url", ours
    )
    (variant,) = (yaml.safe_load(path.read_text()) for path in folder.glob(".ci_support/linux_64*.yaml"))
    assert variant["cuda_arch_list"] == ["8.0 9.0+PTX"] and variant["pytorch_version"] == ["2.11.0"]
    assert variant["channel_sources"] == [f"{ours},conda-forge"]
    assert (folder / "recipe/_shared/extension/build_extension.py").is_file()
    assert "UPLOAD_PACKAGES: False" in (folder / ".github/workflows/conda-build.yml").read_text()


@pytest.mark.full
def test_it_builds_with_no_project_around_it_and_keeps_its_owners_edits(channelsmith, tmp_path):
    project = small_project(tmp_path / "project")
    edit(project / "recipes/app/meta.yaml", "host: [base]", "host: []")
    folder = feedstock_of(channelsmith, project, "app", "--stack", "new", "--output", tmp_path / "feedstock")
    (variant,) = folder.glob(".ci_support/linux_64*.yaml")
    # Its channels are for a CI service, and this recipe needs none.
    (tmp_path / "variant.yaml").write_text(
        yaml.safe_dump(yaml.safe_load(variant.read_text()) | {"channel_sources": []})
    )
    env = isolated_environment(tmp_path / "home", build_tools(), {"channels": [], "offline": True})
    command = ["conda-build", folder / "recipe", "-m", tmp_path / "variant.yaml", "--croot", tmp_path / "out"]
    subprocess.run(command, env=env, cwd=tmp_path, check=True)
    (package,) = tmp_path.glob("out/linux-64/app-2.0-new_h*")
    assert files_of(package)["flavour.txt"] == b"fancy\n"

    again = ["-C", project, "feedstock", "app", "--output", folder]
    write(folder / "recipe/mine.txt", "kept")
    assert "mine.txt was edited or added by hand" in channelsmith(*again, expect=1).stderr


@pytest.mark.full
def test_plain_conda_build_compiles_an_extension_from_its_feedstock(channelsmith, tmp_path):
    project = stock_project(tmp_path / "project")
    channelsmith("-C", project, "build", "channel-devel", "--stack", "cpu")
    channel = tmp_path / "ourchannel"
    channelsmith("publish", *project.glob("channel/dist/builds/linux-64/*.conda"), "--to", channel)
    folder = feedstock_of(
        channelsmith, project, "chamferdist", "--stack", "cpu", "--channel-url", channel.as_uri()
    )
    folder = folder.rename(tmp_path / "feedstock")
    shutil.rmtree(project)
    (variant,) = folder.glob(".ci_support/linux_64*.yaml")
    channels = [channel.as_uri(), CondaSettings.of_user().channel_url("conda-forge")]
    condarc = {"channels": channels, "pkgs_dirs": [str(tmp_path / "packages")]}
    env = isolated_environment(tmp_path / "home", build_tools(), condarc)
    command = ["conda-build", folder / "recipe", "-m", variant, "--croot", tmp_path / "out"]
    # Its own test imports the compiled module.
    subprocess.run(command, env=env, cwd=tmp_path, check=True)
    (package,) = tmp_path.glob("out/linux-64/chamferdist-1.0.3-cpu_h*")
    assert any(name.endswith(".so") for name in files_of(package))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--stack", "power9"], "Debian's cross toolchain"),
        (["--stack", "cpu", "--channel-url", "ourchannel"], "takes one address"),
        (["--stack", "cpu", "--channel-url", "https://me:hunter2@127.0.0.1/ourchannel"], "holds a secret"),
    ],
)
def test_what_a_ci_service_could_not_use_is_refused(channelsmith, tmp_path, arguments, said):
    stderr = channelsmith("-C", stock_project(tmp_path), "feedstock", "fcos", *arguments, expect=2).stderr
    assert said in stderr and "hunter2" not in stderr
    assert not (tmp_path / "channel/dist/feedstocks").exists()
