"""Runs all the checks of `doctor` on one environment."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from channelsmith.diagnose.doctor.agreement import driver_findings, toolchain_findings
from channelsmith.diagnose.doctor.copies import (
    checkout_around,
    checkout_findings,
    duplicate_findings,
    packages_in,
)
from channelsmith.diagnose.doctor.extensions import extension_findings, installed_extensions
from channelsmith.diagnose.doctor.interpreter import (
    ProbeError,
    Python,
    Pytorch,
    active_python,
    describe_python,
    describe_pytorch,
)
from channelsmith.diagnose.doctor.machine import Program, find_compiler, find_driver, find_nvcc
from channelsmith.diagnose.explain import explain_text
from channelsmith.package.audit.gpu_code import architecture_list
from channelsmith.util.errors import InputError
from channelsmith.util.findings import Finding
from channelsmith.util.findings.catalogue import make_finding
from channelsmith.util.versions import format_version


@dataclass(frozen=True)
class Examination:
    """What is wrong in an environment, and a description of what it contains."""

    findings: list[Finding]
    # The `environment` object of doctor's JSON.
    environment: dict[str, Any]


def examine(folder: Path, program: Path | None = None) -> Examination:
    """Examines a Python environment, this machine, and the checkout that contains `folder`.

    `program` is a Python or an environment's folder. The default is the active Python.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    checkout = checkout_around(folder)
    edited = packages_in(checkout)
    python = describe_python(program or active_python(), ["torch", *edited])
    pytorch, findings = _pytorch_of(python)
    nvcc, driver = find_nvcc(), find_driver()
    # nvcc's host compiler is CC, which PyTorch passes on, or else gcc; C++ files go to CXX.
    gcc, gxx = find_compiler("CC", "gcc"), find_compiler("CXX", "c++", "g++")
    extensions = installed_extensions(python)

    findings += toolchain_findings(nvcc, gcc, gxx, pytorch, driver)
    findings += driver_findings(driver, pytorch)
    if pytorch:
        findings += extension_findings(extensions, python, pytorch, driver.gpus)
    findings += checkout_findings(checkout, python)
    others = [name for name in ("torch", *(item.package for item in extensions)) if name not in edited]
    findings += duplicate_findings(others, python)

    environment = {
        "python": _described(Program(python.program, python.version)),
        "pytorch": pytorch
        and {
            "path": python.locations["torch"],
            "version": pytorch.version,
            "cuda": pytorch.cuda,
            "cxx11_abi": pytorch.cxx11_abi,
        },
        "nvcc": _described(nvcc),
        "gcc": _described(gcc),
        "gxx": _described(gxx),
        "driver": driver.version and {"version": driver.version, "cuda": driver.newest_cuda},
        "gpus": [
            {"name": gpu.name, "architecture": gpu.architecture and format_version(gpu.architecture)}
            for gpu in driver.gpus
        ],
        "extensions": [
            {
                "name": item.name,
                "path": str(item.path),
                "architectures": architecture_list(item.binary.gpu_images),
            }
            for item in extensions
        ],
    }
    return Examination(sorted(dict.fromkeys(findings), key=lambda finding: finding.severity), environment)


def _pytorch_of(python: Python) -> tuple[Pytorch | None, list[Finding]]:
    try:
        return describe_pytorch(python), []
    except ProbeError as error:
        if error.message.endswith("No module named 'torch'"):
            return None, [make_finding("doctor", "pytorch-not-installed", python=python.program)]
        finding = make_finding("doctor", "pytorch-cannot-load", error=error.message)
        reasons = explain_text(error.message).findings
        return None, [replace(finding, fix=reasons[0].fix) if reasons else finding]


def _described(program: Program | None) -> dict[str, str | None] | None:
    return {"path": str(program.path), "version": program.version} if program else None
