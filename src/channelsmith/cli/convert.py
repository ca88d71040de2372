"""The convert command."""

from pathlib import Path

import click

from channelsmith.cli.command import argument, command, json_option
from channelsmith.cli.output import print_json, say
from channelsmith.package.convert import convert_to_each, platforms_named
from channelsmith.util.json_object import JsonObject, about


class ConvertedPackage(JsonObject):
    """A package that was written."""

    package: Path = about("Its file.")
    platform: str = about("Its new conda platform.")


class ConvertOutput(JsonObject):
    """The packages that were written."""

    package: Path = about("The file of the last one in `packages`.")
    platform: str = about("The conda platform of the last one in `packages`.")
    packages: list[ConvertedPackage] = about("One for each platform, in the order given.")


@command()
@argument("package", "PKG", "The .conda or .tar.bz2 file.", type=Path)
@click.option(
    "--platform",
    "platforms",
    multiple=True,
    metavar="P",
    required=True,
    help="The new platform, such as linux-ppc64le, or 'all' for every other one. May be repeated.",
)
@click.option(
    "--output",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="Write the package to DIR/P/, under the same file name.",
)
@json_option(ConvertOutput)
def convert(package: Path, platforms: tuple[str, ...], output: Path, as_json: bool) -> None:
    """Copy a package that has no machine code to another platform.

    Only the metadata changes. It refuses a package with machine code, even inside a nested archive, and
    one whose dependencies or paths belong to the old platform. If it refuses one platform, it writes
    no package at all.
    """
    written = convert_to_each(package, platforms_named(platforms, package), output)
    packages = [ConvertedPackage(package=path, platform=each.subdir) for each, path in written.items()]
    if as_json:
        print_json(ConvertOutput.from_attributes(packages[-1], packages=packages))
    else:
        say("\n".join(str(each.package) for each in packages))
