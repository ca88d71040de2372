"""Taking a smoke result in as evidence."""

from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from channelsmith.channel.index import published_records
from channelsmith.package.evidence import Level, Proof
from channelsmith.plan.ledger import Ledger
from channelsmith.project import Project
from channelsmith.smoke.payload.session import RESULT_FORMAT
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.files import read_versioned_json


class _Check(BaseModel):
    name: str
    passed: bool
    max_error: float | None
    tolerance: float = 0.0
    error: str = ""

    @property
    def holds(self) -> bool:
        return self.passed and self.max_error is not None and self.max_error <= self.tolerance


class _Outcome(BaseModel):
    file: str
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    smoke_digest: str
    checks: list[_Check] = []
    refused: list[str] = []
    where: dict[str, str] = {}
    output: str = ""


class Result(BaseModel):
    at: AwareDatetime
    device: Literal["cpu", "gpu"]
    runtime: Literal["installed", "site"]
    emulated: bool
    packages: list[_Outcome] = Field(min_length=1)

    @property
    def level(self) -> Level:
        return level_of(self.device, self.emulated)


def level_of(device: str, emulated: bool) -> Level:
    return "ran-emulated" if emulated else "ran-gpu" if device == "gpu" else "ran-cpu"


def read_result(path: Path) -> dict[str, Any]:
    try:
        result = Result.model_validate(read_versioned_json(path, RESULT_FORMAT))
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise InputError(f"{path} is not a smoke result: {place}: {problem['msg']}") from error
    for outcome in result.packages:
        for check in outcome.checks:
            if check.passed and not check.holds:
                raise InputError(f"{path}: '{check.name}' is marked as passed, but its error says otherwise")
        if result.device == "gpu" and not outcome.where.get("gpu") and any(c.passed for c in outcome.checks):
            raise InputError(f"{path} claims a GPU run of {outcome.file}, but names no GPU")
    return result.model_dump()


def record_result(project: Project, data: dict[str, Any]) -> None:
    """A run that was refused, or had no checks, says nothing of the package and leaves no record."""
    result = Result.model_validate(data)
    known = {build.sha256 for build in Ledger(project).builds()}
    known |= {
        record.sha256 for label in (None, "staging") for record in published_records(project.channel, label)
    }
    if strangers := [outcome for outcome in result.packages if outcome.sha256 not in known]:
        raise ChannelsmithError(
            f"the result is for {strangers[0].file} with sha256 {strangers[0].sha256}, "
            "which is no package of this project",
            "Nothing was recorded. If the package was rebuilt since, make a new bundle.",
        )
    for outcome in (outcome for outcome in result.packages if outcome.checks):
        details = {
            "checks": [check.model_dump() for check in outcome.checks],
            "smoke_digest": outcome.smoke_digest,
        }
        proof = Proof(
            level=result.level,
            passed=all(check.holds for check in outcome.checks),
            at=result.at.isoformat(timespec="seconds"),
            where=outcome.where,
            runtime=result.runtime,
            details=details,
        )
        project.evidence.add(outcome.sha256, outcome.file, proof)
