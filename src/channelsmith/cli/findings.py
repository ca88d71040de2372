"""Print findings, for check, explain, doctor, audit, lint and verify."""

from collections.abc import Iterable

import click

from channelsmith.cli.output import print_json, say
from channelsmith.util.findings import Finding, Severity
from channelsmith.util.json_object import JsonObject, about


class FindingOutput(JsonObject):
    """One problem that was found."""

    id: str = about("The kind of problem. Ids stay the same from one release to the next.")
    severity: Severity = about("An error makes the command exit with 1. A warning does not.")
    cause: str = about("What is wrong.")
    fix: str = about("What to do about it.")


class FindingsOutput(JsonObject):
    """The problems that were found."""

    findings: list[FindingOutput] = about("Empty if there is no problem.")


def findings_output(findings: Iterable[Finding]) -> list[FindingOutput]:
    return [FindingOutput.from_attributes(finding) for finding in findings]


def report_findings(output: FindingsOutput, as_json: bool, *, if_none: str) -> None:
    """Print the findings, and exit with 1 if one is an error."""
    if as_json:
        print_json(output)
    else:
        for finding in output.findings:
            say(f"{finding.severity} [{finding.id}]: {finding.cause}\n  fix: {finding.fix}")
        if not output.findings:
            say(if_none)
    if any(finding.severity == "error" for finding in output.findings):
        raise click.exceptions.Exit(1)
