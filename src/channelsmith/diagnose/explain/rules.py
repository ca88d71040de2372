"""The patterns by which `explain` recognises each failure, and the grammar of logs that they share."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import model_validator

from channelsmith.diagnose.check.tables import Dotted, Row
from channelsmith.util.findings.catalogue import Rule, rules
from channelsmith.util.yamlio import Document


class Grammar(Row):
    failure_words: tuple[str, ...]
    prefix: re.Pattern[str]
    noise: tuple[re.Pattern[str], ...]
    warning: re.Pattern[str]
    warning_heading: re.Pattern[str]
    error: re.Pattern[str]
    compile_error: re.Pattern[str]
    summary: re.Pattern[str]
    forms: dict[str, tuple[re.Pattern[str], ...]]
    facts: dict[str, tuple[re.Pattern[str], ...]]


class Sign(Row):
    """One way in which a failure shows, written `FORM: regex`.

    The form `line` searches the line. Any other form is one of the grammar's, which finds a name in
    every tool's wording; the regex must then match all of that name.
    """

    form: str
    pattern: re.Pattern[str]
    near: re.Pattern[str] | None = None
    needs: str | None = None
    from_cuda: Dotted | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_the_form(cls, fields: dict[str, Any]) -> dict[str, Any]:
        (form,) = fields.keys() & {"line", *grammar().forms}
        return {key: value for key, value in fields.items() if key != form} | {
            "form": form,
            "pattern": fields[form],
        }


class LogRule(Row):
    """A rule of the catalogue, with its `detect` keys."""

    rule: Rule
    signs: tuple[Sign, ...]
    # Searched in the lines around a sign; their named groups become values for the wording.
    details: tuple[re.Pattern[str], ...] = ()
    # value -> {regex on the name: text}
    lookup: dict[str, dict[re.Pattern[str], str]] = {}  # noqa: RUF012 - pydantic copies it
    # Often a mere consequence, so it is reported only when nothing else is.
    fallback: bool = False
    # Counts even when printed as a warning, unless a compiler failed: it breaks running, not building.
    in_warnings: bool = False


@cache
def grammar() -> Grammar:
    return Document.read(Path(__file__).parent / "data" / "grammar.yaml").validated(Grammar)


@cache
def log_rules() -> list[LogRule]:
    """The rules of `explain`, in the order in which they are tried on a line."""
    return [LogRule(rule=rule, **rule.detect) for rule in rules("explain").values()]
