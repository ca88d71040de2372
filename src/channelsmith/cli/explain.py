"""The `explain` command."""

import sys
from pathlib import Path

import click

from channelsmith.cli.output import json_option, report_findings
from channelsmith.diagnose.explain import explain_log, explain_stream


@click.command()
@click.argument("log")
@json_option
def explain(log: str, as_json: bool) -> None:
    """Say why a build, an import or a run failed. LOG is a file, or - for standard input."""
    result = explain_stream(sys.stdin.buffer, "standard input") if log == "-" else explain_log(Path(log))
    unexplained = f"No rule fits this log. Its first error:\n{result.first_error}"
    report_findings(
        result.findings,
        as_json,
        if_none=unexplained if result.first_error else "No rule fits, and the log shows no error.",
        extra={"first_error": result.first_error},
    )
