"""The environments that a job needs, as requests to the solver."""

from dataclasses import dataclass
from typing import Any

from channelsmith.conda.platforms import host_platform
from channelsmith.package.build_string import ANY_STACK, BuildString
from channelsmith.plan.jobs import Job, run_requirements
from channelsmith.plan.requirements import solvable
from channelsmith.project import Project

OLDEST_GLIBC = "2.17"


def virtual_packages(job: Job) -> dict[str, str]:
    """The glibc and CUDA of the machines that the stack is for, whichever machine builds it."""
    if job.stack_tag == ANY_STACK:
        return {"__glibc": OLDEST_GLIBC}
    stack = job.recipe.stack
    return {"__glibc": stack.glibc or OLDEST_GLIBC} | (
        {"__cuda": stack.cuda_version} if stack.cuda_version else {}
    )


def expected_index(job: Job) -> dict[str, Any]:
    """The index record that one of our packages will have, as far as a solver cares."""
    return {
        "name": job.recipe.name,
        "version": job.recipe.version,
        "build": job.recipe.section("build").get("string") or str(BuildString(job.stack_tag, number=0)),
        "build_number": 0,
        "subdir": job.subdir,
        "depends": list(map(solvable, run_requirements(job))),
        "constrains": job.recipe.requirements("run_constrained"),
    }


@dataclass(frozen=True)
class Request:
    """One environment of a job. `ours` are the project's own packages that it can draw on."""

    platform: str
    specs: list[str]
    ours: list[dict[str, Any]]
    channels: list[str]
    virtual: dict[str, str]


def requests_of(project: Project, job: Job) -> dict[str, Request]:
    """The `build`, `host` and `test` environments. `test` is the package as a user would install it."""
    recipe = job.recipe
    target = host_platform().subdir if recipe.noarch else job.platform.subdir

    def request(platform: str, specs: list[str], *kinds: str) -> Request:
        ours = [expected_index(other) for other in job.installed_with(*kinds)]
        channels = project.dependency_channels(job.stack_tag)
        return Request(platform, list(map(solvable, specs)), ours, channels, virtual_packages(job))

    python = [f"python {recipe.stack.python}.*"] if _runs_on_stacks_python(job) else []
    return {
        "build": request(job.build_platform.subdir, recipe.requirements("build"), "build"),
        "host": request(target, recipe.requirements("host"), "host"),
        "test": request(
            target, [*run_requirements(job), *recipe.requirements("test"), *python], "run", "test"
        ),
    }


def engine_environments(job: Job) -> list[str]:
    """The environments that the engine creates during the build. Only these are locked."""
    return ["build", "host", *(["test"] if job.tested_by_engine else [])]


def _runs_on_stacks_python(job: Job) -> bool:
    """conda-build ties a bare `python` at run time to the one that the package was built with."""
    return (
        "python" in job.recipe.requirements("run") and bool(job.recipe.stack.python) and not job.recipe.noarch
    )
