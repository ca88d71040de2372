"""Turning a failed step's log into the lines that matter."""

from pathlib import Path

from channelsmith.errors import ChannelsmithError
from channelsmith.explain import explain_log
from channelsmith.process import last_lines


def failure(what: str, log_file: Path) -> ChannelsmithError:
    explanation = explain_log(log_file)
    lines = [f"[{finding.id}] {finding.cause}\n  fix: {finding.fix}" for finding in explanation.findings]
    shown = "\n".join(lines) or explanation.first_error or last_lines(log_file)
    return ChannelsmithError(f"{what} failed:\n{shown}", f"The whole log is {log_file}")
