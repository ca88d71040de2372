"""Turns an audit report into evidence."""

from dataclasses import asdict

from channelsmith.package.audit.package import AuditReport
from channelsmith.package.evidence import Proof
from channelsmith.util.findings import errors_in


def proof_of(report: AuditReport) -> Proof:
    details = {"findings": list(map(asdict, report.findings)), "gpu_architectures": report.gpu_architectures}
    return Proof(level="audited", passed=not errors_in(report.findings), details=details)
