"""The kinds of finding, read from findings.yaml."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from channelsmith.util.findings import Finding, Severity
from channelsmith.util.yamlio import Document

EXAMPLES_SHOWN = 5


class Kind(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    severity: Severity
    what: str
    why: str
    fix: str


class Problem(NamedTuple):
    """One place where a kind of finding applies."""

    id: str
    detail: str


@cache
def catalogue() -> dict[str, Kind]:
    table = Document.read(Path(__file__).with_name("findings.yaml")).data
    return {name: Kind(**fields) for name, fields in table.items()}


def first_few(details: Iterable[str]) -> str:
    """One line for a message, however many details there are and whatever characters their names hold."""
    unique = list(dict.fromkeys(details))
    text = "; ".join(unique[:EXAMPLES_SHOWN])
    if len(unique) > EXAMPLES_SHOWN:
        text += f"; and {len(unique) - EXAMPLES_SHOWN} more"
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def findings_for(problems: Iterable[Problem]) -> list[Finding]:
    """One finding for each kind of problem, errors first."""
    details: dict[str, list[str]] = {}
    for problem in problems:
        details.setdefault(problem.id, []).append(problem.detail)
    findings = []
    for name, places in details.items():
        kind = catalogue()[name]
        findings.append(Finding(name, kind.severity, f"{kind.what}: {first_few(places)}", kind.fix))
    return sorted(findings, key=lambda finding: (finding.severity, finding.id))


def markdown_table() -> str:
    """The table of docs/audit.md."""
    rows = [
        f"| `{name}` | {kind.severity} | {kind.what}. | {kind.why} | {kind.fix} |"
        for name, kind in catalogue().items()
    ]
    return "\n".join(["| Id | Severity | What | Why it matters | Fix |", "|---|---|---|---|---|", *rows, ""])
