"""Check every stack of a project: the library call behind `channelsmith check` with no versions."""

from dataclasses import dataclass, replace
from pathlib import Path

from channelsmith.diagnose.check.inputs import check_build_inputs
from channelsmith.project.combinations import project_combinations
from channelsmith.util.findings import Finding


@dataclass(frozen=True)
class ProjectCheck:
    # Each stack and platform that was checked, such as "cpu linux-64".
    checked: list[str]
    # The cause of each begins with its stack and platform.
    findings: list[Finding]


def check_project(folder: Path, source: Path | None = None, *, torch_compat: bool = False) -> ProjectCheck:
    """Find the conflicts in each stack's pins, on each of its platforms, and between them and `source`."""
    combinations = project_combinations(folder)
    findings = [
        replace(finding, cause=f"{name}: {finding.cause}")
        for name, combination in combinations.items()
        for finding in check_build_inputs(combination, source, torch_compat=torch_compat)
    ]
    return ProjectCheck(list(combinations), findings)
