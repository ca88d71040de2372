"""The audit command."""

from dataclasses import replace
from pathlib import Path

import click

from channelsmith.cli.output import json_option, report_findings, say
from channelsmith.package.audit import AuditReport, Claims, audit_package


@click.command()
@click.argument("packages", metavar="PKG...", type=Path, nargs=-1, required=True)
@click.option(
    "--dependency",
    "dependencies",
    metavar="PKG",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    help="The package file of a dependency, to check libraries and the C++ ABI against. May be repeated.",
)
@json_option
def audit(packages: tuple[Path, ...], dependencies: tuple[Path, ...], as_json: bool) -> None:
    """Check what packages really hold against what they claim."""
    reports = []
    for package in packages:
        reports.append(audit_package(package, Claims(dependencies=dependencies)))
        if not as_json:
            say(_summary(reports[-1]))
    findings = [
        replace(finding, cause=f"{report.file}: {finding.cause}") if len(reports) > 1 else finding
        for report in reports
        for finding in report.findings
    ]
    extra = {"packages": [report.to_json() for report in reports]}
    report_findings(findings, as_json, if_none="No findings.", extra=extra)


def _summary(report: AuditReport) -> str:
    facts = [report.subdir or "no subdir", ", ".join(report.machines) or "no ELF code"]
    if report.glibc:
        facts.append(f"GLIBC {report.glibc}")
    if report.glibcxx:
        facts.append(f"GLIBCXX {report.glibcxx}")
    if report.cxx11_abi is not None:
        facts.append(f"C++11 ABI {report.cxx11_abi:d}")
    if report.gpu_architectures:
        facts.append(f"GPU {', '.join(report.gpu_architectures)}")
    return f"{report.file}: {'; '.join(facts)}"
