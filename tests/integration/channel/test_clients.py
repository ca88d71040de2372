"""conda, mamba and pixi against the real server, and against the bare folder."""

import json
import subprocess

import pytest
import yaml
from integration.channel.rig import CLIENTS, Client, served, tools
from packages import make_package

from channelsmith.channel.amend import Correction, patch, yank
from channelsmith.channel.publish import publish
from channelsmith.channel.tokens import add_token
from channelsmith.conda.client import isolated_environment

NEWEST = ["app 2.0+cu130", "lib 1.0"]


@pytest.mark.parametrize("name", CLIENTS)
def test_installs_with_a_token_sees_changes_at_once_and_fails_without_one(name, stocked, tmp_path):
    client, token = Client(name, tmp_path / "home"), add_token(stocked, "cluster", "read")
    with served(stocked) as server:
        result, prefix = Client(name, tmp_path / "stranger").install(server.base, "", "app")
        assert result.returncode != 0 and " 401\n" in server.log.read_text(), result.stdout
        assert "Traceback" not in result.stdout and not (prefix / "share").exists()

        assert client.installed(server.base, token, "app") == NEWEST

        # The same client, with its cache warm.
        yank(stocked, ["app >1"])
        patch(stocked, ["app"], Correction(drop=["lib"]), "it never needed lib")
        assert client.installed(server.base, token, "app") == ["app 1.0"]
    log = server.log.read_text()
    assert "cluster GET /ourchannel/linux-64/app-1.0-0.conda 200" in log and token not in log
    if name != "conda":
        assert "/shards/" in log


@pytest.mark.parametrize("name", ["conda", "mamba"])
def test_the_printed_settings_lead_the_channels_name_to_the_server(name, stocked, tmp_path):
    publish([make_package(tmp_path, "staged")], stocked, "staging")
    env = {"CHANNELSMITH_TOKEN": add_token(stocked, "cluster", "read")}
    with served(stocked) as server:
        settings = yaml.safe_load(server.log.read_text())
        assert settings["channels"] == ["ourchannel", "conda-forge"]
        client = Client(name, tmp_path / "home")
        assert client.installed("", "", "app", settings=settings, env=env) == NEWEST
        staging = "ourchannel/label/staging"
        assert client.installed("", "", "staged", channel=staging, settings=settings, env=env) == [
            "staged 1.0"
        ]


@pytest.mark.parametrize("name", ["mamba", "micromamba"])
def test_the_printed_settings_work_for_a_package_that_makes_mamba_read_the_whole_index(
    name, stocked, tmp_path
):
    # mamba keeps only the shards' records for its default Python, and falls back if that leaves none.
    publish([make_package(tmp_path, "extension", depends=["python >=3.8,<3.9.0a0"])], stocked)
    publish([make_package(tmp_path, "python", "3.8.1")], tmp_path / "others")
    env = {"CHANNELSMITH_TOKEN": add_token(stocked, "cluster", "read")}
    arguments = ("-c", (tmp_path / "others").as_uri(), "extension", "--no-deps")
    with served(stocked) as server:
        settings, client = yaml.safe_load(server.log.read_text()), Client(name, tmp_path / "home")
        assert client.installed("", "", *arguments, settings=settings, env=env) == ["extension 1.0"]
    assert "GET /ourchannel/linux-64/repodata.json.zst 200" in server.log.read_text()


def test_conda_takes_the_token_from_netrc_and_then_reads_shards(stocked, tmp_path):
    netrc = tmp_path / "netrc"
    netrc.write_text(f"machine 127.0.0.1 login token password {add_token(stocked, 'cluster', 'read')}\n")
    with served(stocked) as server:
        client = Client("conda", tmp_path / "home")
        assert client.installed(server.base, "", "app", env={"NETRC": str(netrc)}) == NEWEST
    assert "cluster GET /ourchannel/linux-64/shards/" in server.log.read_text()


def test_pixi_with_a_bearer_token_keeps_it_out_of_its_lock(stocked, tmp_path):
    token, credentials = add_token(stocked, "cluster", "read"), tmp_path / "credentials.json"
    credentials.write_text(json.dumps({"127.0.0.1": {"BearerToken": token}}))
    with served(stocked) as server:
        client = Client("pixi", tmp_path / "home")
        assert client.installed(server.base, "", "app", env={"RATTLER_AUTH_FILE": str(credentials)}) == NEWEST
    lock = (client.home / "env1/pixi.lock").read_text()
    assert "lib-1.0-0.tar.bz2" in lock and token not in lock


@pytest.mark.parametrize("name", CLIENTS)
def test_the_folder_is_a_file_channel(name, stocked, tmp_path):
    assert Client(name, tmp_path / "home").installed(stocked.parent.as_uri(), "", "app") == NEWEST


def test_a_lock_still_installs_a_yanked_package(stocked, tmp_path):
    yank(stocked, ["app"])
    token, lock = add_token(stocked, "cluster", "read"), tmp_path / "explicit.txt"
    environment = isolated_environment(
        tmp_path / "home", tools("conda"), {"pkgs_dirs": [str(tmp_path / "pkgs")]}
    )
    with served(stocked) as server:
        lock.write_text(f"@EXPLICIT\n{server.base}/t/{token}/ourchannel/linux-64/app-1.0-0.conda\n")
        command = [
            "conda",
            "create",
            "-qy",
            "-p",
            tmp_path / "env",
            "--override-channels",
            "-c",
            stocked.as_uri(),
        ]
        subprocess.run([*command, "--file", lock], env=environment, check=True)
    assert (tmp_path / "env/share/app/readme.txt").read_text() == "app 1.0"
