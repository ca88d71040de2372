"""The project's record of the packages that it built, under channel/dist/builds."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from channelsmith.plan.jobs import Job
from channelsmith.project import Project
from channelsmith.util.errors import InputError
from channelsmith.util.files import read_versioned_json, write_json

FORMAT = 1


class Build(BaseModel):
    """A job's latest package, with the digest of each thing that went into it."""

    format: int = FORMAT
    subdir: str
    file: str
    sha256: str
    serial: int
    inputs: dict[str, str]


class Ledger:
    """Reads and writes the latest build of each job."""

    def __init__(self, project: Project) -> None:
        self.folder = project.dist / "builds"

    def last(self, job: Job) -> Build | None:
        """The latest build on record, even if its file has since been deleted."""
        path = self._entry(job)
        return _read(path) if path.exists() else None

    def builds(self) -> list[Build]:
        return [_read(path) for path in self.folder.glob("ledger/*/*.json")]

    def latest(self, job: Job) -> Build | None:
        build = self.last(job)
        return build if build and self.package(build).is_file() else None

    def package(self, build: Build) -> Path:
        return self.folder / build.subdir / build.file

    def note(self, job: Job, build: Build) -> None:
        write_json(self._entry(job), build.model_dump())

    def _entry(self, job: Job) -> Path:
        return self.folder / "ledger" / f"{job.slot}.json"


def _read(path: Path) -> Build:
    try:
        return Build.model_validate(read_versioned_json(path, FORMAT))
    except ValidationError as error:
        raise InputError(f"{path} is damaged", "Delete it to build the job again.") from error
