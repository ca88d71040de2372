"""The `doctor` command."""

from pathlib import Path
from typing import Any

import click

from channelsmith.cli.output import json_option, print_table, report_findings, say
from channelsmith.diagnose.doctor import examine


@click.command()
@click.option(
    "--python", type=Path, metavar="PATH", help="A Python or its environment; by default the active one."
)
@json_option
@click.pass_obj
def doctor(folder: Path, python: Path | None, as_json: bool) -> None:
    """Examine the active environment and this machine."""
    result = examine(folder, python)
    if not as_json:
        print_table(("Part", "Version", "Where"), _rows(result.environment))
        say()
    report_findings(
        result.findings, as_json, if_none="No problem found.", extra={"environment": result.environment}
    )


def _rows(environment: dict[str, Any]) -> list[tuple[str, str, str]]:
    titles = {
        "python": "Python",
        "pytorch": "PyTorch",
        "nvcc": "nvcc",
        "gcc": "gcc",
        "gxx": "g++",
        "driver": "driver",
    }
    rows = []
    for key, title in titles.items():
        part = environment[key] or {"version": "not found"}
        cuda = f" (CUDA {part['cuda']})" if part.get("cuda") else ""
        rows.append((title, (part["version"] or "not known") + cuda, part.get("path") or ""))
    gpus = [("GPU", gpu["architecture"] or "not known", gpu["name"]) for gpu in environment["gpus"]]
    extensions = [
        (item["name"], " ".join(item["architectures"]), item["path"]) for item in environment["extensions"]
    ]
    return rows + (gpus or [("GPU", "not found", "")]) + extensions
