"""The README's steps, as written: run, add a token, serve, and install pytorch3d with conda."""

import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import pytest
import yaml
from projects import CHECKOUT, edit, stock_project, write

from channelsmith.channel.client_settings import TOKEN_VARIABLE
from channelsmith.conda.client import isolated_environment
from channelsmith.conda.settings import CondaSettings
from channelsmith.conda.tools import build_tools
from channelsmith.util.cache import cache_dir
from channelsmith.util.files import sha256_of

COMMAND = "conda install -c ourchannel nvidiacub pytorch3d"
PACKAGES = COMMAND.split()[-2:]
NEAREST_POINTS = """
import torch
from pytorch3d.ops import knn_points
points = torch.tensor([[[0.0, 0, 0], [5, 0, 0], [9, 0, 0]]])
print(knn_points(torch.tensor([[[8.0, 0, 0], [1, 0, 0]]]), points).idx.flatten().tolist())
"""


@pytest.fixture
def folder():
    """In the cache, so that conda links gigabytes rather than copying them. It is removed at the end."""
    with tempfile.TemporaryDirectory(dir=cache_dir("tests")) as name:
        yield Path(name)


@contextmanager
def serving(channel):
    """Runs `serve`, and yields the settings that it prints."""
    command = [sys.executable, "-m", "channelsmith", "serve", channel, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield "".join(takewhile(str.strip, server.stdout))
        finally:
            server.terminate()


def test_the_readmes_install_command_gives_a_working_pytorch3d(channelsmith, folder):
    assert COMMAND in (CHECKOUT / "README.md").read_text()
    project = stock_project(folder / "project")
    # The command does not install fcos, whose build would only add time.
    edit(project / "channel/channel.yaml", "[nvidiacub, pytorch3d, fcos]", "[nvidiacub, pytorch3d]")
    report = json.loads(channelsmith("-C", project, "run", "--stack", "torch16", "--json").stdout)
    assert report["waiting"] == []
    (tested,) = (each for each in report["acceptance"]["packages"] if each["name"] == "pytorch3d")
    compared = " ".join(check["name"] for check in tested["checks"])
    assert all(op in compared for op in ("point rasterising", "compositing", "point-to-face"))

    channel, prefix = project / "channel/dist/ourchannel", folder / "env"
    token = channelsmith("token", "add", "me", "--channel", channel, "--scope", "read").stdout.strip()
    write(prefix / "conda-meta/history", "")
    with serving(channel) as printed:
        env = users_environment(folder / "home", printed, folder / "packages")
        env |= {TOKEN_VARIABLE: token, "CONDA_PREFIX": str(prefix)}
        # Without this mapping, conda would ask a public host for the channel.
        mapping = json.loads(subprocess.check_output(["conda", "config", "--show", "--json"], env=env))
        assert mapping["custom_channels"]["ourchannel"]["location"].startswith("127.0.0.1:")
        subprocess.run(COMMAND.split(), env=env, input="y\n", text=True, check=True)

    for name in PACKAGES:
        (path,) = prefix.glob(f"conda-meta/{name}-[0-9]*.json")
        record = json.loads(path.read_text())
        assert record["url"].startswith("http://127.0.0.1:")
        assert record["sha256"] == sha256_of(channel / "linux-64" / record["fn"])
    assert (prefix / "include/nvidiacub/cub/cub.cuh").is_file()
    nearest = subprocess.check_output([prefix / "bin/python", "-I", "-c", NEAREST_POINTS], text=True)
    assert nearest == "[2, 0]\n"


def users_environment(home, condarc, packages):
    """A user whose ~/.condarc is `condarc`, on a machine that knows only how to reach conda-forge."""
    settings = CondaSettings.of_user()
    env = isolated_environment(home, build_tools(), {})
    write(home / ".condarc", condarc)
    forge = settings.channel_url("conda-forge").removesuffix("/conda-forge")
    machine = settings.network_condarc() | {"custom_channels": {"conda-forge": forge}}
    machine |= {"pkgs_dirs": [str(packages)], "number_channel_notices": 0, "report_errors": False}
    return env | {
        "CONDARC": str(write(home / "machine.yaml", yaml.safe_dump(machine))),
        "no_proxy": "127.0.0.1",
    }
