"""The one shape in which check, explain, doctor, audit and lint report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.progress import log

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Finding:
    id: str
    severity: Severity
    cause: str
    fix: str


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def stop_on_errors(findings: Sequence[Finding], what: str) -> None:
    """For findings that gate a step: warnings are shown, and errors end it."""
    for finding in findings:
        if finding.severity == "warning":
            log.warning("[%s] %s", finding.id, finding.cause)
    if errors := errors_in(findings):
        raise ChannelsmithError("\n".join([f"{what}:", *map(described, errors)]))


def described(finding: Finding) -> str:
    return f"[{finding.id}] {finding.cause}\n  fix: {finding.fix}"
