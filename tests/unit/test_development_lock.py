"""requirements-dev.txt fits pyproject.toml on every Python that we support."""

import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from projects import CHECKOUT

LOCK = (CHECKOUT / "requirements-dev.txt").read_text()
# A pinned requirement, with its indented hashes and comments.
ENTRIES = [(Requirement(pin), rest) for pin, rest in re.findall(r"(?m)^(\w.*) \\\n((?: .*\n)*)", LOCK)]
RELOCK = "Run scripts/relock."


def declared():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    requirements = [Requirement(line) for lines in groups for line in lines]
    return [requirement for requirement in requirements if requirement.name != project["name"]]


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
def test_every_declared_requirement_is_met(python):
    def applies(requirement):
        environment = {"python_version": python, "python_full_version": f"{python}.0"}
        return not requirement.marker or requirement.marker.evaluate(environment)

    versions = {pin.name: next(iter(pin.specifier)).version for pin, _ in ENTRIES if applies(pin)}
    for requirement in filter(applies, declared()):
        version = versions.get(canonicalize_name(requirement.name))
        assert version and version in requirement.specifier, f"{requirement} is locked at {version}. {RELOCK}"


def test_nothing_is_locked_that_is_no_longer_declared():
    direct = {pin.name for pin, rest in ENTRIES if "channelsmith (pyproject.toml)" in rest}
    assert direct == {canonicalize_name(requirement.name) for requirement in declared()}, RELOCK


def test_packages_are_named_by_hash_and_never_by_host():
    assert len(ENTRIES) == len(re.findall(r"(?m)^[^ #]", LOCK))
    assert all("--hash=sha256:" in rest for _, rest in ENTRIES)
    assert "://" not in LOCK
