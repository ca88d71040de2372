"""Records which checks each package file has passed. Stored in the channel folder, by the file's sha256."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field, ValidationError

from channelsmith.util.errors import InputError
from channelsmith.util.files import read_text, refuse_later_format, write_text

FORMAT = 1

Level = Literal["rendered", "built", "audited", "ran-emulated", "ran-cpu", "ran-gpu"]
LEVELS: tuple[Level, ...] = get_args(Level)


def meets(level: Level, required: Level) -> bool:
    return LEVELS.index(level) >= LEVELS.index(required)


class Proof(BaseModel):
    """The result of one audit or smoke run.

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
    """All recorded results for one package file."""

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

    def to_bytes(self) -> bytes:
        return json.dumps(self.model_dump(), indent=1, sort_keys=True).encode() + b"\n"

    def merged(self, other: "Evidence") -> "Evidence":
        # Compared as text, since a NaN is unequal even to itself.
        proofs = {
            json.dumps(proof.model_dump(), sort_keys=True): proof for proof in self.proofs + other.proofs
        }
        # Results arrive from other machines in any order.
        return self.model_copy(update={"proofs": sorted(proofs.values(), key=lambda proof: proof.at)})


def parse_evidence(raw: str | bytes, origin: str, sha256: str | None = None) -> Evidence:
    """Parses stored or uploaded evidence. With `sha256`, evidence of any other file is refused."""
    try:
        # Through json, which reads back the NaN that a broken op gives as its largest error.
        document = json.loads(raw)
        refuse_later_format(origin, document["format"], FORMAT)
        evidence = Evidence.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{origin} is damaged: {error.errors()[0]['msg']}") from error
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(f"{origin} is damaged: it is no JSON object with a 'format' number") from error
    if sha256 not in (None, evidence.sha256):
        raise InputError(f"{origin} is the evidence of another file, {evidence.file}")
    return evidence


class EvidenceStore:
    def __init__(self, channel: Path) -> None:
        self._folder = channel / ".channelsmith" / "evidence"

    def get(self, sha256: str) -> Evidence | None:
        path = self._folder / f"{sha256}.json"
        if not path.exists():
            return None
        return parse_evidence(read_text(path), str(path), sha256)

    def level(self, sha256: str) -> Level:
        """The level that a package file has reached. Without any evidence it is `built`."""
        evidence = self.get(sha256)
        return evidence.level if evidence else "built"

    def add(self, sha256: str, file: str, proof: Proof) -> None:
        self.merge(Evidence(sha256=sha256, file=file, proofs=[proof]))

    def merge(self, evidence: Evidence) -> None:
        """Adds the proofs that are not stored yet."""
        # Loaded late: planning only reads, and should start at once.
        from filelock import FileLock

        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / ".lock"):
            known = self.get(evidence.sha256) or Evidence(sha256=evidence.sha256, file=evidence.file)
            if len((merged := known.merged(evidence)).proofs) > len(known.proofs):
                write_text(self._folder / f"{evidence.sha256}.json", merged.to_bytes().decode())
