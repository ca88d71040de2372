"""The doctor command."""

from pathlib import Path
from typing import Any

import click

from channelsmith.cli.command import command, json_option
from channelsmith.cli.findings import FindingsOutput, findings_output, report_findings
from channelsmith.cli.output import print_table, say
from channelsmith.diagnose.doctor import examine
from channelsmith.util.json_object import JsonObject, about

_TITLES = {
    "python": "Python",
    "pytorch": "PyTorch",
    "nvcc": "nvcc",
    "gcc": "gcc",
    "gxx": "g++",
    "driver": "driver",
}


class Program(JsonObject):
    """An installed program."""

    path: str = about("Where it is.")
    version: str | None = about("Null for a compiler that is not GCC, or a program that does not answer.")


class Pytorch(JsonObject):
    """The installed PyTorch."""

    path: str | None = about("The folder that it is imported from.")
    version: str = about("Its version.")
    cuda: str | None = about("The CUDA version that it was built with. Null for a CPU build.")
    cxx11_abi: bool | None = about("Whether it uses the C++11 ABI. Null if it does not say.")


class Driver(JsonObject):
    """The NVIDIA driver."""

    version: str = about("Its version.")
    cuda: str | None = about("The newest CUDA version that it supports, if known.")


class Gpu(JsonObject):
    """A GPU of this machine."""

    name: str = about("Its model.")
    architecture: str | None = about("Its compute capability, such as 9.0, if known.")


class Extension(JsonObject):
    """An installed module that is compiled against PyTorch."""

    name: str = about("The module's name.")
    path: str = about("Its shared library.")
    architectures: list[str] = about("The GPU architectures that it has code for.")


class Environment(JsonObject):
    """What is installed. A part that was not found is null."""

    python: Program = about("The Python that was examined.")
    pytorch: Pytorch | None = about("The PyTorch that it imports.")
    nvcc: Program | None = about("The CUDA compiler.")
    gcc: Program | None = about("The C compiler: CC, or else gcc.")
    gxx: Program | None = about("The C++ compiler: CXX, or else c++ or g++.")
    driver: Driver | None = about("The NVIDIA driver.")
    gpus: list[Gpu] = about("The GPUs.")
    extensions: list[Extension] = about("The PyTorch extensions.")


class DoctorOutput(FindingsOutput):
    """The problems that were found in an environment, and what is installed there."""

    environment: Environment = about("What is installed.")


@command()
@click.option(
    "--python",
    type=Path,
    metavar="PATH",
    help="The Python to examine, or its environment's folder. By default, the active one.",
)
@json_option(DoctorOutput)
@click.pass_obj
def doctor(folder: Path, python: Path | None, as_json: bool) -> None:
    """Find problems in an installed environment and on this machine.

    It lists Python, PyTorch, the compilers, the driver, the GPUs and the installed extensions, and checks
    that they fit together. It also finds an installed copy that hides the checkout you are editing. It needs
    no project, and exits with 1 if a finding is an error.
    """
    result = examine(folder, python)
    if not as_json:
        print_table(("Part", "Version", "Where"), _rows(result.environment))
        say()
    output = DoctorOutput(findings=findings_output(result.findings), environment=_output(result.environment))
    report_findings(output, as_json, if_none="No problem found.")


def _output(found: dict[str, Any]) -> Environment:
    return Environment(
        python=Program(**found["python"]),
        pytorch=found["pytorch"] and Pytorch(**found["pytorch"]),
        nvcc=found["nvcc"] and Program(**found["nvcc"]),
        gcc=found["gcc"] and Program(**found["gcc"]),
        gxx=found["gxx"] and Program(**found["gxx"]),
        driver=found["driver"] and Driver(**found["driver"]),
        gpus=[Gpu(**gpu) for gpu in found["gpus"]],
        extensions=[Extension(**extension) for extension in found["extensions"]],
    )


def _rows(found: dict[str, Any]) -> list[tuple[str, str, str]]:
    rows = []
    for key, title in _TITLES.items():
        part = found[key] or {"version": "not found"}
        cuda = f" (CUDA {part['cuda']})" if part.get("cuda") else ""
        rows.append((title, (part["version"] or "not known") + cuda, part.get("path") or ""))
    gpus = [("GPU", gpu["architecture"] or "not known", gpu["name"]) for gpu in found["gpus"]]
    extensions = [
        (item["name"], " ".join(item["architectures"]), item["path"]) for item in found["extensions"]
    ]
    return rows + (gpus or [("GPU", "not found", "")]) + extensions
