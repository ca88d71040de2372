"""Turns the log of a failed step into an error that says why it failed."""

from pathlib import Path

from channelsmith.diagnose.explain import explain_log
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.findings import described
from channelsmith.util.process import last_lines


def failure(what: str, log_file: Path) -> ChannelsmithError:
    """The error for a failed step: the findings of `explain`, or else the log's first error or last lines."""
    explanation = explain_log(log_file)
    shown = "\n".join(map(described, explanation.findings)) or explanation.first_error or last_lines(log_file)
    return ChannelsmithError(f"{what} failed:\n{shown}", f"The whole log is {log_file}")
