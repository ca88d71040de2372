"""The environments that a job needs, as requests to the solver."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from channelsmith.channel.aliases import ALIAS_KEY
from channelsmith.conda.platforms import host_platform
from channelsmith.package.build_string import ANY_STACK, STACK_KEY, VARIANT_KEY, BuildString
from channelsmith.plan.jobs import Job, run_requirements
from channelsmith.plan.requirements import required_name, solvable
from channelsmith.project import Project
from channelsmith.project.stack import Stack

OLDEST_GLIBC = "2.17"


def virtual_packages(job: Job) -> dict[str, str]:
    """The glibc and CUDA of the machines that the stack is for, whichever machine builds it."""
    if job.stack_tag == ANY_STACK:
        return {"__glibc": OLDEST_GLIBC}
    return stacks_virtual_packages(job.recipe.stack)


def stacks_virtual_packages(stack: Stack) -> dict[str, str]:
    return {"__glibc": stack.glibc or OLDEST_GLIBC} | (
        {"__cuda": stack.cuda_version} if stack.cuda_version else {}
    )


def channel_keys(job: Job) -> dict[str, Any]:
    """What the package's index record must say, since its build string may not."""
    string = str(job.recipe.section("build").get("string") or job.stack_tag)
    stack = {} if string == job.stack_tag else {STACK_KEY: job.stack_tag}
    alias = {ALIAS_KEY: True} if job.recipe.options.alias else {}
    return stack | alias | ({VARIANT_KEY: job.variant} if job.variant else {})


def expected_index(job: Job) -> dict[str, Any]:
    """The index record that one of our packages will have, as far as a solver cares."""
    default = BuildString(job.stack_tag, number=0, variant=job.variant)
    return {
        "name": job.recipe.name,
        "version": job.recipe.version,
        "build": job.recipe.section("build").get("string") or str(default),
        "build_number": 0,
        "subdir": job.subdir,
        "depends": list(map(solvable, run_requirements(job))),
        "constrains": list(map(solvable, job.recipe.requirements("run_constrained"))),
    } | channel_keys(job)


@dataclass(frozen=True)
class Request:
    """One environment of a job. `ours` are the project's own packages that it can draw on."""

    platform: str
    specs: list[str]
    ours: list[dict[str, Any]]
    channels: list[str]
    virtual: dict[str, str]
    # The stage that it is for, and which of its environments it is: "build", "host" or "test".
    stage: Job
    kind: str
    # Whether the engine creates it during the build. Only those are locked.
    is_used: bool

    def asking(self, specs: Sequence[str]) -> "Request":
        """The same environment, with other specs."""
        return replace(self, specs=list(specs))


def requests_of(project: Project, job: Job) -> dict[str, Request]:
    """The environments of the job's engine run, by their name in its lock.

    Each stage has a `build` and a `host`. Each package has a `test`, in which it is as a user installs it.
    """
    requests: dict[str, Request] = {}
    for stage in job.stages:
        requests |= {stage.name_in_lock(name): each for name, each in _requests(project, stage).items()}
    return requests


def _requests(project: Project, job: Job) -> dict[str, Request]:
    recipe = job.recipe
    target = host_platform().subdir if job.is_noarch else job.platform.subdir
    channels, virtual = project.dependency_channels(job.stack_tag), virtual_packages(job)

    def request(kind: str, platform: str, specs: list[str], *kinds: str) -> Request:
        ours = [expected_index(other) for other in job.installed_with(*kinds)]
        is_used = kind != "test" or job.tested_by_engine
        return Request(platform, list(map(solvable, specs)), ours, channels, virtual, job, kind, is_used)

    requests = {
        "build": request("build", job.build_platform.subdir, recipe.requirements("build"), "build"),
        "host": request("host", target, recipe.requirements("host"), "host"),
    }
    python = [f"python {recipe.stack.python}.*"] if _runs_on_stacks_python(job) else []
    for index, specs in enumerate(recipe.test_environments if recipe.makes_package else ()):
        others = [spec for spec in specs if required_name(spec) != recipe.name]
        name = f"test {index + 1}" if index else "test"
        requests[name] = request("test", target, [*run_requirements(job), *others, *python], "run", "test")
    return requests


def with_offers(request: Request) -> Request:
    """The request with the stack's aliases on offer, so that no other channel's PyTorch can meet it."""
    names = {index["name"] for index in request.ours}
    offers = [expected_index(job) for job in request.stage.offered() if job.recipe.name not in names]
    is_usable = all(index["subdir"] in (request.platform, "noarch") for index in offers)
    return replace(request, ours=[*request.ours, *offers]) if is_usable else request


def _runs_on_stacks_python(job: Job) -> bool:
    """conda-build ties a bare `python` at run time to the one that the package was built with."""
    return (
        "python" in job.recipe.requirements("run") and bool(job.recipe.stack.python) and not job.recipe.noarch
    )
