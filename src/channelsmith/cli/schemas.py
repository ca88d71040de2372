"""The JSON Schemas of what the commands print with --json."""

import operator
from collections.abc import Iterator
from functools import reduce
from typing import Any

import click

from channelsmith.cli.command import JsonOption
from channelsmith.cli.main import cli
from channelsmith.cli.output import ErrorOutput
from channelsmith.util.json_schema import json_schema

ERROR = "error"


def all_commands(parent: click.Context | None = None) -> Iterator[click.Context]:
    """A context for every command, each group followed by its subcommands."""
    parent = parent or click.Context(cli, info_name="channelsmith", **cli.context_settings)
    if isinstance(group := parent.command, click.Group):
        for name in group.commands or group.list_commands(parent):
            command = group.get_command(parent, name)
            assert command is not None
            context = click.Context(command, parent, name)
            yield context
            yield from all_commands(context)


def command_name(context: click.Context) -> str:
    """The words after the program's name, such as "token add"."""
    return context.command_path.removeprefix("channelsmith ")


def output_schemas() -> dict[str, dict[str, Any]]:
    """The schema of each command that has --json, by the command's name, and of the ERROR object."""
    schemas = {}
    for context in all_commands():
        for option in context.command.params:
            if isinstance(option, JsonOption):
                model = reduce(operator.or_, option.models)
                schemas[command_name(context)] = json_schema(model, f"{context.command_path} --json")
    return schemas | {ERROR: json_schema(ErrorOutput, "An error, with --json")}
