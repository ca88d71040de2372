"""The project's record of the packages that it built, under channel/dist/builds."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from channelsmith.plan.failures import Failure, Step
from channelsmith.plan.jobs import Job
from channelsmith.project import Project
from channelsmith.util.errors import InputError
from channelsmith.util.files import read_versioned_json, write_json
from channelsmith.util.redact import redact
from channelsmith.util.yamlio import Model

FORMAT = 1


class Build(BaseModel):
    """A job's latest package, with the digest of each thing that went into it."""

    format: int = FORMAT
    subdir: str
    file: str
    sha256: str
    serial: int
    inputs: dict[str, str]


class FailedStep(BaseModel):
    """Why a job's latest attempt gave no package, or none that could be tested or promoted."""

    format: int = FORMAT
    step: Step
    reason: str
    # Of the inputs that failed. None if the job could not be locked.
    key: str | None


class Ledger:
    """Reads and writes the latest build of each job."""

    def __init__(self, project: Project) -> None:
        self.folder = project.dist / "builds"

    def last(self, job: Job) -> Build | None:
        """The latest build on record, even if its file has since been deleted."""
        path = self._entry(job)
        return _read(path, Build) if path.exists() else None

    def builds(self) -> list[Build]:
        return [_read(path, Build) for path in self.folder.glob("ledger/*/*.json")]

    def latest(self, job: Job) -> Build | None:
        build = self.last(job)
        return build if build and self.package(build).is_file() else None

    def package(self, build: Build) -> Path:
        return self.folder / build.subdir / build.file

    def note(self, job: Job, build: Build) -> None:
        """Record the job's new package, and delete the one that it replaces."""
        old = self.last(job)
        write_json(self._entry(job), build.model_dump())
        self.clear_failure(job)
        if old and old.file != build.file:
            self.package(old).unlink(missing_ok=True)

    def failure(self, job: Job, key: str | None) -> FailedStep | None:
        """The job's latest failure, unless its inputs have changed since."""
        path = self._failure_entry(job)
        failure = _read(path, FailedStep) if path.exists() else None
        return failure if failure and failure.key == key else None

    def note_failure(self, job: Job, failure: Failure, key: str | None) -> None:
        reason = redact(f"{failure.summary.rstrip('.')}. {failure.error.advice}".strip())
        write_json(
            self._failure_entry(job), FailedStep(step=failure.step, reason=reason, key=key).model_dump()
        )

    def clear_failure(self, job: Job) -> None:
        self._failure_entry(job).unlink(missing_ok=True)

    def _failure_entry(self, job: Job) -> Path:
        return self.folder / "failures" / f"{job.slot}.json"

    def _entry(self, job: Job) -> Path:
        return self.folder / "ledger" / f"{job.slot}.json"


def _read(path: Path, model: type[Model]) -> Model:
    try:
        return model.model_validate(read_versioned_json(path, FORMAT))
    except ValidationError as error:
        raise InputError(f"{path} is damaged", "Delete it to build the job again.") from error
