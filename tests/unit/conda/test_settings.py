import subprocess
import sys

import pytest
from projects import write

from channelsmith.conda.client import isolated_environment
from channelsmith.conda.record import Record
from channelsmith.conda.settings import CondaSettings
from channelsmith.conda.solver import write_index


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CONDARC", "CONDA_PREFIX", "CONDA_CHANNEL_ALIAS", "CONDA_SSL_VERIFY", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.mark.parametrize(
    "condarc",
    [
        "channel_alias: https://mirror.example/conda/",
        "custom_channels: {conda-forge: https://mirror.example/conda}",
        "channels: [https://mirror.example/conda/conda-forge/]",
        "mirrored_channels: {conda-forge: [https://mirror.example/conda/conda-forge]}",
    ],
)
def test_a_mirror_is_found_however_the_user_names_it(home, condarc):
    write(home / ".condarc", condarc)
    assert CondaSettings.of_user().channel_url("conda-forge") == "https://mirror.example/conda/conda-forge"


def test_our_conda_gets_the_users_network_settings_and_nothing_else(home, monkeypatch):
    text = "channels: [defaults]\nssl_verify: /site/ca.pem\nproxy_servers: {https: 'http://proxy.example'}\n"
    write(home / ".condarc", text)
    monkeypatch.setenv("CONDA_CHANNELS", "defaults")
    env = isolated_environment(home / "private", home / "tools", {"channels": ["ours"]})
    ours = (home / "private/.condarc").read_text()
    assert "/site/ca.pem" in ours and "proxy.example" in ours and "- defaults" not in ours
    assert "CONDA_CHANNELS" not in env
    assert (home / ".condarc").read_text() == text


def test_a_program_may_exit_right_after_a_solve(tmp_path):
    index = {"name": "a", "version": "1", "build": "0", "build_number": 0, "subdir": "noarch"}
    write_index(tmp_path, [], [Record("", "noarch", "a-1-0.conda", index)])
    code = "from channelsmith.conda.solver import *\n"
    code += f"Solver().solve(['a'], [{str(tmp_path)!r}], 'linux-64', {{}})"
    assert [subprocess.run([sys.executable, "-c", code]).returncode for _ in range(5)] == [0] * 5
