"""What build and run say of their jobs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from channelsmith.cli.output import say

if TYPE_CHECKING:
    from channelsmith.builder.outcome import Outcome
    from channelsmith.plan.jobs import Job


def job_json(job: "Job", package: Path | None = None, built: bool = False) -> dict[str, object]:
    what = {"recipe": job.name, "version": job.recipe.version}
    where = {"stack": job.stack, "platform": job.platform.subdir}
    return what | where | {"built": built, "package": package and str(package)}


def build_report(outcomes: Sequence["Outcome"], left: Sequence["Job"]) -> dict[str, Any]:
    from channelsmith.plan.selection import build_command

    return {
        "jobs": [job_json(outcome.job, outcome.package, outcome.built) for outcome in outcomes],
        "not_built": [job_json(job) | {"command": build_command(job)} for job in left],
    }


def say_not_built(report: Mapping[str, Any]) -> None:
    if report["not_built"]:
        say(
            "\nNot built, as no package registry serves the source (add --source NAME=PATH without internet):"
        )
    for job in report["not_built"]:
        say("  {recipe} {version} [{stack}, {platform}]: {command}".format_map(job))
