"""The upgrade command."""

from pathlib import Path

import click

from channelsmith.authoring.upgrade import Action, upgrade_project
from channelsmith.cli.command import command, json_option
from channelsmith.cli.output import print_json, say
from channelsmith.project import load_project
from channelsmith.util.json_object import JsonObject, about


class ChangeOutput(JsonObject):
    """What the upgrade does with one file or folder."""

    action: Action = about("What is done with it. Look at each one that is kept.")
    path: str = about("Its path, relative to the project.")
    detail: str = about("A sentence that says why.")


class UpgradeOutput(JsonObject):
    """What an upgrade did, or would do."""

    changes: list[ChangeOutput] = about("Empty if there is nothing to upgrade.")
    dry_run: bool = about("True if nothing was changed because of --dry-run.")


@command()
@click.option("--dry-run", is_flag=True, help="Show what would be done, and change nothing.")
@json_option(UpgradeOutput)
@click.pass_obj
def upgrade(folder: Path, dry_run: bool, as_json: bool) -> None:
    """Bring a project made by an earlier release up to date.

    Such a project holds copies of the build logic and of recipes that are now built into channelsmith.
    This removes the copies that you did not edit, and rewrites your recipes to call the build logic by its
    commands. A copy that you edited is kept and named; it is still used in place of the built-in one.

    A project builds without an upgrade too. An interrupted upgrade can be run again.
    """
    changes = upgrade_project(load_project(folder), dry_run=dry_run)
    if as_json:
        listed = [ChangeOutput.from_attributes(change) for change in changes]
        print_json(UpgradeOutput(changes=listed, dry_run=dry_run))
        return
    if not changes:
        say("Nothing to upgrade.")
        return
    done = [change for change in changes if change.action != "kept"]
    kept = [change for change in changes if change.action == "kept"]
    for change in done:
        say(f"{change.action:9}  {change.path}: {change.detail}")
    if done and kept:
        say()
    for change in kept:
        say(f"{click.style('KEPT', bold=True)}       {change.path}: {change.detail}")
    if dry_run:
        say("\nThis was a dry run, so nothing was changed.")
