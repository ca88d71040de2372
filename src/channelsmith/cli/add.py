"""add."""

import shlex
from pathlib import Path

import click

from channelsmith.authoring.add import add_recipe
from channelsmith.cli.options import offline_option, stack_option
from channelsmith.cli.output import json_option, print_json, say
from channelsmith.project import load_project
from channelsmith.util.progress import log

_COMPILES = {"python": "nothing", "cpu": "CPU code", "cuda": "CUDA code", "cpu-and-cuda": "CPU and CUDA code"}


@click.command()
@click.argument("source")
@stack_option
@click.option("--name", metavar="NAME", help="The package's name, in place of the source's own.")
@click.option("--version", metavar="V", help="Its version, where only running setup.py would tell.")
@offline_option
@json_option
@click.pass_obj
def add(
    folder: Path,
    source: str,
    stacks: tuple[str, ...],
    name: str | None,
    version: str | None,
    offline: bool,
    as_json: bool,
) -> None:
    """Write a recipe from a folder, an sdist or a PyPI name."""
    added = add_recipe(
        load_project(folder), source, stacks=stacks, name=name, version=version, offline=offline
    )
    draft, extension = added.draft, added.draft.extension
    chosen = [target.stack for target in added.choice.targets]
    for note in added.notes:
        log.warning("%s", note)
    if as_json:
        print_json(
            {
                "recipe": extension.name,
                "version": extension.version,
                "folder": added.folder,
                "license": extension.terms.spdx,
                "kind": extension.native.kind,
                "torch_compat": draft.needs_compat,
                "requirements": {
                    kind: [dependency.spec for dependency in dependencies]
                    for kind, dependencies in (
                        ("build", draft.build),
                        ("host", draft.host),
                        ("run", draft.run),
                    )
                },
                "stacks": chosen,
                "left_out": added.choice.left_out,
                "warnings": added.notes,
            }
        )
        return
    say(f"Wrote {added.folder}: {extension.name} {extension.version}, under {extension.terms.spdx}.")
    compat = ", with torch-compat" if draft.needs_compat else ""
    say(f"It compiles {_COMPILES[extension.native.kind]}{compat}.")
    say(f"Listed for {', '.join(chosen)}.")
    for stack, reason in added.choice.left_out.items():
        say(f"  Not for {stack}: {reason}.")
    say("Its smoke.py compares no op yet, so it will wait in staging until you write a check there.")
    project = "" if folder == Path() else f" -C {shlex.quote(str(folder))}"
    say(f"Next: channelsmith{project} build {extension.name} --stack {chosen[0]}")
