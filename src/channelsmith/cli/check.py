"""The check command."""

from pathlib import Path
from typing import Any

import click

from channelsmith.cli.command import command, json_option
from channelsmith.cli.findings import FindingsOutput, findings_output, report_findings
from channelsmith.diagnose.check import Combination
from channelsmith.diagnose.check.inputs import check_build_inputs


@command()
@click.option("--cuda", metavar="V", help="The CUDA toolkit's version: 11.8, 11.8.0 or cu118.")
@click.option("--gcc", metavar="V", help="The host compiler's version: 11 or 11.4.0.")
@click.option("--pytorch", metavar="V", help="PyTorch's version: 2.1, 2.1.0 or 2.1.0+cu121.")
@click.option("--python", metavar="V", help="Python's version: 3.11 or cp311.")
@click.option(
    "--arch",
    "architectures",
    metavar="A",
    multiple=True,
    help="A GPU architecture to compile for: 7.0, sm_70, 7.0+PTX or V100. May be repeated.",
)
@click.option("--platform", metavar="P", help="The platform to build for, such as linux-64 or ppc64le.")
@click.option("--std", "cxx_standard", metavar="N", help="The C++ standard: 17 or c++17.")
@click.option("--cxx11-abi", metavar="0|1", help="The extension's value of _GLIBCXX_USE_CXX11_ABI.")
@click.option(
    "--pytorch-builder",
    metavar="WHO",
    help="Who built that PyTorch: makers (for upstream's own wheels), conda-forge, debian or other.",
)
@click.option(
    "--source",
    type=Path,
    metavar="DIR",
    help="Also search this unpacked source for code that will not compile. None of it is run.",
)
@click.option("--torch-compat", is_flag=True, help="Ignore the source's problems that torch-compat fixes.")
@json_option(FindingsOutput)
@click.pass_obj
def check(folder: Path, /, source: Path | None, torch_compat: bool, as_json: bool, **versions: Any) -> None:
    """Find conflicts among CUDA, GCC, PyTorch, Python and GPU architectures, before a build.

    Give any of the versions. With none, it checks every stack of the project on each of its platforms. It
    names the nearest combination that works, and uses no network. It exits with 1 if a finding is an error.
    """
    if any(value not in (None, ()) for value in versions.values()):
        combination = Combination.parse(**versions)
        findings = check_build_inputs(combination, source, torch_compat=torch_compat)
        if_none = f"No conflict: {combination.describe()}."
    else:
        # Imported here, as the project's code would slow the answer about plain versions.
        from channelsmith.project.conflicts import check_project

        result = check_project(folder, source, torch_compat=torch_compat)
        findings, if_none = result.findings, f"No conflict in {', '.join(result.checked) or 'the project'}."
    report_findings(FindingsOutput(findings=findings_output(findings)), as_json, if_none=if_none)
