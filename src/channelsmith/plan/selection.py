"""Which of the listed jobs a command takes when the user names no stack or no recipe."""

from collections.abc import Sequence

from channelsmith.plan.jobs import Job, select_jobs, with_prerequisites
from channelsmith.plan.sources import Sources
from channelsmith.project import Project


def _is_default(project: Project, job: Job) -> bool:
    stack = project.config.stacks[job.stack]
    return stack.default or job.platform.subdir in stack.default_for


def jobs_to_build(
    project: Project, recipes: Sequence[str] = (), stacks: Sequence[str] = (), platform: str | None = None
) -> list[Job]:
    """The jobs that a command works on.

    With no stack named, these are the default stacks' jobs. A named recipe that they lack is built on the
    stacks that list it.
    """
    jobs = select_jobs(project, recipes, stacks, platform)
    if stacks:
        return jobs
    by_default = {job for job in jobs if _is_default(project, job)}
    elsewhere = set(recipes) - {job.name for job in by_default}
    return [job for job in jobs if job in by_default or job.name in elsewhere or not by_default]


def split_by_source(jobs: Sequence[Job], sources: Sources) -> tuple[list[Job], list[Job]]:
    """The jobs whose sources a registry or the user supplies, and those that need an upstream host.

    A stack with none of the first kind is there to be built from upstream, so all its jobs are taken.
    """
    served = {
        job for job in jobs if all(sources.is_served(each.recipe) for each in with_prerequisites([job]))
    }
    served_stacks = {job.stack for job in served}
    left = {job for job in jobs if job not in served and job.stack in served_stacks}
    return [job for job in jobs if job not in left], [job for job in jobs if job in left]


def partition_jobs(
    project: Project, sources: Sources, recipes: Sequence[str], stacks: Sequence[str], platform: str | None
) -> tuple[list[Job], list[Job]]:
    """The jobs to build, and those that are left out because no registry serves their source.

    A recipe that is named is always built.
    """
    jobs = jobs_to_build(project, recipes, stacks, platform)
    return (jobs, []) if recipes else split_by_source(jobs, sources)


def build_command(job: Job) -> str:
    return f"channelsmith build {job.name} --stack {job.stack} --platform {job.platform.subdir}"
