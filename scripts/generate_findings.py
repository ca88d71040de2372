"""Writes docs/reference/findings.md from the catalogue of findings.

Run it after changing a rule: .venv/bin/python scripts/generate_findings.py
"""

import argparse
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from channelsmith.diagnose.check.tables import tables
from channelsmith.util.findings.catalogue import SECTIONS, Rule, all_rules, fill

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reference" / "findings.md"

INTRODUCTION = """\
# Findings

[check](#check), [explain](#explain), [doctor](#doctor), [audit](#audit), [lint](#lint) and [verify](#verify)
report problems as findings. This page lists them all. A finding has an `id`, a `severity`, a `cause` and a
`fix`, and `--json` prints those four keys.

- An id stays the same from release to release, so scripts can rely on it. Each id belongs to one rule, except
  that `explain` and `audit` each have a `library-missing`.
- An error makes the command exit with 1, and a warning does not. The tables give the worst severity of each
  rule: `check` lowers an error to a warning where the failure is not certain.
- A word such as `<name>` stands for a value that the real message fills in.
- "Source" says where a rule's facts come from. For `explain`, it is the program that prints the line.

The page is generated from the rules in `src/channelsmith/util/findings/data/`. After changing one, run
`.venv/bin/python scripts/generate_findings.py`.
"""

COMMANDS = {
    "check": "`check` finds versions and source code that cannot work together, before a build starts.",
    "explain": "`explain` finds the cause of a failure in the log of a build, an install or a run.",
    "doctor": "`doctor` examines an environment and its machine. It also reports the conflicts of `check`.",
    "audit": "`audit` compares what a package contains with what its metadata claims.",
    "lint": "`lint` checks a project's recipes.",
    "verify": "`verify` compares a channel's files and indexes with its catalog.",
}


class _Placeholders(dict[str, str]):
    """Values for a template that show each name, and that leave its optional parts out."""

    def __missing__(self, name: str) -> str:
        return f"`<{name}>`"


def _escaped(text: str) -> str:
    """Text for a table cell. Markdown's special characters are escaped outside code spans."""
    parts = re.split(r"(`[^`]*`)", text)
    parts[::2] = [re.sub(r"[*<]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts).replace("|", r"\|")


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


def _table(header: list[str], rows: list[list[str]]) -> Iterator[str]:
    yield from (_row(header), "|---" * len(header) + "|", *map(_row, rows), "")


def _rule_table(rules: list[Rule]) -> Iterator[str]:
    header = ["Id", "Severity", "What", "Why", "Fix", "Source"]
    width = len(header) if any(rule.source for rule in rules) else -1
    return _table(header[:width], [_cells(rule)[:width] for rule in rules])


def _cells(rule: Rule) -> list[str]:
    why, fix = (fill(template, _Placeholders()) for template in (rule.why, rule.fix))
    if rule.detect.get("torch_compat"):
        fix += " `check --torch-compat` does not report it."
    return [f"`{rule.id}`", rule.severity, f"{rule.what}.", why, fix, rule.source or ""]


def page() -> str:
    lines = [INTRODUCTION]
    for command, rules in groupby(all_rules(), key=lambda rule: rule.command):
        lines += [f"## {command}\n", f"{COMMANDS[command]}\n"]
        for section, members in groupby(rules, key=lambda rule: rule.section):
            if section != command:
                lines.append(f"### {SECTIONS[section]}\n")
            lines += _rule_table(list(members))
        if command == "check":
            lines.append("### Sources of the compatibility tables\n")
            lines += _table(["Table", "Source"], [list(item) for item in tables().sources.items()])
    return "\n".join(lines)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    PAGE.parent.mkdir(parents=True, exist_ok=True)
    PAGE.write_text(page(), encoding="utf-8")
