"""Printing results, for people and as JSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import click

from channelsmith.util.findings import Finding, errors_in
from channelsmith.util.redact import redact

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def say(text: str = "") -> None:
    click.echo(redact(text))


def print_json(data: Mapping[str, Any]) -> None:
    click.echo(redact(json.dumps(data, indent=2, default=str)))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def report_findings(
    findings: Sequence[Finding], as_json: bool, *, if_none: str, extra: Mapping[str, Any] | None = None
) -> None:
    """Print the findings, and exit with 1 if one is an error."""
    if as_json:
        print_json({"findings": [asdict(finding) for finding in findings], **(extra or {})})
    else:
        for finding in findings:
            say(f"{finding.severity} [{finding.id}]: {finding.cause}\n  fix: {finding.fix}")
        if not findings:
            say(if_none)
    if errors_in(findings):
        raise click.exceptions.Exit(1)
