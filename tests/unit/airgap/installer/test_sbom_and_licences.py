"""The SBOM, the licence report, and the minimum versions that are read from records."""

import io
import json

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from channelsmith.airgap.installer import leaks
from channelsmith.airgap.installer.packages import min_version
from channelsmith.airgap.licences import flags_of, licence_report
from channelsmith.airgap.sbom import sbom_of
from channelsmith.conda.record import Record


def record(name="demo", version="1.0", channel="conda-forge", **index):
    index |= {"name": name, "version": version, "build": "0", "build_number": 0, "sha256": "a" * 64}
    return Record(channel, "linux-64", f"{name}-{version}-0.conda", index)


@pytest.mark.parametrize(
    ("licence", "flags"),
    [
        ("MIT", []),
        ("BSD 3-Clause", []),
        ("MPL-2.0 and MIT", ["copyleft"]),
        ("LicenseRef-Public-Domain", []),
        ("GPL-2.0-only OR FTL", []),
        ("MIT AND (GPL-2.0-only OR LicenseRef-Proprietary)", ["copyleft"]),
        ("GPL-3.0-only WITH GCC-exception-3.1", ["copyleft"]),
        ("NVIDIA End User License Agreement", ["nvidia"]),
        ("LicenseRef-cuDNN-Software-License-Agreement", ["nvidia"]),
        ("LicenseRef-NVIDIA-End-User-License-Agreement AND Apache-2.0", ["nvidia"]),
        ("LicenseRef-NVIDIA-Source-Code-License", ["nvidia-source"]),
        ("LicenseRef-FCOS-academic", ["fcos-academic"]),
        ("CC-BY-NC-SA-4.0", ["non-commercial"]),
        ("MIT, research only", ["non-commercial"]),
        ("LicenseRef-IntelSimplifiedSoftwareOct2022", ["intel"]),
        ("Python-2.0 AND LicenseRef-Debian-libraries", ["debian-libraries"]),
        ("LicenseRef-Acme", ["unknown"]),
        ("ask Bob (really", ["unknown"]),
        ("(" * 400, ["unknown"]),
        ("(" * 90 + "MIT" + ")" * 90, []),
        (None, ["unknown"]),
    ],
)
def test_licences_are_flagged(licence, flags):
    assert [rule.id for rule in flags_of(record(license=licence))] == flags


def test_the_report_puts_limits_first_and_lists_every_package():
    records = [record("zlib", license="Zlib"), record("pytorch-upstream", license="BSD-3-Clause")]
    flagged, _, listed = licence_report(records, "demo").partition("== All 2 packages ==")
    assert "pytorch-upstream (1.0" in flagged.partition("must be read first")[0] and "zlib" not in flagged
    assert "zlib (1.0, conda-forge/linux-64): Zlib" in listed


def test_the_sbom_is_valid_and_follows_version_bounds():
    records = [
        record("app", "1!2+cu", "https://me:secret@host.example/t/abc/team", depends=["lib >=2", "__glibc"]),
        record("lib", "1", license="Some words", md5="b" * 32),
        record("lib", "2", "/home/me/ourchannel", license="mit or LicenseRef-NVIDIA-EULA"),
        record("libmore", license="LicenseRef-NVIDIA-EULA"),
    ]
    sbom = sbom_of(records, "demo", "1")
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text := json.dumps(sbom)) is None
    assert [word for word in ("secret", "host.example", "/abc", "/home") if word in text] == []
    assert sbom["dependencies"][1]["dependsOn"] == [
        "pkg:conda/lib@2?build=0&channel=ourchannel&subdir=linux-64&type=conda"
    ]
    assert {"name": "channelsmith:licence:limits", "value": "nvidia"} in sbom["components"][3]["properties"]
    assert sbom_of(records[::-1] + records, "demo", "1") == sbom


@pytest.mark.parametrize(
    ("specs", "minimum"),
    [
        (["__glibc >=2.17,<3.0.a0", "__glibc >=2.9"], "2.17"),
        (["__glibc >2.17"], "2.28"),
        (["__glibc"], "0"),
        (["__glibc_other >=9", "python"], None),
    ],
)
def test_the_minimum_glibc_suits_every_package(specs, minimum):
    assert min_version([record(depends=[spec]) for spec in specs], "__glibc", "2.28") == minimum


def test_a_secret_is_found_across_chunks_and_an_address_only_in_metadata():
    scanner = leaks.Scanner(["me:hunter2@"], [])
    assert scanner.in_stream("big", io.BytesIO(bytes(leaks._CHUNK_BYTES - 4) + b"me:hunter2@"))
    assert scanner.in_stream("script", io.BytesIO(b"cst-" + b"5" * 48))
    for address in (b"https://you:other@host/c", b"https://host/t/0123-abcd/c"):
        assert scanner.in_stream("payload/conda-meta/history", io.BytesIO(address))
        assert not scanner.in_stream("payload/lib/urllib.py", io.BytesIO(address))
