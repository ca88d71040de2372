"""The `check` command."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from channelsmith.cli.output import json_option, report_findings
from channelsmith.diagnose.check import Combination, check_combination, check_source
from channelsmith.util.findings import Finding


@click.command()
@click.option("--cuda", metavar="V", help="The toolkit: 11.8, 11.8.0 or cu118.")
@click.option("--gcc", metavar="V", help="The host compiler: 11 or 11.4.0.")
@click.option("--pytorch", metavar="V", help="2.1, 2.1.0 or 2.1.0+cu121.")
@click.option("--python", metavar="V", help="3.11 or cp311.")
@click.option(
    "--arch", "architectures", metavar="A", multiple=True, help="7.0, sm_70, 7.0+PTX or V100; repeatable."
)
@click.option("--platform", metavar="P", help="linux-64, ppc64le, ...")
@click.option("--std", "cxx_standard", metavar="N", help="The C++ standard: 17 or c++17.")
@click.option("--cxx11-abi", metavar="0|1", help="The extension's _GLIBCXX_USE_CXX11_ABI.")
@click.option("--pytorch-builder", metavar="WHO", help="makers, conda-forge, debian or other.")
@click.option("--source", type=Path, metavar="DIR", help="Also read this unpacked source.")
@click.option("--torch-compat", is_flag=True, help="Pass over what torch-compat repairs in the source.")
@json_option
@click.pass_obj
def check(project: Path, /, source: Path | None, torch_compat: bool, as_json: bool, **values: Any) -> None:
    """Find conflicts among the given versions; with none, in the project."""

    def findings_of(combination: Combination) -> list[Finding]:
        in_source = check_source(source, combination, torch_compat=torch_compat) if source else []
        return check_combination(combination) + in_source

    if any(value not in (None, ()) for value in values.values()):
        combination = Combination.parse(**values)
        report_findings(findings_of(combination), as_json, if_none=f"No conflict: {combination.describe()}.")
        return

    # Reading a project loads the solver, which would slow the answer to plain values.
    from channelsmith.project.combinations import project_combinations

    combinations = project_combinations(project)
    findings = [
        replace(finding, cause=f"{name}: {finding.cause}")
        for name, combination in combinations.items()
        for finding in findings_of(combination)
    ]
    report_findings(findings, as_json, if_none=f"No conflict in {', '.join(combinations) or 'the project'}.")
