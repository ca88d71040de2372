"""The installer command."""

import shlex
from pathlib import Path
from typing import Any

import click

from channelsmith.airgap.environments import public_channel
from channelsmith.airgap.installer.maker import Installer, Options, make_installer
from channelsmith.airgap.installer.payload import Kind
from channelsmith.airgap.licences import limited_packages
from channelsmith.cli.command import argument, command, json_option
from channelsmith.cli.options import offline_option
from channelsmith.cli.output import print_json, say
from channelsmith.project import load_project
from channelsmith.util.errors import InputError
from channelsmith.util.json_object import JsonObject, about
from channelsmith.util.units import format_size


class InstallerPackage(JsonObject):
    """A package in an installer."""

    name: str = about("Its name.")
    file: str = about("Its file name.")
    channel: str = about("The channel that it came from.")
    sha256: str = about("The sha256 of its file.")


class InstallerOutput(JsonObject):
    """The installer that was written."""

    installer: Path = about("The shell file.")
    sha256: str = about("The sha256 of that file.")
    kind: Kind = about("Whether conda links the packages at the site, or the shell unpacks them.")
    platform: str = about("The conda platform that it installs on.")
    version: str = about("The version in its module file and SBOM.")
    needs: dict[str, str] = about("The oldest `glibc` and `cuda` that it runs on, where there is a limit.")
    packages: list[InstallerPackage] = about("The packages that it holds.")
    self_test: list[str] = about("The names of the packages that its self-test covers.")
    sbom: Path = about("The CycloneDX SBOM.")
    licences: Path = about("The licence report.")
    limited: list[str] = about("The packages whose licence limits redistribution.")


@command()
@argument("name", "NAME", "An entry of 'environments' in channel.yaml.")
@click.option("--platform", metavar="P", help="The platform to install on, if the environment has several.")
@click.option(
    "--output",
    type=Path,
    metavar="FILE",
    help="The file to write. By default, channel/dist/installers/NAME-P.sh.",
)
@click.option(
    "--conda-standalone",
    type=Path,
    metavar="FILE",
    help="Pack this conda-standalone program, in place of conda-forge's. It must be for the same platform.",
)
@click.option(
    "--self-extracting",
    is_flag=True,
    help="Make an installer that the shell unpacks, without constructor and conda-standalone.",
)
@click.option("--staging", is_flag=True, help="Also take packages that are not promoted yet.")
@offline_option
@json_option(InstallerOutput)
@click.pass_obj
def installer(folder: Path, /, name: str, as_json: bool, **settings: Any) -> None:
    """Pack an environment into one shell installer, for a site with no conda, root or network.

    The installer holds every package, a module file and a self-test. Its sha256, an SBOM and a licence
    report are written beside it. At the site, run 'sh FILE -b -p PREFIX'.
    """
    options = Options(**settings)
    if options.conda_standalone and options.self_extracting:
        raise InputError("give --conda-standalone or --self-extracting, not both")
    output = _output(make_installer(load_project(folder), name, options))
    if as_json:
        print_json(output)
        return
    file = output.installer
    say(f"Wrote {file} ({format_size(file.stat().st_size)}, {output.kind}).")
    say(f"Beside it: {output.sbom.name}, {output.licences.name} and its .sha256.")
    if output.limited:
        say(f"The terms of these limit redistribution: {', '.join(output.limited)}.")
    say(f"At the site, run: sh {shlex.quote(file.name)} -b -p PREFIX")


def _output(made: Installer) -> InstallerOutput:
    return InstallerOutput(
        installer=made.file,
        sha256=made.sha256,
        kind=made.kind,
        platform=made.target.platform.subdir,
        version=made.version,
        needs=made.needs,
        packages=[
            InstallerPackage.from_attributes(record, channel=public_channel(record.channel))
            for record in made.records
        ],
        self_test=made.tested,
        sbom=made.sbom,
        licences=made.licences,
        limited=limited_packages(made.records),
    )
