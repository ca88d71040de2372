"""The pure-Python packages that tests need, for machines where nothing can be installed."""

from collections.abc import Collection, Sequence

from channelsmith.conda import archive
from channelsmith.conda.record import Record
from channelsmith.conda.solver import Solver, UnsolvableError
from channelsmith.plan.lock.resolve import solve_installed
from channelsmith.plan.requirements import required_name
from channelsmith.project import Project
from channelsmith.smoke.under_test import PackageUnderTest
from channelsmith.util.errors import ChannelsmithError

_SITE_PACKAGES = "site-packages/"
# The machine has these, with all that they need.
_THERE = ("python", "pytorch", "libtorch", "torchvision")


def _needed(project: Project, package: PackageUnderTest, solver: Solver) -> list[Record]:
    job = package.job
    try:
        solved = {
            each.name: each for each in solve_installed(project, job, job.recipe.test_requirements, solver)
        }
    except UnsolvableError as error:
        raise ChannelsmithError(
            f"what the tests of {job} need cannot be installed:\n{error.message}"
        ) from error
    ours = [each for each in (job, *job.installed_with("run")) if not each.recipe.is_part_of_stack]
    specs = [
        *job.recipe.test_requirements,
        *(spec for each in ours for spec in each.recipe.requirements("run")),
    ]
    names = list(dict.fromkeys(map(required_name, specs)))
    for name in names:
        if name in solved and name not in _THERE:
            names += [
                each
                for each in map(required_name, solved[name].index.get("depends", ()))
                if each not in names
            ]
    return [solved[name] for name in names if name in solved and solved[name].index.get("noarch") == "python"]


def carried_files(
    project: Project, packages: Sequence[PackageUnderTest], solver: Solver, present: Collection[str] = ()
) -> dict[str, bytes]:
    """Their files, by path in the runner's folder. The machine's own copy of a module goes first."""
    records = {
        record.name: record
        for package in packages
        if package.needs_dependencies
        for record in _needed(project, package, solver)
        if record.name not in present
    }
    return {
        f"support/{member.name.removeprefix(_SITE_PACKAGES)}": content.read()
        for file in solver.fetch(list(records.values()))
        for member, content in archive.members(file, ("pkg",))
        if content and member.name.startswith(_SITE_PACKAGES) and not member.name.endswith(".pyc")
    }
