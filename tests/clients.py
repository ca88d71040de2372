"""Asking real conda clients what they would install."""

import json
import subprocess

from channelsmith.conda.client import isolated_environment
from channelsmith.conda.settings import CondaSettings
from channelsmith.conda.tools import build_tools, tool_environment
from channelsmith.util.cache import cache_dir


def picked_by(client, channel, specs, cuda, scratch):
    """The build string of each package, on a machine whose driver is for `cuda`, or that has none."""
    tools = build_tools() if client == "conda" else tool_environment(client, [client])
    channels = [channel.as_uri(), CondaSettings.of_user().channel_url("conda-forge")]
    condarc = {
        "channels": channels,
        "pkgs_dirs": [str(cache_dir("tests", client))],
        "local_repodata_ttl": 3600,
    }
    env = isolated_environment(scratch / "home", tools, condarc) | {"CONDA_OVERRIDE_CUDA": cuda}
    command = [tools / "bin" / client, "create", "--dry-run", "--json", "--prefix", scratch / "env", *specs]
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    links = json.loads(result.stdout)["actions"]["LINK"]
    return {record["name"]: record.get("build_string") or record["build"] for record in links}
