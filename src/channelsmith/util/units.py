"""Parses and formats sizes and durations, such as 4G and 90d."""

import re
from datetime import timedelta

from channelsmith.util.errors import InputError

_BYTES = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def parse_size(text: str) -> int:
    """A size such as 500M, 4GB or 4GiB in bytes. Units are powers of 1024, however they are spelled."""
    match = re.fullmatch(r"(\d{1,15}(?:\.\d{1,6})?) ?(?:([KMGT])I?)?B?", text.strip().upper())
    if not match or (size := int(float(match[1]) * _BYTES[match[2] or ""])) < 1:
        raise InputError(f"{text!r} is not a size", "Write it as 500M or 4G.")
    return size


def format_size(size: int) -> str:
    unit = next(unit for unit, factor in reversed(_BYTES.items()) if size >= factor or not unit)
    return f"{size / _BYTES[unit]:.4g} {unit}iB" if unit else f"{size} bytes"


def parse_duration(text: str) -> timedelta:
    if not (match := re.fullmatch(r"(\d{1,7}) ?([smhdw])", text.strip())):
        raise InputError(f"{text!r} is not a duration", "Write it as 90d, 12h, 30m, 45s or 2w.")
    return timedelta(seconds=int(match[1]) * _SECONDS[match[2]])
