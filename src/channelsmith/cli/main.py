"""The entry point, and the one place where errors become messages and exit codes."""

import importlib
import logging
import signal
import sys
from pathlib import Path
from typing import NoReturn

import click

from channelsmith.cli.output import print_json
from channelsmith.util.errors import ChannelsmithError, suggest
from channelsmith.util.progress import log
from channelsmith.util.redact import redact

# Command -> the module in this package that defines it. Loaded on use, so that quick commands start quickly.
COMMANDS = {
    "init": "project",
    "plan": "project",
    "lock": "project",
    "lint": "project",
    "add": "add",
    "add-platform": "project",
    "feedstock": "feedstock",
    "build": "build",
    "run": "run",
    "smoke": "smoke",
    "installer": "installer",
    "clean": "clean",
    "check": "check",
    "explain": "explain",
    "doctor": "doctor",
    "audit": "audit",
    "convert": "convert",
    "publish": "channel",
    "promote": "channel",
    "yank": "channel",
    "patch": "channel",
    "verify": "channel",
    "log": "channel",
    "serve": "serve",
    "serve-config": "serve",
    "token": "token",
    "mirror": "mirror",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            raise click.UsageError(f"No such command '{cmd_name}'. {suggest(cmd_name, COMMANDS)}", ctx)
        module = importlib.import_module(f"channelsmith.cli.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("-C", "project", type=Path, default=Path(), metavar="DIR", help="The project folder.")
@click.version_option(package_name="channelsmith")
@click.pass_context
def cli(context: click.Context, project: Path) -> None:
    """Turn PyTorch C++/CUDA extensions into a private conda channel."""
    context.obj = project


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        click.echo(redact(prefix + record.getMessage()), err=True)


def _fail(message: str, advice: str, exit_code: int) -> NoReturn:
    click.echo(redact(f"error: {message}" + (f"\n{advice}" if advice else "")), err=True)
    if "--json" in sys.argv:
        print_json({"error": message, "advice": advice})
    sys.exit(exit_code)


def main() -> NoReturn:
    log.addHandler(_StderrHandler())
    log.setLevel(logging.INFO)
    # Unwind as for Ctrl-C, so that children are stopped and scratch files removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(cli.main(prog_name="channelsmith", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        _fail(error.format_message(), f"See '{context.command_path} --help'." if context else "", 2)
    except ChannelsmithError as error:
        _fail(error.message, error.advice, error.exit_code)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), "", 1)
    except click.Abort:
        _fail("interrupted", "", 130)
