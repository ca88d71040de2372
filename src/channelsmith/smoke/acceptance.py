"""The last step of `run`: what a user types, against the channel that users see."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from channelsmith.build.failure import failure
from channelsmith.channel.index import published_records
from channelsmith.errors import ChannelsmithError
from channelsmith.process import fresh_log
from channelsmith.progress import log
from channelsmith.project import Project
from channelsmith.smoke.client import ServedChannel, new_environment
from channelsmith.smoke.installed import confirm_ours, run_checks
from channelsmith.smoke.subjects import Subject


def user_command(project: Project) -> list[str]:
    return ["conda", "install", "-c", project.config.name, *project.config.acceptance]


def accept(project: Project, subjects: Sequence[Subject], channel: ServedChannel) -> dict[str, Any]:
    """Fill an empty environment with the literal command, and run the `subjects` that it chose."""
    arguments = user_command(project)[1:]
    published = published_records(project.channel)
    log_file = fresh_log(project.logs / "acceptance.log")
    with new_environment(log_file) as environment:
        if environment.conda(arguments, replace(channel, token=""), ["conda-forge"], {}):
            raise ChannelsmithError(f"'{' '.join(user_command(project))}' worked without a token")
        log.info("Without a token, the command fails")
        if not environment.conda(arguments, channel, ["conda-forge"], {}):
            raise failure(f"'{' '.join(user_command(project))}'", log_file)
        wanted = {
            name: {record.sha256 for record in published if record.name == name}
            for name in project.config.acceptance
        }
        confirm_ours(environment, channel, wanted)
        installed = environment.installed()
        for name in wanted:
            record = installed[name]
            log.info("%s is ours: from %s, sha256 %s", record["fn"], record["channel"], record["sha256"])
        chosen = {s.sha256: s for s in subjects if s.sha256 in {installed[name]["sha256"] for name in wanted}}
        return run_checks(environment, list(chosen.values()), "cpu")
