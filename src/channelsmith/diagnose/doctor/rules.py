"""The wording of doctor's findings."""

from functools import cache
from pathlib import Path

from channelsmith.diagnose.check.rules import Rule, read_rules
from channelsmith.util.findings import Finding


@cache
def doctor_rules() -> dict[str, Rule]:
    return read_rules(Path(__file__).parent / "data" / "findings.yaml", Rule)


def found(rule: str, **values: object) -> Finding:
    return doctor_rules()[rule].finding(values)
