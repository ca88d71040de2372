"""The convert command."""

from pathlib import Path

import click

from channelsmith.cli.command import argument, command, json_option
from channelsmith.cli.output import print_json, say
from channelsmith.conda.platforms import platform_named
from channelsmith.package.convert import convert_package
from channelsmith.util.json_object import JsonObject, about


class ConvertOutput(JsonObject):
    """The package that was written."""

    package: Path = about("Its file.")
    platform: str = about("Its new conda platform.")


@command()
@argument("package", "PKG", "The .conda or .tar.bz2 file.", type=Path)
@click.option("--platform", metavar="P", required=True, help="The new platform, such as linux-ppc64le.")
@click.option(
    "--output",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="Write the package to DIR/P/, under the same file name.",
)
@json_option(ConvertOutput)
def convert(package: Path, platform: str, output: Path, as_json: bool) -> None:
    """Copy a package that has no machine code to another platform.

    Only the metadata changes. It refuses a package with machine code, even inside a nested archive, and
    one whose dependencies or paths belong to the old platform.
    """
    target = platform_named(platform)
    converted = convert_package(package, target, output)
    if as_json:
        print_json(ConvertOutput(package=converted, platform=target.subdir))
    else:
        say(str(converted))
