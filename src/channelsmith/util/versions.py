"""Parses the release numbers of toolkits, compilers and libraries into tuples that compare correctly."""

import re

# Trailing parts may be left out: (11,) stands for any 11.x.
Version = tuple[int, ...]

_NUMBERS = re.compile(r"\d{1,18}(?:\.\d{1,18})*")


def parse_version(text: str) -> Version:
    """The first dotted number in `text`, such as (2, 17) in "GLIBC_2.17". Empty if there is none."""
    match = _NUMBERS.search(text)
    return tuple(map(int, match[0].split("."))) if match else ()


def format_version(version: Version) -> str:
    return ".".join(map(str, version))
