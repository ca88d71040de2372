"""--help: grouped by task, quick, and complete."""

import subprocess
import sys

import click
import pytest

from channelsmith.cli.command import Argument
from channelsmith.cli.schemas import all_commands, command_name
from channelsmith.cli.tasks import TASKS


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "channelsmith", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_each_command_has_one_line_under_its_task(channelsmith):
    sections = channelsmith("--help", env={"COLUMNS": "80"}).stdout.split("\n\n")
    listed = {lines[0]: [line.split()[0] for line in lines[1:]] for lines in map(str.splitlines, sections)}
    for task, entries in TASKS.items():
        assert listed[f"{task}:"] == [entry.name for entry in entries]


@pytest.mark.parametrize("arguments", [["--help"], ["build", "--help"]])
def test_help_loads_no_slow_library(arguments):
    imported = imported_by(*arguments)
    assert "click" in imported
    assert not imported & {"pydantic", "rattler", "requests", "yaml", "channelsmith.plan"}


@pytest.mark.parametrize("context", list(all_commands()), ids=command_name)
def test_a_command_describes_itself_and_every_argument_and_option(context):
    shown = "".join(context.get_help().split())
    texts = [context.command.help]
    for parameter in context.command.params:
        assert isinstance(parameter, Argument | click.Option), parameter.name
        texts.append(parameter.description if isinstance(parameter, Argument) else parameter.help)
    for text in texts:
        assert text and text.rstrip().endswith("."), texts
        assert "".join(text.split()) in shown


def test_a_mistyped_command_gets_a_suggestion(channelsmith):
    assert "Did you mean 'build'?" in channelsmith("biuld", expect=2).stderr
