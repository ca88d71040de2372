"""Flags packages whose licences affect redistribution, and writes the licence report."""

import re
import textwrap
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from pydantic import BaseModel, ConfigDict

from channelsmith.airgap.environments import public_channel
from channelsmith.conda.record import Record
from channelsmith.util.yamlio import Document

Kind = Literal["limits", "unclear", "source"]
MAX_LICENCE_LENGTH = 500


class Rule(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    id: str
    kind: Kind
    terms: str
    licence: str | None = None
    packages: str | None = None


class _Table(BaseModel):
    kinds: dict[Kind, str]
    rules: list[Rule]
    permissive: str


@cache
def _table() -> _Table:
    return Document.read(Path(__file__).with_suffix(".yaml")).validated(_Table)


def licence_of(record: Record) -> str:
    return " ".join(str(record.index.get("license") or "").split())[:MAX_LICENCE_LENGTH]


def flags_of(record: Record) -> list[Rule]:
    """The rules that a package falls under, in the table's order."""
    declared = _flags(licence_of(record))
    return [
        rule
        for rule in _table().rules
        if rule in declared or (rule.packages and re.fullmatch(rule.packages, record.name))
    ]


def _is_spdx(text: str) -> bool:
    try:
        canonicalize_license_expression(text)
    except InvalidLicenseExpression:
        return False
    return True


def _split(expression: str, operator: str) -> list[str]:
    """Splits an SPDX expression at each `operator` outside brackets."""
    parts, depth = [""], 0
    for word in re.findall(r"[()]|[^\s()]+", expression):
        depth += (word == "(") - (word == ")")
        if not depth and word.upper() == operator:
            parts.append("")
        else:
            parts[-1] = f"{parts[-1]} {word}".strip()
    return parts


def _flags(text: str) -> set[Rule]:
    table = _table()

    def fitting(term: str) -> list[Rule]:
        return [rule for rule in table.rules if rule.licence and re.search(rule.licence, term, re.I)]

    if not _is_spdx(text):
        # Free text has no reliable "or", so every term in it counts.
        terms = re.split(r"\s+(?:and|or)\s+|;", text, flags=re.I)
        known = [term for term in terms if not re.fullmatch(table.permissive, term, re.I) or fitting(term)]
        return {(fitting(term) or fitting(""))[0] for term in known if fitting(term) or not _is_spdx(term)}
    if len(choices := _split(text, "OR")) > 1:
        return min(map(_flags, choices), key=lambda rules: [_count(rules, kind) for kind in table.kinds])
    if len(terms := _split(text, "AND")) > 1:
        return set().union(*map(_flags, terms))
    return _flags(text[1:-1].strip()) if text.startswith("(") else set(fitting(text)[:1])


def _count(rules: set[Rule], kind: Kind) -> int:
    return sum(rule.kind == kind for rule in rules)


def limited_packages(records: Sequence[Record]) -> list[str]:
    """The names of the packages whose terms limit redistribution."""
    return sorted({record.name for record in records if _count(set(flags_of(record)), "limits")})


def licence_report(records: Sequence[Record], name: str) -> str:
    """Plain text: the flagged packages under each rule, then every package."""
    packages = sorted({(r.subdir, r.file): r for r in records}.values(), key=lambda r: (r.name, r.file))
    flagged = [(record, flags_of(record)) for record in packages]

    def row(record: Record) -> str:
        origin = f"{record.index['version']}, {public_channel(record.channel)}/{record.subdir}"
        return f"{record.name} ({origin}): {licence_of(record) or 'none declared'}"

    lines = [
        f"Licences in {name}",
        "",
        "This reports what each package declares. It is not legal advice. Nearly every licence asks that its",
        "notices stay with the copy; they are in info/licenses/ inside each package.",
    ]
    for kind, title in _table().kinds.items():
        section = []
        for rule in (rule for rule in _table().rules if rule.kind == kind):
            if rows := [f"  {row(record)}" for record, rules in flagged if rule in rules]:
                section += ["", *textwrap.wrap(f"[{rule.id}] {rule.terms}", 100), *rows]
        lines += ["", f"== {title} ==", *(section or ["", "None."])]
    lines += ["", f"== All {len(packages)} packages ==", "", *map(row, packages)]
    return "\n".join(lines) + "\n"
