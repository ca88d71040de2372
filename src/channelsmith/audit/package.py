"""Auditing one package."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from elftools.elf.enums import ENUM_E_MACHINE

from channelsmith import archive
from channelsmith.audit.claims import Claims
from channelsmith.findings import Finding
from channelsmith.platforms import platform_named


@dataclass(frozen=True)
class AuditReport:
    file: str
    findings: list[Finding]
    gpu_architectures: list[str]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def audit_package(package: Path, claims: Claims | None = None) -> AuditReport:
    subdir = archive.read_index(package).get("subdir", "noarch")
    allowed = {ENUM_E_MACHINE["EM_CUDA"]}
    if subdir != "noarch":
        allowed.add(ENUM_E_MACHINE[platform_named(subdir).elf_machine])
    findings = []
    with archive.reading(package):
        for member, content in archive.members(package, ("pkg",)):
            head = content.read(20) if content else b""
            if head.startswith(b"\x7fELF") and int.from_bytes(head[18:], "little") not in allowed:
                findings.append(
                    Finding("wrong-machine", "error", f"{member.name} is not for {subdir}", "Rebuild it.")
                )
    return AuditReport(package.name, findings, [])
