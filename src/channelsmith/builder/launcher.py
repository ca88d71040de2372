"""Start conda-build or boa, skipping slow steps that do not change the package.

Usage: launcher.py PROGRAM ARGUMENT...

This runs on the Python of the engine's own environment, and so imports nothing of ours. It replaces private
parts of conda-build, whose version is therefore locked.
"""

import importlib
import runpy
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any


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


def main() -> None:
    build, post, utils = (
        importlib.import_module(f"conda_build.{name}") for name in ("build", "post", "utils")
    )
    utils.PopenWrapper._execute = _wait_for_script
    vars(post)["check_overlinking"] = _only_if_asked(post.check_overlinking)
    # about.json would list the engine's own environment, and is rewritten when the package is normalised.
    vars(build)["write_about_json"] = lambda recipe: None
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
