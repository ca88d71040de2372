"""Writes an archive's SBOM and licence report, covering its conda packages and its other files."""

import json
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from channelsmith.airgap.licences import licence_report, limited_packages
from channelsmith.airgap.mirror.packing import ArchiveMember
from channelsmith.airgap.sbom import sbom_of
from channelsmith.conda.record import Record

SBOM_FILE = "sbom.cdx.json"
LICENCE_FILE = "licences.txt"


@dataclass(frozen=True)
class SbomComponent:
    """A file that is not a conda package: a recipe's source or a Debian package."""

    name: str
    version: str
    licence: str
    file: ArchiveMember
    debian_arch: str = ""

    @property
    def record(self) -> Record:
        index = {"name": self.name, "version": self.version, "license": self.licence}
        origin = ("debian", self.debian_arch) if self.debian_arch else ("recipes", "source")
        return Record(*origin, self.file.path, index)

    @property
    def component(self) -> dict[str, Any]:
        package = f"{quote(self.name)}@{quote(self.version)}"
        purl = (
            f"pkg:deb/debian/{package}?arch={self.debian_arch}"
            if self.debian_arch
            else f"pkg:generic/{package}"
        )
        return {
            "type": "library" if self.debian_arch else "file",
            "bom-ref": self.file.path,
            "purl": purl,
            "name": self.name,
            "version": self.version,
            "hashes": [{"alg": "SHA-256", "content": self.file.sha256}],
            "licenses": [{"license": {"name": self.licence}}] if self.licence else [],
            "properties": [{"name": "channelsmith:file", "value": self.file.path}],
        }


@dataclass(frozen=True)
class Reports:
    texts: dict[str, str]
    # The names of the packages whose terms limit redistribution.
    limited: list[str]


def reports_of(
    records: Sequence[Record], components: Sequence[SbomComponent], title: str, version: str
) -> Reports:
    components = list({item.file.path: item for item in components}.values())
    sbom = sbom_of(records, title, version)
    sbom["components"] += [item.component for item in components]
    sbom["serialNumber"] = uuid.uuid5(uuid.NAMESPACE_URL, json.dumps(sbom)).urn
    listed = [*records, *(item.record for item in components)]
    licences = licence_report(listed, title)
    if any(item.debian_arch for item in components):
        licences += (
            "\nDebian's index names no licences. Each .deb has its own in usr/share/doc/*/copyright.\n"
        )
    return Reports(
        {SBOM_FILE: json.dumps(sbom, indent=1) + "\n", LICENCE_FILE: licences}, limited_packages(listed)
    )
