"""The feedstock command."""

from pathlib import Path
from typing import Any

import click

from channelsmith.authoring.feedstock.export import export_feedstock
from channelsmith.cli.command import argument, command, json_option
from channelsmith.cli.output import print_json, say
from channelsmith.util.json_object import JsonObject, about


class FeedstockOutput(JsonObject):
    """The feedstock that was written."""

    recipe: str = about("The recipe's name.")
    stack: str = about("The stack whose pins it has.")
    platform: str = about("The conda platform that it builds for.")
    feedstock: Path = about("Its folder, as an absolute path.")


@command()
@argument("recipe", "RECIPE", "The recipe to export.")
@click.option(
    "--stack", metavar="S", help="Use this stack's pins. By default, the first default stack with the recipe."
)
@click.option("--platform", metavar="P", help="The platform to build for. By default, the stack's first.")
@click.option(
    "--output",
    type=Path,
    metavar="DIR",
    help="The folder to write. By default, channel/dist/feedstocks/STACK/RECIPE-feedstock.",
)
@click.option(
    "--channel-url",
    metavar="URL",
    help="The address at which the CI service reaches this project's channel. "
    "By default, http://127.0.0.1:8080/NAME.",
)
@json_option(FeedstockOutput)
@click.pass_obj
def feedstock(folder: Path, /, recipe: str, as_json: bool, **options: Any) -> None:
    """Export a recipe as a feedstock, which builds with plain conda-build.

    The feedstock holds the recipe, its build logic and the pins of one stack and platform. conda-smithy
    renders its CI files.
    """
    made = export_feedstock(folder, recipe, **options)
    if as_json:
        stack, platform = made.job.stack, made.job.platform.subdir
        print_json(FeedstockOutput(recipe=recipe, stack=stack, platform=platform, feedstock=made.folder))
    else:
        say(f"Wrote the feedstock of {made.job} to {made.folder}")
