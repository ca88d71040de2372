"""Writes a CycloneDX software bill of materials (SBOM) for a set of conda packages."""

import json
import uuid
from collections.abc import Sequence
from importlib.metadata import version as installed_version
from typing import Any
from urllib.parse import quote

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from channelsmith.airgap.environments import with_public_channels
from channelsmith.airgap.licences import flags_of, licence_of
from channelsmith.conda.record import Record
from channelsmith.conda.solver import to_rattler
from channelsmith.conda.specs import parse_spec, spec_name

SPEC_VERSION = "1.6"
_HASHES = {"sha256": "SHA-256", "md5": "MD5"}


def sbom_of(records: Sequence[Record], name: str, version: str = "") -> dict[str, Any]:
    """The SBOM as a JSON object. It is reproducible, and names channels without their folders or hosts."""
    packages = dict(sorted({_purl(record): record for record in with_public_channels(records)}.items()))
    root = {"type": "application", "bom-ref": name, "name": name} | ({"version": version} if version else {})
    tool = {"type": "application", "name": "channelsmith", "version": installed_version("channelsmith")}
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": SPEC_VERSION,
        "version": 1,
        "metadata": {"component": root, "tools": {"components": [tool]}},
        "components": [_component(purl, record) for purl, record in packages.items()],
        "dependencies": [
            {"ref": name, "dependsOn": list(packages)},
            *({"ref": purl, "dependsOn": _needed(record, packages)} for purl, record in packages.items()),
        ],
    }
    return document | {"serialNumber": uuid.uuid5(uuid.NAMESPACE_URL, json.dumps(document)).urn}


def _purl(record: Record) -> str:
    qualifiers = {
        "build": record.index["build"],
        "channel": record.channel,
        "subdir": record.subdir,
        "type": "conda" if record.file.endswith(".conda") else "tar.bz2",
    }
    query = "&".join(f"{key}={quote(value, safe='')}" for key, value in qualifiers.items())
    return f"pkg:conda/{quote(record.name)}@{quote(record.index['version'])}?{query}"


def _component(purl: str, record: Record) -> dict[str, Any]:
    flags = [{"name": f"channelsmith:licence:{rule.kind}", "value": rule.id} for rule in flags_of(record)]
    return {
        "type": "library",
        "bom-ref": purl,
        "purl": purl,
        "name": record.name,
        "version": record.index["version"],
        "hashes": [
            {"alg": alg, "content": record.index[key]} for key, alg in _HASHES.items() if key in record.index
        ],
        "licenses": _licences(licence_of(record)),
        "properties": [{"name": "channelsmith:file", "value": f"{record.subdir}/{record.file}"}, *flags],
    }


def _licences(text: str) -> list[dict[str, Any]]:
    try:
        return [{"expression": canonicalize_license_expression(text)}]
    except InvalidLicenseExpression:
        return [{"license": {"name": text}}] if text else []


def _needed(record: Record, packages: dict[str, Record]) -> list[str]:
    """The purls of a record's dependencies. A mirror may hold several builds, so whole specs must match."""
    specs = record.index.get("depends", ())
    return [
        purl
        for purl, other in packages.items()
        if "noarch" in (record.subdir, other.subdir) or other.subdir == record.subdir
        if any(_fits(spec, other) for spec in specs if spec.startswith(other.name))
    ]


def _fits(spec: str, record: Record) -> bool:
    return spec_name(spec) == record.name and parse_spec(spec).matches(to_rattler(record))
