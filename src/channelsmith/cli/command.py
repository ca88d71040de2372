"""click's classes, extended with what --help and the generated reference need.

An argument gets a description, and `--json` names the model that the command prints.
"""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import click

from channelsmith.util.json_object import JsonObject
from channelsmith.util.progress import log

Function = TypeVar("Function", bound=Callable[..., None])


class Argument(click.Argument):
    def __init__(self, *args: Any, description: str, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.description = description


class JsonOption(click.Option):
    def __init__(self, *args: Any, models: tuple[type[JsonObject], ...], **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.models = models


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        arguments = [each for each in self.params if isinstance(each, Argument)]
        if arguments:
            with formatter.section("Arguments"):
                formatter.write_dl([(each.human_readable_name, each.description) for each in arguments])
        super().format_options(ctx, formatter)


class Group(click.Group):
    command_class = Command


def command(name: str | None = None) -> Callable[[Callable[..., None]], Command]:
    return click.command(name, cls=Command)


def argument(name: str, metavar: str, description: str, **settings: Any) -> Callable[[Function], Function]:
    return click.argument(name, cls=Argument, metavar=metavar, description=description, **settings)


def json_option(*models: type[JsonObject]) -> Callable[[Function], Function]:
    """Add `--json` to a command that prints one of `models`. Its JSON Schema is generated from them."""
    text = "Print the result as one JSON object."
    return click.option("--json", "as_json", cls=JsonOption, models=models, is_flag=True, help=text)


def _be_verbose(context: click.Context, parameter: click.Parameter, is_given: bool) -> None:
    if is_given:
        log.setLevel(logging.DEBUG)


verbose_option = click.option(
    "-v",
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_be_verbose,
    help="Also show what the build engine and conda print, with tokens and passwords removed.",
)
