"""The convert command."""

from pathlib import Path

import click

from channelsmith.cli.output import json_option, print_json, say
from channelsmith.conda.platforms import platform_named
from channelsmith.package.convert import convert_package


@click.command()
@click.argument("package", metavar="PKG", type=Path)
@click.option("--platform", metavar="P", required=True, help="The new platform, such as linux-ppc64le.")
@click.option(
    "--output",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The package is written to DIR/P/, under its old name.",
)
@json_option
def convert(package: Path, platform: str, output: Path, as_json: bool) -> None:
    """Copy a package that has no machine code to another platform."""
    target = platform_named(platform)
    converted = convert_package(package, target, output)
    if as_json:
        print_json({"package": str(converted), "platform": target.subdir})
    else:
        say(str(converted))
