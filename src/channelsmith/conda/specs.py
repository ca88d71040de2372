"""Parses conda package specs, such as `pytorch >=2 cpu_*`. No other module calls rattler.MatchSpec."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import rattler
from rattler.exceptions import InvalidMatchSpecError

from channelsmith.conda.rattler_compat import rattler_build_string
from channelsmith.util.errors import InputError
from channelsmith.util.versions import Version, parse_version

_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_LOWER_BOUND = re.compile(rf"\(*(?:>=|>|==|~=|=)?({_NUMBER.pattern})")


class SpecError(InputError):
    """Text that is not a conda package spec. `reason` says why, without repeating the text."""

    def __init__(self, spec: str, reason: str) -> None:
        super().__init__(f"{spec!r} is not a conda package spec: {reason}")
        self.reason = reason


def parse_spec(spec: str) -> rattler.MatchSpec:
    """Raises SpecError unless `spec` is valid and names exactly one package."""
    try:
        return rattler.MatchSpec(spec)
    except (InvalidMatchSpecError, UnicodeError) as error:
        raise SpecError(spec, str(error)) from error


@lru_cache(maxsize=2**14)
def spec_name(spec: str) -> str:
    """The name of the package that a spec asks for, in lower case."""
    if not (name := parse_spec(spec).name.normalized):
        raise SpecError(spec, "it names no package")
    return name


def check_dependency(spec: str) -> None:
    """Raises SpecError unless `spec` may go into a channel's index."""
    spec_name(spec)
    if not spec.isprintable():
        raise SpecError(spec, "it holds a control character")


@dataclass(frozen=True)
class Spec:
    """The parts of a spec as text. A part that the spec leaves out is empty."""

    text: str
    name: str
    version: str
    build: str
    subdir: str

    @property
    def floor(self) -> Version:
        """The oldest version allowed; empty if there is no lower bound."""

        def floor_of(alternative: str) -> Version:
            bounds = filter(None, map(_LOWER_BOUND.match, alternative.split(",")))
            return max((parse_version(bound[1]) for bound in bounds), default=())

        return min(map(floor_of, self.version.split("|")))


def parse_dependencies(package: Path, texts: Iterable[str]) -> list[Spec]:
    """Parses specs from the metadata of `package`, which the error for a bad one names."""
    specs = []
    for text in texts:
        try:
            spec = parse_spec(text)
        except SpecError as error:
            raise InputError(f"{package}: its dependency {text!r} is not a package spec") from error
        specs.append(Spec(text, spec_name(text), spec.version or "", spec.build or "", spec.subdir or ""))
    return specs


def accepts_version(spec: str, version: str) -> bool:
    """Whether a virtual package such as `__cuda` would meet `spec` at that version."""
    package = rattler.PackageRecord(spec_name(spec), version, rattler_build_string("0"), 0, "noarch")
    return parse_spec(spec).matches(package)


def versions_named(specs: Iterable[str]) -> list[str]:
    """The version numbers that appear in the specs' bounds, oldest first."""
    named = {number for spec in specs for number in _NUMBER.findall(parse_spec(spec).version or "")}
    return sorted(named, key=lambda number: (parse_version(number), number))
