"""The entry point, and the one place where errors become messages and exit codes."""

import atexit
import difflib
import gc
import importlib
import logging
import signal
import sys
from pathlib import Path
from typing import NoReturn

import click

from channelsmith.cli.command import verbose_option
from channelsmith.cli.display import display
from channelsmith.cli.output import ErrorOutput, print_json, say_error
from channelsmith.cli.tasks import COMMANDS, TASKS
from channelsmith.util.errors import ChannelsmithError, InputError, suggest
from channelsmith.util.progress import log

INTERRUPTED = 130
EXIT_CODES = {
    0: "The command succeeded. It may have printed warnings.",
    ChannelsmithError.exit_code: "It refused the request, a step or a test failed, or a finding is an error.",
    InputError.exit_code: "The usage was wrong, or an input could not be read.",
    INTERRUPTED: "Ctrl-C or SIGTERM stopped it. A running `serve` exits with 0 instead.",
}


class _LazyGroup(click.Group):
    """Imports a command's module only to run it, so that --help and quick commands start quickly."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            raise click.UsageError(f"No such command '{cmd_name}'. {suggest(cmd_name, COMMANDS)}", ctx)
        module = importlib.import_module(f"channelsmith.cli.{COMMANDS[cmd_name].module}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for task, entries in TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(entry.name.ljust(width), entry.summary) for entry in entries])


def _existing_folder(context: click.Context, parameter: click.Parameter, folder: Path) -> Path:
    """Refuse a mistyped -C, even for a command that could do without a project."""
    if folder.is_dir():
        return folder
    if folder.exists():
        raise InputError(f"-C {folder}: this is a file, not a project's folder")
    neighbours = [each.name for each in folder.parent.glob("*/")]
    close = difflib.get_close_matches(folder.name, neighbours, n=1)
    advice = (
        f"Did you mean '{folder.with_name(close[0])}'?"
        if close
        else "'channelsmith init DIR' makes a project."
    )
    raise InputError(f"-C {folder}: there is no such folder", advice)


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Run 'channelsmith COMMAND --help' for the details of a command.",
)
@click.option(
    "-C",
    "project",
    type=Path,
    default=Path(),
    metavar="DIR",
    callback=_existing_folder,
    help="The project's folder. By default, the current folder.",
)
@verbose_option
@click.version_option(package_name="channelsmith")
@click.pass_context
def cli(context: click.Context, project: Path) -> None:
    """Turn PyTorch C++/CUDA extensions into a private conda channel.

    To start, run 'channelsmith init DIR' and then 'channelsmith -C DIR run'.
    """
    context.obj = project
    display.start(f"channelsmith {context.invoked_subcommand}")
    context.call_on_close(display.stop)


def _fail(message: str, advice: str, exit_code: int) -> NoReturn:
    say_error(message, advice)
    if "--json" in sys.argv:
        print_json(ErrorOutput(error=message, advice=advice))
    sys.exit(exit_code)


def main() -> NoReturn:
    """Run the command in sys.argv, and exit with one of EXIT_CODES."""
    log.addHandler(display)
    log.setLevel(logging.INFO)
    # Unwind as for Ctrl-C, so that children are stopped and scratch files removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Searching all objects for cycles on the way out would take a tenth of a second.
    atexit.register(gc.freeze)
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
        _fail("interrupted", "", INTERRUPTED)
