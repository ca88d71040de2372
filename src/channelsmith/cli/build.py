"""The build command."""

from pathlib import Path
from typing import Any

import click

from channelsmith.cli.command import command, json_option, verbose_option
from channelsmith.cli.options import building_options, offline_option, recipes_argument
from channelsmith.cli.output import print_json, say
from channelsmith.pipeline.build import build_project
from channelsmith.pipeline.results import BuildResult


@command()
@recipes_argument
@building_options
@offline_option
@click.option(
    "--check-reproducible",
    is_flag=True,
    help="Build each job again in another folder, and fail if the two packages differ.",
)
@verbose_option
@json_option(BuildResult)
@click.pass_obj
def build(folder: Path, /, as_json: bool, **options: Any) -> None:
    """Build the packages that are out of date, and those that they need.

    A job is one recipe for one stack and platform. It is out of date when its recipe, source, build
    logic, pins, lock or dependencies have changed. Missing locks are written first. Packages go to
    channel/dist/builds and logs to channel/dist/logs; nothing is published.

    Unless you name recipes, a job whose source no package registry serves is left out, and the command
    that builds it is printed. A named recipe that no default stack has is built for the stacks that list it.
    """
    result = build_project(folder, **options)
    if as_json:
        print_json(result)
        return
    for job in result.jobs:
        say(f"{'built     ' if job.built else 'up to date'}  {job.package}")
    say_not_built(result)


def say_not_built(result: BuildResult) -> None:
    if result.not_built:
        say(
            "\nNot built, as no package registry serves the source (add --source NAME=PATH without internet):"
        )
    for job in result.not_built:
        say(f"  {job.recipe} {job.version} [{job.stack}, {job.platform}]: {job.command}")
