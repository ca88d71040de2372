"""Whether a job gives the same bytes when it is built again, elsewhere and with no compile cache."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from channelsmith.builder.difference import differences
from channelsmith.builder.executor import BuildRequest, LocalExecutor
from channelsmith.plan.inputs import Planner, key_of
from channelsmith.plan.jobs import Job
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.progress import log, step

SHOWN_FILES = 20


def check_reproducible(planner: Planner, maker: LocalExecutor, just_built: dict[Job, bool]) -> None:
    """Builds each job again, and raises an error that names the files which differ.

    The jobs must be up to date. A converted package is checked through the one that it came from.
    """
    jobs = {(job.converted_from or job).slot: job.converted_from or job for job in just_built}
    reports = [_report(planner, maker, job, just_built.get(job, False)) for job in jobs.values()]
    if lines := [line for report in reports for line in report]:
        raise ChannelsmithError(
            "\n".join(lines),
            "Look for a time, a random name, a file order or the build's folder in those files.",
        )


def _report(planner: Planner, maker: LocalExecutor, job: Job, is_fresh: bool) -> Sequence[str]:
    build = planner.ledger.latest(job)
    assert build is not None, "the job is up to date"
    first, second = planner.ledger.package(build), planner.project.logs / job.stack_tag / build.file
    request = BuildRequest(job, key_of(build.inputs), build.serial, second)
    with step(f"Building {job} again, in another folder and with no compile cache"):
        maker.make(request, apart=True)
    found = differences(first, second)
    if found and not is_fresh:
        # Another engine or release may have made the first, which says nothing against the recipe.
        with step(f"Building {job} a third time"), tempfile.TemporaryDirectory(dir=second.parent) as folder:
            third = Path(folder, build.file)
            maker.make(replace(request, package=third))
            if not differences(third, second):
                log.warning(
                    "%s is reproducible, but its earlier package differs in %s",
                    job,
                    ", ".join(list(found)[:3]),
                )
                found = {}
    if not found:
        second.unlink()
        log.info("  %s is reproducible", job)
        return []
    lines = [f"  {name}: {how}" for name, how in found.items()]
    more = [f"  and {len(lines) - SHOWN_FILES} more"] if len(lines) > SHOWN_FILES else []
    return [
        f"{job} is not reproducible:",
        *lines[:SHOWN_FILES],
        *more,
        f"The two builds are {first} and {second}",
    ]
