"""The wording of findings, which is data: check, explain and doctor fill it in."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TypeVar

from channelsmith.diagnose.check.tables import Row
from channelsmith.util.findings import Finding, Severity
from channelsmith.util.redact import redact
from channelsmith.util.yamlio import Document


class Rule(Row):
    """`cause` and `fix` are str.format templates. `severity` is the worst that the rule gives."""

    id: str
    severity: Severity = "error"
    summary: str
    cause: str
    fix: str
    source: str

    def finding(self, values: Mapping[str, object], *, certain: bool = True) -> Finding:
        return Finding(
            self.id,
            self.severity if certain else "warning",
            redact(self.cause.format_map(values)),
            redact(self.fix.format_map(values)),
        )


AnyRule = TypeVar("AnyRule", bound=Rule)


def read_rules(path: Path, model: type[AnyRule]) -> dict[str, AnyRule]:
    return {name: model(id=name, **fields) for name, fields in Document.read(path).data.items()}


@cache
def conflict_rules() -> dict[str, Rule]:
    return read_rules(Path(__file__).parent / "data" / "conflicts.yaml", Rule)
