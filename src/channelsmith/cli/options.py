"""Options that several project commands share."""

import click

stack_option = click.option(
    "--stack", "stacks", multiple=True, metavar="S", help="Only this stack; may repeat."
)
platform_option = click.option("--platform", metavar="P", help="Only this platform, such as linux-ppc64le.")
source_option = click.option(
    "--source", "sources", multiple=True, metavar="NAME=PATH", help="A tarball or checkout for that recipe."
)
offline_option = click.option("--offline", is_flag=True, help="Use only what the cache holds.")
