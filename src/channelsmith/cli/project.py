"""The init, lint and add-platform commands."""

import shlex
from pathlib import Path

import click

from channelsmith.authoring import new_platform
from channelsmith.cli.command import argument, command, json_option
from channelsmith.cli.findings import FindingsOutput, findings_output, report_findings
from channelsmith.cli.options import recipes_argument
from channelsmith.cli.output import print_json, say
from channelsmith.conda.platforms import platform_named
from channelsmith.project import load_project
from channelsmith.project.stock import create_project
from channelsmith.util.json_object import JsonObject, about


class InitOutput(JsonObject):
    """The project that was made."""

    project: Path = about("Its folder, as an absolute path.")


@command()
@argument("folder", "DIR", "The project's folder. It is made if it does not exist.", type=Path)
@click.option("--name", metavar="NAME", help="The channel's name. By default, ourchannel.")
@click.option("--empty", is_flag=True, help="Leave out the example recipes, stacks and locks.")
@json_option(InitOutput)
def init(folder: Path, name: str | None, empty: bool, as_json: bool) -> None:
    """Make a new project, with example recipes and stacks or without.

    It writes the pins in conda_build_config.yaml and the settings in channel/channel.yaml, and adds
    channel/dist to .gitignore. The examples also fill recipes/ and channel/locks. If the folder already has
    something that it would write, it changes nothing.
    """
    create_project(folder, name=name, empty=empty)
    if as_json:
        print_json(InitOutput(project=folder.resolve()))
    else:
        step = "stack add NAME --pytorch VERSION" if empty else "run"
        say(f"Made a project in {folder}. Next: channelsmith -C {shlex.quote(str(folder))} {step}")


@command()
@recipes_argument
@json_option(FindingsOutput)
@click.pass_obj
def lint(folder: Path, recipes: tuple[str, ...], as_json: bool) -> None:
    """Check the recipes with conda-smithy's rules and channelsmith's own.

    The first use installs conda-smithy into the cache. It exits with 1 if a finding is an error.
    """
    from channelsmith.authoring.lint import lint_project

    findings = findings_output(lint_project(load_project(folder), recipes))
    report_findings(FindingsOutput(findings=findings), as_json, if_none="The recipes pass.")


class AddPlatformOutput(JsonObject):
    """What adding a platform changed."""

    platform: str = about("The conda platform, such as linux-ppc64le.")
    changes: list[str] = about("A sentence for each change to channel.yaml. Empty if it had the platform.")
    also_added: list[str] = about("The recipes that were written for packages which no channel has there.")
    notes: list[str] = about("Why a recipe of the stack cannot be built or installed on the platform.")


@command("add-platform")
@argument("name", "P", "The platform, such as linux-ppc64le or aarch64.")
@click.option("--stack", metavar="S", help="Add it to this stack alone, whatever its toolchain.")
@json_option(AddPlatformOutput)
@click.pass_obj
def add_platform(folder: Path, name: str, stack: str | None, as_json: bool) -> None:
    """Have the next build make packages for another CPU architecture.

    It adds the platform to each stack that can cross-build, and to each recipe of a default stack whose
    package can be converted. It changes only channel.yaml, and builds nothing.

    With --stack, it first makes sure that the stack's PyTorch, CUDA and compilers exist for the platform.
    Where the channels lack a Python package there, it writes a recipe that repacks the package's wheel.
    """
    # Loaded late: init should not wait for the solver.
    from channelsmith.authoring.stack_platform import AddedPlatform, add_platform_to_stack

    project, platform = load_project(folder), platform_named(name)
    if stack is None:
        added = AddedPlatform(new_platform.add_platform(project, platform), [], [])
    else:
        added = add_platform_to_stack(project, platform, stack)
    if as_json:
        recipes = [each.folder for each in added.stand_ins]
        print_json(
            AddPlatformOutput(
                platform=platform.subdir, changes=added.changes, also_added=recipes, notes=added.notes
            )
        )
        return
    if added.changes:
        say("\n".join([f"Added {platform.subdir}:", *(f"  {change}" for change in added.changes)]))
    else:
        say(f"The {'project' if stack is None else 'stack'} already has {platform.subdir}.")
    for note in added.notes:
        say(f"Note: {note}")
