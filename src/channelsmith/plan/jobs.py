"""The jobs that channel.yaml lists: which recipe is built for which stack and platform."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from channelsmith.conda.platforms import Platform, platform_named
from channelsmith.plan.aliases import ALIAS_RECIPES
from channelsmith.plan.failures import Failure
from channelsmith.plan.graph import Graph
from channelsmith.plan.job import Job as Job
from channelsmith.plan.job import job_identity as job_identity
from channelsmith.plan.job import run_requirements as run_requirements
from channelsmith.plan.job import with_aliases as with_aliases
from channelsmith.plan.job import with_prerequisites as with_prerequisites
from channelsmith.project import CONFIG_FILE, Project
from channelsmith.util.errors import InputError, suggest

# A stack with no recipes yet builds this, which shows that its pins fit together.
DEVEL_RECIPE = "channel-devel"


def select_jobs(
    project: Project,
    recipes: Sequence[str] = (),
    stacks: Sequence[str] = (),
    platform: str | None = None,
    *,
    broken: list[Failure] | None = None,
) -> list[Job]:
    """The jobs that channel.yaml lists, narrowed by the filters. A named recipe may be a prerequisite.

    With `broken`, a job with a faulty recipe is added to that list, and raises no error.
    """
    if not project.config.stacks:
        raise InputError(
            "the project has no stack yet", "Add one with 'channelsmith stack add NAME --pytorch VERSION'."
        )
    for asked, known, what in (
        (recipes, project.recipe_names(), "recipe"),
        (stacks, project.config.stacks, "stack"),
    ):
        for name in asked:
            if name not in known:
                raise InputError(f"unknown {what} '{name}'", suggest(name, known))
    only = platform_named(platform).subdir if platform else None
    failures = None if broken is None else list[Failure]()
    jobs = _listed_jobs(project, stacks, only, failures)
    failures = [each for each in failures or () if each.recipe in recipes or not recipes]
    if recipes:
        jobs = [
            job
            for job in with_prerequisites(jobs)
            if job.name in recipes and only in (None, job.platform.subdir)
        ]
    found = {job.name for job in jobs} | {each.recipe for each in failures}
    unmatched = [name for name in recipes if name not in found]
    if unmatched or not found:
        words = [f"the recipe {name}" for name in unmatched] + [f"the stack {name}" for name in stacks]
        raise InputError(
            f"there is no job for {' and '.join([*words, *filter(None, [only])]) or 'any stack'}",
            f"Each stack's recipes and platforms stand in {CONFIG_FILE}; 'channelsmith plan' lists the jobs.",
        )
    if broken is not None:
        broken += failures
    return jobs


def all_jobs(project: Project) -> list[Job]:
    """Every job of every stack, with those that they need. Jobs with a faulty recipe are left out."""
    return with_prerequisites(_listed_jobs(project, (), None, []))


def _listed_jobs(
    project: Project, stacks: Sequence[str], subdir: str | None, broken: list[Failure] | None
) -> list[Job]:
    graph = Graph(project, tolerant=broken is not None)
    listed = [
        (name, stack, target)
        for stack, config in project.config.stacks.items()
        if stack in stacks or not stacks
        for name in config.recipes or [DEVEL_RECIPE]
        for target in map(platform_named, dict.fromkeys([*config.platforms, *config.also_for.get(name, ())]))
        if subdir in (None, target.subdir)
    ]

    @contextmanager
    def planning(name: str, stack: str, target: Platform) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if broken is None:
                raise
            broken.append(Failure(name, "", stack, target.subdir, "plan", error))

    jobs: list[Job] = []
    for name, stack, target in listed:
        with planning(name, stack, target):
            jobs += graph.jobs(name, stack, target)
    for stack, target in dict.fromkeys(
        (job.stack, job.platform) for job in jobs if job.stack_tag == job.stack
    ):
        with planning(ALIAS_RECIPES["pytorch"][0], stack, target):
            graph.link_aliases(stack, target)
    return with_aliases(jobs)
