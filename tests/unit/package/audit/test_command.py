import json
import re
from dataclasses import fields
from pathlib import Path

import pytest
from crafted import elf_header, replace
from packages import make_package

from channelsmith.package.audit import AuditReport, audit_package
from channelsmith.util.errors import InputError
from channelsmith.util.findings.catalogue import rules

ROOT = Path(__file__).parents[4]


def test_warnings_alone_exit_0_and_errors_exit_1(tmp_path, channelsmith):
    clean = make_package(tmp_path, "clean")
    assert channelsmith("audit", clean).stdout == f"{clean.name}: linux-64; no ELF code\nNo findings.\n"
    assert "warning [arch-mismatch]" in channelsmith("audit", make_package(tmp_path, arch="s390x")).stdout
    broken = make_package(tmp_path, "broken", files={"lib/a.so": elf_header(21)})
    printed = json.loads(channelsmith("audit", clean, broken, "--json", expect=1).stdout)
    (finding,) = printed["findings"]
    assert list(finding) == ["id", "severity", "cause", "fix"]
    assert finding["cause"].startswith(broken.name)
    assert [(item["name"], item["machines"], len(item["findings"])) for item in printed["packages"]] == [
        ("clean", [], 0),
        ("broken", ["EM_PPC64"], 1),
    ]


@pytest.mark.parametrize("suffix", [".conda", ".tar.bz2"])
@pytest.mark.parametrize("damage", [lambda data: data[:-40], lambda data: b"<html>"], ids=["cut", "foreign"])
def test_an_unreadable_file_gets_one_line_and_exit_2(tmp_path, channelsmith, suffix, damage):
    package = make_package(tmp_path, suffix=suffix)
    package.write_bytes(damage(package.read_bytes()))
    result = channelsmith("audit", package, expect=2)
    (line,) = (result.stdout + result.stderr).splitlines()
    assert str(package) in line


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("info/channelsmith.json", {"format": 2}, "has format 2"),
        ("info/channelsmith.json", {"format": 1, "cxx11_abi": "yes"}, "cxx11_abi"),
        ("info/channelsmith.json", {"format": 1, "gpu_architectures": ["Volta"]}, "'Volta' is not a GPU"),
        ("info/paths.json", {"paths": [{"_path": 1}]}, "no list of 'paths'"),
        ("info/index.json", {"name": "a", "version": "1", "build": "0", "depends": "b"}, "not a list"),
        (
            "info/index.json",
            {"name": "a", "version": "1", "build": "0", "depends": ["b >=[1"]},
            "not a package",
        ),
    ],
)
def test_bad_metadata_is_named(tmp_path, name, data, message):
    with pytest.raises(InputError, match=message):
        audit_package(replace(make_package(tmp_path), name, json.dumps(data).encode()))


def test_the_manual_has_every_field():
    manual = (ROOT / "docs" / "reference" / "audit.md").read_text()
    assert [field.name for field in fields(AuditReport) if f"`{field.name}`" not in manual] == []


def test_every_finding_has_a_test():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/*/package/audit/test_*.py"))
    assert set(rules("audit")) - set(re.findall(r'"([a-z-]+)"', tests)) == set()
