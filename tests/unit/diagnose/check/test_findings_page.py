"""docs/findings.md is made from the rules. Run this file as a script to write it anew."""

from collections import Counter
from pathlib import Path

from channelsmith.diagnose.check.rules import conflict_rules
from channelsmith.diagnose.check.source import source_rules
from channelsmith.diagnose.check.tables import tables
from channelsmith.diagnose.doctor.rules import doctor_rules
from channelsmith.diagnose.explain.rules import log_rules

PAGE = Path(__file__).parents[4] / "docs" / "findings.md"

INTRODUCTION = """\
# Findings

Every finding id of `check`, `explain` and `doctor`; [diagnose.md](diagnose.md) is their manual.
The ids of `audit` are in [audit.md](audit.md), and those of `lint` in [recipes.md](recipes.md).

This page is generated from the rules:
`.venv/bin/python tests/unit/diagnose/check/test_findings_page.py` writes it.
The severity is the worst that a rule gives; it drops to a warning where the failure is not certain.
"""


def sections():
    return {
        "check: versions": conflict_rules().values(),
        "check: source": source_rules().values(),
        **{f"explain: {topic[0].lower()}{topic[1:]}": rules for topic, rules in log_rules().items()},
        "doctor": doctor_rules().values(),
    }


def page():
    lines = [INTRODUCTION]
    for title, rules in sections().items():
        lines += [f"## {title}\n", "| Id | Severity | Meaning | Source |", "|---|---|---|---|"]
        for rule in rules:
            repaired = " torch-compat repairs it." if getattr(rule, "torch_compat", False) else ""
            cells = f"{rule.summary}{repaired} | {rule.source}".replace("__", "\\_\\_").replace("*", "\\*")
            lines.append(f"| `{rule.id}` | {rule.severity} | {cells} |")
        lines.append("")
    lines += ["## Sources of the tables\n", "| Table | Source |", "|---|---|"]
    lines += (f"| {name} | {source} |" for name, source in tables().sources.items())
    return "\n".join(lines) + "\n"


def test_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), f"Run: .venv/bin/python {__file__}"


def test_no_id_has_two_meanings():
    counts = Counter(rule.id for rules in sections().values() for rule in rules)
    assert [name for name, count in counts.items() if count > 1] == []


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
