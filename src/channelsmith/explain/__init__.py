"""The first real cause in a log."""

import re
from dataclasses import dataclass
from pathlib import Path

from channelsmith.findings import Finding
from channelsmith.redact import redact


@dataclass(frozen=True)
class Explanation:
    findings: list[Finding]
    first_error: str | None


def explain_log(path: Path) -> Explanation:
    with path.open(errors="replace") as lines:
        first = next((line.strip() for line in lines if re.search(r"[Ee]rror:", line)), None)
    return Explanation([], first and redact(first))
