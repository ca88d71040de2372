"""What a package's dependency specs say."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import rattler
from rattler.exceptions import InvalidMatchSpecError

from channelsmith.util.errors import InputError

Version = tuple[int, ...]

_LOWER_BOUND = re.compile(r"\(*(?:>=|>|==|~=|=)?(\d+(?:\.\d+)*)")


def numbers(version: str) -> Version:
    return tuple(int(part) for part in re.findall(r"\d{1,18}", version))


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def matches_any(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


@dataclass(frozen=True)
class Spec:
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
            return max((numbers(bound[1]) for bound in bounds), default=())

        return min(map(floor_of, self.version.split("|")))


def parse_specs(package: Path, texts: object) -> list[Spec]:
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise InputError(f"{package}: its dependencies are not a list of package specs")
    specs = []
    for text in texts:
        try:
            spec = rattler.MatchSpec(text)
        except (InvalidMatchSpecError, UnicodeError) as error:
            raise InputError(f"{package}: its dependency {text!r} is not a package spec") from error
        name = spec.name.normalized or ""
        specs.append(Spec(text, name, spec.version or "", spec.build or "", spec.subdir or ""))
    return specs


def dependencies_of(package: Path, index: Mapping[str, Any]) -> list[Spec]:
    return parse_specs(package, index.get("depends") or [])


def declared_floor(specs: Iterable[Spec], names: Iterable[str]) -> Version:
    wanted = set(names)
    return max((spec.floor for spec in specs if spec.name in wanted), default=())
