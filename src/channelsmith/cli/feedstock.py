"""feedstock."""

from pathlib import Path

import click

from channelsmith.authoring.feedstock.writer import write_feedstock
from channelsmith.cli.options import platform_option
from channelsmith.cli.output import json_option, print_json, say
from channelsmith.plan.inputs import open_planner
from channelsmith.plan.selection import jobs_to_build
from channelsmith.util.errors import InputError
from channelsmith.util.progress import log


@click.command()
@click.argument("recipe")
@click.option("--stack", metavar="S", help="The stack whose pins it gets; else the first default one.")
@platform_option
@click.option("--output", type=Path, metavar="DIR", help="Where to write it; else under channel/dist.")
@click.option("--channel-url", metavar="URL", help="Where the CI service reaches this project's channel.")
@json_option
@click.pass_obj
def feedstock(
    folder: Path,
    recipe: str,
    stack: str | None,
    platform: str | None,
    output: Path | None,
    channel_url: str | None,
    as_json: bool,
) -> None:
    """Write one job as a feedstock, and have conda-smithy render its CI files."""
    if channel_url and ("://" not in channel_url or "," in channel_url):
        raise InputError(f"--channel-url takes one address, such as https://HOST/NAME, not '{channel_url}'")
    planner = open_planner(folder)
    project = planner.project
    job = jobs_to_build(project, [recipe], [stack] if stack else [], platform)[0]
    if not channel_url and (ours := [other.recipe.name for other in job.installed_with(*job.needs)]):
        # Never the bare name, which conda would look up on the public host.
        channel_url = f"http://127.0.0.1:8080/{project.config.name}"
        log.warning(
            "it needs %s from your channel, and will look at %s; --channel-url names another address",
            *(", ".join(ours), channel_url),
        )
    target = (output or project.dist / "feedstocks" / job.stack / f"{recipe}-feedstock").absolute()
    write_feedstock(planner, job, target, channel_url)
    if as_json:
        print_json(
            {"recipe": recipe, "stack": job.stack, "platform": job.platform.subdir, "feedstock": target}
        )
    else:
        say(f"Wrote the feedstock of {job} to {target}")
