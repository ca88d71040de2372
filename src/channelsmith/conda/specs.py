"""Parsing conda package specs, such as `pytorch >=2 cpu_*`, with py-rattler."""

from functools import lru_cache

import rattler
from rattler.exceptions import InvalidMatchSpecError

from channelsmith.util.errors import InputError


def parse_spec(spec: str) -> rattler.MatchSpec:
    try:
        return rattler.MatchSpec(spec)
    except (InvalidMatchSpecError, UnicodeError) as error:
        raise InputError(f"'{spec}' is not a conda package spec: {error}") from error


@lru_cache(maxsize=2**14)
def spec_name(spec: str) -> str:
    """The package that a spec asks for, in lower case."""
    if not (name := parse_spec(spec).name.normalized):
        raise InputError(f"'{spec}' is not a conda package spec: it names no package")
    return name
