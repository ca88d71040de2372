"""Start conda-build or boa, skipping slow steps that do not change the package.

Usage: launcher.py SETTINGS_FILE PROGRAM ARGUMENT...

This runs on the Python of the engine's own environment, and so imports nothing of ours. It replaces private
parts of conda-build, whose version is therefore locked.
"""

import atexit
import gc
import importlib
import io
import json
import os
import runpy
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE, WORKSPACE = Path(__file__).parent, Path.cwd()
# The line with which each of conda-build's scripts asks conda for its shell functions.
HOOK = f"""eval "$('{sys.executable}' -m conda shell.bash hook)"\n"""
# They come with conda, take no part in a build, and are slow to load.
IDLE_PLUGINS = {"conda-lockfiles", "conda-pypi", "conda-rattler-solver", "conda-self"}


def _wait_for_script(wrapper: Any, command: list[str], **options: Any) -> tuple[Any, Any]:
    """Run a script and wait for it. conda-build itself polls every two seconds and measures the folder."""
    started = time.monotonic()
    process = subprocess.Popen(command, **options)
    wrapper.returncode = process.wait()
    wrapper.elapsed, wrapper.cpu_user, wrapper.cpu_sys = time.monotonic() - started, 0, 0
    return process.stdout, process.stderr


def _only_if_asked(check: Callable[..., None]) -> Callable[..., None]:
    """Skip the overlinking check unless it can fail the build. It is slow, and our audit does its job."""

    def check_overlinking(recipe: Any, *arguments: Any) -> None:
        if recipe.config.error_overlinking or recipe.config.error_overdepending:
            check(recipe, *arguments)

    return check_overlinking


def _with_quick_activation(script: str) -> str:
    """Each `conda activate`, and the hook before them, would start all of conda again."""
    functions = importlib.import_module("conda.activate").PosixActivator().hook(False)
    quick = shlex.join([sys.executable, "-I", str(HERE / "activation.py")])
    chooser = f'if [ "${{1-}}" = shell.posix ]; then {quick} "$@" 2>/dev/null && exit; fi; "$CONDA_EXE" "$@"'
    return script.replace(HOOK, f"{functions}\n__conda_exe() ( {chooser} )\n")


def _activate_quickly(build: Any) -> None:
    write_activation, write_test_scripts = build._write_sh_activation_text, build.write_test_scripts

    def for_a_build(file: Any, recipe: Any) -> None:
        write_activation(text := io.StringIO(), recipe)
        file.write(_with_quick_activation(text.getvalue()))

    def for_a_test(*arguments: Any, **options: Any) -> Any:
        scripts = write_test_scripts(*arguments, **options)
        variables = Path(scripts[1])
        variables.write_text(_with_quick_activation(variables.read_text()))
        return scripts

    build._write_sh_activation_text, build.write_test_scripts = for_a_build, for_a_test


def _prefix_files(prefix: str) -> set[str]:
    """All in an environment but its folders. conda-build asks four times, and is slow to answer."""
    if not Path(prefix).is_dir():
        return set()
    listing = subprocess.check_output(["find", ".", "!", "-type", "d", "-print0"], cwd=prefix)
    return {name[2:] for name in os.fsdecode(listing).split("\0")[:-1]}


def _in_the_background(remove: Callable[..., None]) -> Callable[..., None]:
    """Deleting an environment takes a second, in which another core is idle."""

    def rm_rf(path: Any) -> None:
        if Path(path, "conda-meta").is_dir() and not Path(path).is_symlink():
            # The workspace is emptied after the build, whether or not this has ended.
            trash = Path(path).rename(tempfile.mkdtemp(prefix="trash-", dir=WORKSPACE))
            subprocess.Popen(["rm", "-rf", trash], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        remove(path)

    return rm_rf


def _without_idle_plugins() -> None:
    manager = importlib.import_module("conda.plugins.manager")
    installed = manager.distributions
    vars(manager)["distributions"] = lambda: (
        each for each in installed() if not IDLE_PLUGINS & each.entry_points.names
    )


def main() -> None:
    # The engine keeps most of what it allocates, so looking for cycles often is wasted.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    _without_idle_plugins()
    build, environ, post, utils = (
        importlib.import_module(f"conda_build.{name}") for name in ("build", "environ", "post", "utils")
    )
    settings = json.loads(Path(sys.argv.pop(1)).read_bytes())
    kept = runpy.run_path(str(HERE / "kept_environments.py"))["KeptEnvironments"]
    vars(environ)["_execute_actions"] = kept(environ._execute_actions, settings).install
    _activate_quickly(build)
    utils.PopenWrapper._execute = _wait_for_script
    vars(utils)["rm_rf"] = _in_the_background(utils.rm_rf)
    vars(utils)["prefix_files"] = _prefix_files
    # The engine indexes its output folder five times, and never reads these.
    index = importlib.import_module("conda_index.index").ChannelIndex
    index.update_channeldata = index._write_subdir_index_html = lambda *arguments, **options: None
    vars(post)["check_overlinking"] = _only_if_asked(post.check_overlinking)
    # about.json would list the engine's own environment, and is rewritten when the package is normalised.
    vars(build)["write_about_json"] = lambda recipe: None
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
