"""The private parts of conda-build that the launcher replaces exist in the locked versions."""

import json
import subprocess

import pytest
from projects import write

from channelsmith.builder import activation
from channelsmith.conda.tool_locks import read_locks
from channelsmith.conda.tools import installed_tool

# Prints how conda-build declares and uses each part. It runs on the engine's own Python.
PROBE = """
import inspect, json
from conda.plugins import manager
from conda_index.index import ChannelIndex
from conda_build import build, config, environ, post, utils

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
    "_execute_actions": [
        str(inspect.signature(environ._execute_actions)), callers(environ, "_execute_actions")
    ],
    "activation": [callers(build, "_write_sh_activation_text"), callers(build, "write_test_scripts")],
    "hook": inspect.getsource(build).count("{py_flags} conda shell.bash hook)"),
    "prefix_files": "utils.prefix_files(" in inspect.getsource(build),
    "index": [hasattr(ChannelIndex, name) for name in ("update_channeldata", "_write_subdir_index_html")],
    "rm_rf": ["utils.rm_rf(" in inspect.getsource(build), list(inspect.signature(utils.rm_rf).parameters)],
    "plugins": "in distributions()" in inspect.getsource(manager.CondaPluginManager.load_entrypoints),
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
    assert found["_execute_actions"] == ["(prefix, precs)", ["create_env"]]
    assert {"error_overlinking", "error_overdepending"} <= set(found["settings"])
    assert all(found["activation"]) and found["hook"] == 2
    assert found["rm_rf"] == [True, ["path"]]
    assert found["prefix_files"] and found["plugins"] and found["index"] == [True, True]


@pytest.mark.parametrize("tool", ["conda-build", "boa"])
def test_the_quick_activation_says_what_conda_says(tool, tmp_path):
    write(tmp_path / "env/conda-meta/history", "")
    write(tmp_path / "env/etc/conda/activate.d/compilers.sh", "export CC=ours\n")
    python, env = installed_tool(tool) / "bin/python", {"HOME": tmp_path, "PATH": "/usr/bin:/bin"}
    request = ["shell.posix", "activate", "--stack", tmp_path / "env"]
    said = subprocess.check_output([python, "-I", activation.__file__, *request], env=env)
    assert b"compilers.sh" in said
    assert said == subprocess.check_output([python, "-m", "conda", *request], env=env)
