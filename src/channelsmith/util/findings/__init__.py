"""What check, explain, doctor, audit, lint and verify report. catalogue.py lists every kind of finding."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.progress import log

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Finding:
    """One problem that a command found. Make one with `catalogue.make_finding`."""

    id: str
    severity: Severity
    cause: str
    fix: str


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def stop_on_errors(findings: Sequence[Finding], what: str) -> None:
    """Logs the warnings, and raises an error that starts with `what` if any finding is an error."""
    for finding in findings:
        if finding.severity == "warning":
            log.warning("[%s] %s", finding.id, finding.cause)
    if errors := errors_in(findings):
        raise ChannelsmithError("\n".join([f"{what}:", *map(described, errors)]))


def described(finding: Finding) -> str:
    return f"[{finding.id}] {finding.cause}\n  fix: {finding.fix}"
