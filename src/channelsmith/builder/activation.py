"""Prints what `conda activate` has the shell do, without conda's plugins, which are slow to load.

Usage: activation.py shell.posix activate|deactivate|reactivate ARGUMENT...

A build's scripts run this on the engine's own Python. None of the plugins there takes part in activation.
"""

import importlib
import sys


class _NoPlugins:
    def invoke_pre_commands(self, command: str) -> None:
        pass

    invoke_post_commands = invoke_pre_commands


if __name__ == "__main__":
    importlib.import_module("conda.base.context").Context.plugin_manager = _NoPlugins()
    sys.exit(importlib.import_module("conda.cli.main").main_sourced(*sys.argv[1:]))
