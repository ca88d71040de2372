"""Compares and prints versions that stand for several releases."""

from collections.abc import Iterable, Sequence

from channelsmith.util.versions import Version, format_version


def is_older(version: Version, bound: Version) -> bool:
    """Whether every release that `version` stands for is older than `bound`. 11 is not older than 11.2."""
    return version < bound[: len(version)]


def format_list(versions: Iterable[Version]) -> str:
    return ", ".join(map(format_version, versions))


def format_range(versions: Sequence[Version]) -> str:
    """Sorted versions as "11.0 to 12.9"."""
    first, last = format_version(versions[0]), format_version(versions[-1])
    return first if len(versions) == 1 else f"{first} to {last}"
