"""installer."""

import shlex
from pathlib import Path

import click

from channelsmith.airgap.environments import public_channel
from channelsmith.airgap.installer.maker import Installer, Options, make_installer
from channelsmith.airgap.licences import limited_packages
from channelsmith.cli.options import offline_option
from channelsmith.cli.output import json_option, print_json, say
from channelsmith.project import load_project
from channelsmith.util.errors import InputError
from channelsmith.util.units import format_size


@click.command()
@click.argument("name")
@click.option("--platform", metavar="P", help="The nodes' platform, if the environment has several.")
@click.option("--output", type=Path, metavar="FILE", help="Default: channel/dist/installers/NAME-P.sh.")
@click.option("--conda-standalone", type=Path, metavar="FILE", help="One for P, in place of conda-forge's.")
@click.option("--self-extracting", is_flag=True, help="Do without constructor and conda-standalone.")
@click.option("--staging", is_flag=True, help="Also take packages that are not promoted yet.")
@offline_option
@json_option
@click.pass_obj
def installer(
    folder: Path,
    name: str,
    platform: str | None,
    output: Path | None,
    conda_standalone: Path | None,
    self_extracting: bool,
    staging: bool,
    offline: bool,
    as_json: bool,
) -> None:
    """Pack an environment of channel.yaml into one shell installer."""
    if conda_standalone and self_extracting:
        raise InputError("give --conda-standalone or --self-extracting, not both")
    options = Options(platform, output, conda_standalone, self_extracting, staging, offline)
    made = make_installer(load_project(folder), name, options)
    if as_json:
        print_json(_described(made))
        return
    say(f"Wrote {made.file} ({format_size(made.file.stat().st_size)}, {made.kind}).")
    say(f"Beside it: {made.sbom.name}, {made.licences.name} and its .sha256.")
    if limited := limited_packages(made.records):
        say(f"The terms of these limit passing it on: {', '.join(limited)}.")
    say(f"At the site, run: sh {shlex.quote(made.file.name)} -b -p PREFIX")


def _described(made: Installer) -> dict[str, object]:
    return {
        "installer": made.file,
        "sha256": made.sha256,
        "kind": made.kind,
        "platform": made.target.platform.subdir,
        "version": made.version,
        "needs": made.needs,
        "packages": [
            {"name": r.name, "file": r.file, "channel": public_channel(r.channel), "sha256": r.sha256}
            for r in made.records
        ],
        "self_test": made.tested,
        "sbom": made.sbom,
        "licences": made.licences,
        "limited": limited_packages(made.records),
    }
