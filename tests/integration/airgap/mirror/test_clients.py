"""Real clients against an imported mirror, with no settings but the printed ones."""

import json
import shutil
import subprocess

import pytest
import requests
import yaml
from integration.channel.rig import free_ports, nginx_running, served, tools
from mirrors import Exporter

from channelsmith.channel.tokens import add_token
from channelsmith.conda.client import isolated_environment


@pytest.fixture
def imported(channelsmith, tmp_path, monkeypatch):
    """What `import` prints. The commands do all of it, and the exporter's channels are gone afterwards."""
    with monkeypatch.context() as patch:
        exporter = Exporter(tmp_path / "connected", patch)
        patch.setenv("CHANNELSMITH_CACHE", str(tmp_path / "connected/cache"))
        key = json.loads(channelsmith("mirror", "keygen", tmp_path / "site", "--json").stdout)
        options = ["--key", key["private"], "--output", tmp_path / "lab.tar", "--split", "8K", "--json"]
        exported = channelsmith("-C", exporter.project, "mirror", "export", "lab", *options)
    shutil.rmtree(exporter.folder)
    assert "the terms of lib limit redistribution" in exported.stderr
    parts = json.loads(exported.stdout)["parts"]
    return channelsmith(
        "mirror", "import", *parts, "--key", key["public"], "--to", tmp_path / "mirror"
    ).stdout


def install(client, home, printed, token=""):
    """`-c ourchannel app`. Any name that the settings leave unmapped leads to a closed port of our own."""
    (closed,) = free_ports(1)
    home.mkdir()
    settings = yaml.safe_load(printed) | {"channel_alias": f"http://127.0.0.1:{closed}"}
    env = isolated_environment(home, tools(client), settings | {"pkgs_dirs": [str(home / "packages")]})
    env |= {"CHANNELSMITH_TOKEN": token, "NO_PROXY": "127.0.0.1", "MAMBA_ROOT_PREFIX": str(home / "root")}
    command = [client, "create", "-q", "-y", "-p", home / "env", "-c", "ourchannel", "app"]
    result = subprocess.run(command, env=env, cwd=home, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return sorted(path.read_text() for path in home.glob("env/share/*/readme.txt"))


@pytest.mark.parametrize("client", ["conda", pytest.param("mamba", marks=pytest.mark.full)])
def test_from_the_server_and_from_the_folder(client, imported, tmp_path):
    channel, expected = tmp_path / "mirror/ourchannel", ["app 1.0", "lib 1.0", "zlib 1.0"]
    token = add_token(channel, "user", "read")
    with served(channel) as server:
        assert install(client, tmp_path / "remote", server.log.read_text(), token) == expected
    assert install(client, tmp_path / "local", imported) == expected


@pytest.mark.full
def test_nginx_sends_the_files_of_both_channels(channelsmith, imported, tmp_path):
    channel, (port,) = tmp_path / "mirror/ourchannel", free_ports(1)
    token = add_token(channel, "user", "read")
    with served(channel) as server:
        options = ["--port", server.port, "--listen", f"127.0.0.1:{port}", "--access-log", tmp_path / "log"]
        config = channelsmith("serve-config", "nginx", channel, *options).stdout
        with nginx_running(tmp_path / "nginx", config, port):
            for key in ("conda-forge/linux-64/lib-1.0-0.conda", "ourchannel/linux-64/repodata.json"):
                answer = requests.get(f"http://127.0.0.1:{port}/t/{token}/{key}")
                assert answer.content == (channel.parent / key).read_bytes()
                assert requests.get(f"http://127.0.0.1:{port}/{key}").status_code == 401
    assert (
        "/.channelsmith-files-of-conda-forge/linux-64/lib-1.0-0.conda 200" in (tmp_path / "log").read_text()
    )
