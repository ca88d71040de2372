"""A Python package's requirements in conda's terms: the names, the bounds, and the platforms they hold on."""

from functools import cache
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import Specifier
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from pydantic import BaseModel, ConfigDict

from channelsmith.conda.platforms import Platform
from channelsmith.util.errors import InputError
from channelsmith.util.yamlio import Document


class PypiNames(BaseModel):
    model_config = ConfigDict(extra="forbid")

    conda: dict[str, str]
    other_versions: list[str]
    wheels: dict[str, str]


@cache
def pypi_names() -> PypiNames:
    return Document.read(Path(__file__).parent / "data" / "pypi_names.yaml").validated(PypiNames)


def pypi_project(conda_name: str) -> str | None:
    """The project whose wheels hold what a conda package does. None if its name means another on PyPI."""
    names = pypi_names()
    renamed = (
        project
        for project, name in names.conda.items()
        if name == conda_name and project not in names.other_versions
    )
    same = canonicalize_name(conda_name)
    return names.wheels.get(conda_name) or next(renamed, None if same in names.conda else same)


def _conda_bound(bound: Specifier) -> str | None:
    wildcard = ".*" if bound.version.endswith(".*") else ""
    try:
        version = Version(bound.version.removesuffix(".*"))
    except InvalidVersion:
        return None
    if bound.operator == "~=":
        *kept, last = version.release[:-1]
        return f">={version.public},<{'.'.join(map(str, (*kept, last + 1)))}"
    operator = "==" if bound.operator == "===" else bound.operator
    return f"{'' if wildcard and operator == '==' else operator}{version.public}{wildcard}"


def conda_bounds(requirement: Requirement) -> str:
    if canonicalize_name(requirement.name) in pypi_names().other_versions:
        return ""
    lower_first = sorted(requirement.specifier, key=lambda bound: (bound.operator[0] not in ">~", str(bound)))
    return ",".join(filter(None, map(_conda_bound, lower_first)))


def conda_spec(requirement: Requirement) -> str:
    name = canonicalize_name(requirement.name)
    return f"{pypi_names().conda.get(name, name)} {conda_bounds(requirement)}".strip()


def applies_to(requirement: Requirement, python: str, platform: Platform, extra: str = "") -> bool:
    """Whether the requirement's marker holds for that Python and platform, whichever machine this is."""
    machine = {
        **{"python_version": python, "python_full_version": f"{python}.99", "extra": extra},
        **{"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"},
        **{"implementation_name": "cpython", "platform_python_implementation": "CPython"},
        "platform_machine": platform.arch,
    }
    try:
        return requirement.marker is None or requirement.marker.evaluate(machine)
    except (ValueError, KeyError) as error:
        raise InputError(f"the condition of the requirement '{requirement}' has no meaning") from error
