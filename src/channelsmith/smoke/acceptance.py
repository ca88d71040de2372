"""The acceptance test that ends `run`: the user's own install command, against the main channel."""

from collections.abc import Callable, Collection
from dataclasses import replace

from channelsmith.channel.catalog import Catalog
from channelsmith.channel.layout import MAIN
from channelsmith.diagnose.failure import failure
from channelsmith.project import CONFIG_FILE, Project
from channelsmith.smoke.client import ServedChannel, new_environment
from channelsmith.smoke.installed import require_our_packages, run_checks
from channelsmith.smoke.result import SmokeResult
from channelsmith.smoke.under_test import PackageUnderTest
from channelsmith.util.errors import ChannelsmithError, InputError, suggest
from channelsmith.util.process import fresh_log
from channelsmith.util.progress import log


def user_command(project: Project, channel: ServedChannel) -> list[str]:
    """The install command that the project's users type."""
    return ["conda", "install", "-c", channel.name, *project.config.acceptance]


def check_acceptance(project: Project, names: Collection[str]) -> None:
    """Refuse an `acceptance` list with a package that is not among the project's `names`."""
    if gone := [name for name in project.config.acceptance if name not in names]:
        raise InputError(
            f"'acceptance' in {CONFIG_FILE} names {', '.join(gone)}, which no stack builds",
            f"{suggest(gone[0], names)[:300]} Remove from that list what the project no longer has.",
        )


def accept(
    project: Project,
    channel: ServedChannel,
    catalog: Catalog,
    to_test: Callable[[str], PackageUnderTest | None],
) -> SmokeResult | None:
    """Run the users' install command in an empty environment, then smoke-test what it installed on the CPU.

    `to_test` gives the test of a "subdir/file". The result is None if none has a check for the CPU.
    """
    command = user_command(project, channel)
    arguments, published = command[1:], [entry for _, entry in catalog.under(MAIN) if not entry.yanked]
    log_file = fresh_log(project.logs / "acceptance.log")
    with new_environment(log_file) as environment:
        if environment.conda(arguments, replace(channel, token=""), ["conda-forge"], {}):
            raise ChannelsmithError(f"'{' '.join(command)}' worked without a token")
        log.info("Without a token, the command fails")
        fresh_log(log_file)
        if not environment.conda(arguments, channel, ["conda-forge"], {}):
            raise failure(f"'{' '.join(command)}'", log_file)
        wanted = {
            name: {entry.sha256 for entry in published if entry.record["name"] == name}
            for name in project.config.acceptance
        }
        require_our_packages(environment, channel, wanted)
        installed = environment.installed()
        for name in wanted:
            record = installed[name]
            log.info("%s is ours: from %s, sha256 %s", record["fn"], record["channel"], record["sha256"])
        # conda may have chosen builds of any stack, and not the latest ones.
        chosen = (f"{installed[name]['subdir']}/{installed[name]['fn']}" for name in wanted)
        packages = list(filter(None, map(to_test, chosen)))
        # The checks are written in Python, which these packages need not depend on.
        lacks_python = packages and "python" not in installed
        if lacks_python and not environment.conda([*arguments[:3], "python"], channel, ["conda-forge"], {}):
            raise failure("the install of Python for the checks", log_file)
        result = run_checks(environment, packages, "cpu")
    if not any(package.get("checks") or package.get("refused") for package in result["packages"]):
        log.warning("the packages install, but none of them has a check that runs on the CPU")
        return None
    return result
