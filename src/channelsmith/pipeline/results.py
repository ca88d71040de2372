"""What `build_project` returns. It holds plain values, so that the no-op cache can answer with it."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from channelsmith.util.json_object import JsonObject, about

if TYPE_CHECKING:
    from channelsmith.plan.jobs import Job


class JobIdentity(JsonObject):
    """A job: one recipe, built for one stack and one platform."""

    recipe: str = about("The recipe's name.")
    version: str = about("The package's version.")
    stack: str = about("The stack's name.")
    platform: str = about("The conda platform, such as linux-64.")

    @classmethod
    def of(cls, job: "Job", **others: Any) -> Self:
        """`others` gives the fields that a subclass adds."""
        where = {"stack": job.stack, "platform": job.platform.subdir}
        return cls(recipe=job.name, version=job.recipe.version, **where, **others)


class FinishedJob(JobIdentity):
    """A job whose package is up to date."""

    built: bool = about("True if this command built it, and false if it was up to date already.")
    package: Path = about("The package file.")


class SkippedJob(JobIdentity):
    """A job that was left out because no package registry serves its source."""

    built: bool = about("Always false.")
    package: None = about("Always null.")
    command: str = about("The command that builds it.")


class BuildResult(JsonObject):
    """What a build did with each job."""

    jobs: list[FinishedJob] = about("The selected jobs and those that they need, in build order.")
    not_built: list[SkippedJob] = about("The jobs whose source no package registry serves.")

    def to_cache(self) -> dict[str, Any]:
        jobs = [job.to_dict() | {"package": str(job.package)} for job in self.jobs]
        return self.to_dict() | {"jobs": jobs}

    @staticmethod
    def from_cache(stored: Mapping[str, Any]) -> "BuildResult":
        return BuildResult(
            jobs=[FinishedJob(**job | {"package": Path(job["package"])}) for job in stored["jobs"]],
            not_built=[SkippedJob(**job) for job in stored["not_built"]],
        )
