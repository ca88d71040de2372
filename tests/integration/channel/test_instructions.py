"""conda, mamba, micromamba and pixi install from `serve`, using only what `instructions` prints."""

import json
import os
import shutil
import subprocess

import pytest
from integration.channel.rig import served, tools
from packages import make_package
from projects import CHECKOUT, edit, small_project

from channelsmith.channel.index import published_records
from channelsmith.channel.publish import publish
from channelsmith.channel.tokens import add_token
from channelsmith.conda.settings import CondaSettings
from channelsmith.pipeline.instructions import instructions_for

CLOSED_PORT = "http://127.0.0.1:1"
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def follow(instructions, client, home, token, **variables):
    """Does what the text says, in a new home, and returns the environment that it filled."""
    prefix = home / "env"
    (prefix / "conda-meta").mkdir(parents=True)
    (prefix / "conda-meta/history").touch()
    (home / instructions.file_name).write_text(instructions.text)
    commands = [line.removeprefix("#   ") for line in instructions.text.splitlines() if line[:4] == "#   "]
    assert commands[-1] == instructions.command
    if instructions.format == "environment":
        (home / ".condarc").write_text("channel_priority: strict\n")
        prefix = home / "created"
    if client == "pixi":
        prefix = home / ".pixi/envs/default"
    else:
        commands = [f"{client}{instructions.command.removeprefix('conda')} --yes --prefix {prefix}"]
    environment = {name: os.environ[name] for name in _CERTIFICATES if name in os.environ} | {
        "HOME": str(home),
        "PATH": os.pathsep.join([str(tools(client) / "bin"), os.defpath]),
        "CHANNELSMITH_TOKEN": token,
        # A bare channel name would lead nowhere, and nothing is kept outside the home.
        "CONDA_CHANNEL_ALIAS": CLOSED_PORT,
        "MAMBA_CHANNEL_ALIAS": CLOSED_PORT,
        "CONDA_PKGS_DIRS": str(home / "packages"),
        "CONDA_NUMBER_CHANNEL_NOTICES": "0",
        "CONDA_NOTIFY_OUTDATED_CONDA": "false",
        # mamba does not look for a site's certificates by itself.
        "MAMBA_SSL_VERIFY": str(CondaSettings.of_user().ssl_verify),
        "MAMBA_ROOT_PREFIX": str(home / "root"),
        "RATTLER_AUTH_FILE": str(home / "credentials.json"),
    }
    result = subprocess.run(
        " && ".join(commands),
        shell=True,
        cwd=home,
        env=environment | variables,
        text=True,
        capture_output=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert token not in result.stdout + result.stderr
    return prefix


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The stack `old` has a label and CUDA. Its `app` needs `base`, which needs conda-forge's `third`."""
    folder = tmp_path_factory.mktemp("site")
    project, channel, forge = small_project(folder / "project"), folder / "ourchannel", folder / "conda-forge"
    edit(project / "channel/channel.yaml", "default: true", "label: vintage")
    edit(
        project / "conda_build_config.yaml",
        "unused: [",
        "accelerator: cuda\ncuda_compiler_version: '12.9'\nunused: [",
    )

    def app(version, stack):
        return make_package(
            folder, "app", version, f"{stack}_h1_0", depends=["base", f"ourchannel-stack * {stack}"]
        )

    def mutex(stack):
        return make_package(folder, "ourchannel-stack", build=stack, depends=["__cuda >=12"], files={})

    publish([app("1.0", "old"), mutex("old")], channel, "vintage")
    publish([app("2.0", "new"), mutex("new"), make_package(folder, "base", depends=["third"])], channel)
    publish([make_package(folder, "third"), make_package(folder, "base", "9.0")], forge)
    (folder / "condarc").write_text(f"custom_channels: {{conda-forge: '{folder.as_uri()}'}}")
    token = add_token(channel, "user", "read")
    with served(channel) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONDARC", str(folder / "condarc"))
        yield project, server, token


@pytest.mark.parametrize(
    ("client", "format"),
    [
        ("conda", "conda"),
        ("conda", "environment"),
        ("mamba", "conda"),
        ("micromamba", "conda"),
        ("micromamba", "environment"),
        ("pixi", "pixi"),
    ],
)
def test_each_client_installs_a_package_with_dependencies(site, client, format, tmp_path):
    project, server, token = site
    instructions = instructions_for(project, ["app"], stack="old", url=server.base, format=format)
    assert all(each.startswith("file:") or "127.0.0.1" in each for each in instructions.channels)
    assert "CONDA_OVERRIDE_CUDA=12.0" in instructions.text
    prefix = follow(instructions, client, tmp_path, token, CONDA_OVERRIDE_CUDA="12.0")
    installed = sorted(path.read_text() for path in prefix.glob("share/*/readme.txt"))
    assert installed == ["app 1.0", "base 1.0", "third 1.0"]


@pytest.fixture(scope="module")
def chamferdist_site(channelsmith, tmp_path_factory):
    def released():
        records = published_records(CHECKOUT / "channel/dist/ourchannel")
        return [
            CHECKOUT / "channel/dist/ourchannel/linux-64" / record.file
            for record in records
            if record.name in ("chamferdist", "ourchannel-stack") and record.index["build"].startswith("cpu")
        ]

    if not any(path.name.startswith("chamferdist") for path in released()):
        channelsmith("run", "chamferdist", "--stack", "cpu", cwd=CHECKOUT)
    channel = tmp_path_factory.mktemp("site") / "ourchannel"
    publish(released(), channel)
    token = add_token(channel, "user", "read")
    with served(channel) as server:
        yield server, token


_CHAMFER = """
import torch, chamferdist
print(chamferdist.ChamferDistance()(torch.zeros(1, 1, 3), torch.ones(1, 1, 3)).item())
"""


@pytest.mark.full
@pytest.mark.parametrize("client", ["conda", "mamba", "micromamba", "pixi"])
def test_each_client_installs_chamferdist(chamferdist_site, client, tmp_path):
    server, token = chamferdist_site
    format = "pixi" if client == "pixi" else "conda"
    instructions = instructions_for(CHECKOUT, ["chamferdist"], stack="cpu", url=server.base, format=format)
    prefix = follow(instructions, client, tmp_path, token)
    (record,) = prefix.glob("conda-meta/chamferdist-*.json")
    assert f":{server.port}/" in json.loads(record.read_text())["url"]
    assert subprocess.check_output([prefix / "bin/python", "-I", "-c", _CHAMFER], text=True) == "3.0\n"
    # Each of these homes holds a PyTorch.
    shutil.rmtree(tmp_path)
