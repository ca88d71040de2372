"""The private parts of conda-build that the launcher replaces exist in the locked versions."""

import json
import subprocess

import pytest

from channelsmith.conda.tool_locks import read_locks
from channelsmith.conda.tools import installed_tool

# Prints how conda-build declares and uses each part. It runs on the engine's own Python.
PROBE = """
import inspect, json
from conda_build import build, config, post, utils

def callers(module, name):
    functions = inspect.getmembers(module, inspect.isfunction)
    return [each for each, function in functions if name in inspect.unwrap(function).__code__.co_names]

wrapper = utils.PopenWrapper(["true"])
print(json.dumps({
    "_execute": str(inspect.signature(utils.PopenWrapper._execute)),
    "constructor": utils.PopenWrapper.__init__.__code__.co_names,
    "statistics": sorted(vars(wrapper)),
    "check_overlinking": [callable(post.check_overlinking), callers(post, "check_overlinking")],
    "write_about_json": [
        len(inspect.signature(build.write_about_json).parameters), callers(build, "write_about_json")
    ],
    "settings": sorted(setting.name for setting in config._get_default_settings()),
}))
"""


@pytest.mark.parametrize("tool", ["conda-build", "boa"])
def test_the_locked_conda_build_has_and_calls_what_the_launcher_replaces(tool, tmp_path):
    prefix = installed_tool(tool)
    installed = {json.loads(path.read_text())["sha256"] for path in prefix.glob("conda-meta/*.json")}
    assert installed == {record.sha256 for record in read_locks("linux-64")[tool].records}

    command = [prefix / "bin/python", "-c", PROBE]
    found = json.loads(subprocess.check_output(command, env={"HOME": tmp_path, "PATH": "/usr/bin:/bin"}))
    assert found["_execute"] == "(self, *args, **kwargs)"
    assert {"_execute", "out", "err"} <= set(found["constructor"])
    assert {"returncode", "elapsed", "cpu_user", "cpu_sys"} <= set(found["statistics"])
    assert found["check_overlinking"] == [True, ["post_build"]]
    assert found["write_about_json"] == [1, ["create_info_files"]]
    assert {"error_overlinking", "error_overdepending"} <= set(found["settings"])
