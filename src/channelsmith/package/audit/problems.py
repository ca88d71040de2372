"""Collects the problems that the audit's checks see into findings."""

from collections.abc import Iterable
from typing import NamedTuple

from channelsmith.util.findings import Finding
from channelsmith.util.findings.catalogue import rules

EXAMPLES_SHOWN = 5


class Problem(NamedTuple):
    """One place where a kind of finding applies."""

    id: str
    detail: str


def first_few(details: Iterable[str]) -> str:
    """The first few details as one printable line, with a count of the rest."""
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
    findings = [
        rules("audit")[name].finding({"places": first_few(places)}) for name, places in details.items()
    ]
    return sorted(findings, key=lambda finding: (finding.severity, finding.id))
