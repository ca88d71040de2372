"""The acceptance test that ends `run`: the user's own install command, against the main channel."""

from collections.abc import Sequence
from dataclasses import replace

from channelsmith.channel.index import published_records
from channelsmith.diagnose.failure import failure
from channelsmith.package.build_string import BuildString
from channelsmith.plan.jobs import select_jobs, with_prerequisites
from channelsmith.project import Project
from channelsmith.smoke.client import InstalledRecord, ServedChannel, new_environment
from channelsmith.smoke.installed import require_our_packages, run_checks
from channelsmith.smoke.result import SmokeResult
from channelsmith.smoke.under_test import PackageUnderTest
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.process import fresh_log
from channelsmith.util.progress import log


def user_command(project: Project) -> list[str]:
    """The install command that the project's users type."""
    return ["conda", "install", "-c", project.config.name, *project.config.acceptance]


def accept(project: Project, channel: ServedChannel) -> SmokeResult | None:
    """Run the users' install command in an empty environment, then smoke-test what it installed on the CPU.

    The result is None if none of those packages has a check for the CPU.
    """
    arguments = user_command(project)[1:]
    published = published_records(project.channel)
    log_file = fresh_log(project.logs / "acceptance.log")
    with new_environment(log_file) as environment:
        if environment.conda(arguments, replace(channel, token=""), ["conda-forge"], {}):
            raise ChannelsmithError(f"'{' '.join(user_command(project))}' worked without a token")
        log.info("Without a token, the command fails")
        fresh_log(log_file)
        if not environment.conda(arguments, channel, ["conda-forge"], {}):
            raise failure(f"'{' '.join(user_command(project))}'", log_file)
        wanted = {
            name: {record.sha256 for record in published if record.name == name}
            for name in project.config.acceptance
        }
        require_our_packages(environment, channel, wanted)
        installed = environment.installed()
        for name in wanted:
            record = installed[name]
            log.info("%s is ours: from %s, sha256 %s", record["fn"], record["channel"], record["sha256"])
        packages = _packages_to_test(project, [installed[name] for name in wanted])
        result = run_checks(environment, packages, "cpu")
    if not any(package.get("checks") or package.get("refused") for package in result["packages"]):
        log.warning("the packages install, but none of them has a check that runs on the CPU")
        return None
    return result


def _packages_to_test(project: Project, records: Sequence[InstalledRecord]) -> list[PackageUnderTest]:
    """The builds that conda chose. They may be of any stack, and need not be the latest."""
    jobs = {
        (job.recipe.name, job.stack_tag, job.subdir): job
        for job in with_prerequisites(select_jobs(project))
        if job.recipe.smoke_file
    }
    return [
        PackageUnderTest(job, project.channel / record["subdir"] / record["fn"], record["sha256"])
        for record in records
        if (job := jobs.get((record["name"], BuildString.parse(record["build"]).stack, record["subdir"])))
    ]
