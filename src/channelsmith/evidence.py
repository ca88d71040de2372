"""How far each package file was proven. Kept inside the channel folder, by the file's sha256."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, get_args

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from channelsmith.errors import InputError
from channelsmith.files import read_versioned_json, write_json

FORMAT = 1

Level = Literal["rendered", "built", "audited", "ran-emulated", "ran-cpu", "ran-gpu"]
LEVELS: tuple[Level, ...] = get_args(Level)


def meets(level: Level, required: Level) -> bool:
    return LEVELS.index(level) >= LEVELS.index(required)


class Proof(BaseModel):
    """One attempt to prove a level.

    `details` of an audit: `findings`, `gpu_architectures`. Of a smoke run: `checks`, a list of
    `{name, passed, max_error}`.
    """

    level: Level
    passed: bool = True
    at: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    where: dict[str, str] = {}
    runtime: Literal["installed", "site"] | None = None
    details: dict[str, Any] = {}


class Evidence(BaseModel):
    format: int = FORMAT
    sha256: str
    file: str
    proofs: list[Proof] = []

    @property
    def level(self) -> Level:
        """The highest level whose latest attempt passed."""
        latest = {proof.level: proof.passed for proof in self.proofs}
        passed: list[Level] = [level for level in LEVELS if latest.get(level)]
        return passed[-1] if passed else "built"

    @property
    def failed_levels(self) -> list[Level]:
        """The levels whose latest attempt failed."""
        latest = {proof.level: proof.passed for proof in self.proofs}
        return [level for level in LEVELS if latest.get(level) is False]

    def merged(self, other: "Evidence") -> "Evidence":
        proofs = [*self.proofs, *(proof for proof in other.proofs if proof not in self.proofs)]
        # Results are carried in from other machines in any order.
        return self.model_copy(update={"proofs": sorted(proofs, key=lambda proof: proof.at)})


class EvidenceStore:
    def __init__(self, channel: Path) -> None:
        self._folder = channel / ".channelsmith" / "evidence"

    def get(self, sha256: str) -> Evidence | None:
        path = self._folder / f"{sha256}.json"
        if not path.exists():
            return None
        try:
            return Evidence.model_validate(read_versioned_json(path, FORMAT))
        except ValidationError as error:
            raise InputError(f"{path} is damaged: {error.errors()[0]['msg']}") from error

    def level(self, sha256: str) -> Level:
        """The level of a file that exists: at the least, somebody built it."""
        evidence = self.get(sha256)
        return evidence.level if evidence else "built"

    def add(self, sha256: str, file: str, proof: Proof) -> None:
        self.merge(Evidence(sha256=sha256, file=file, proofs=[proof]))

    def merge(self, evidence: Evidence) -> None:
        """Keep those of its proofs that are new here."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / ".lock"):
            known = self.get(evidence.sha256) or Evidence(sha256=evidence.sha256, file=evidence.file)
            if (merged := known.merged(evidence)) != known:
                write_json(self._folder / f"{evidence.sha256}.json", merged.model_dump())
