"""Hides the differences between the py-rattler releases that channelsmith supports.

The old ones matter because they may be the only ones that install on POWER or with an old glibc.
"""

import inspect
from typing import Any

import rattler


def rattler_build_string(text: str) -> Any:
    """A build string in the type that rattler's constructors take: plain text in older releases."""
    return rattler.BuildString.new_unchecked(text) if hasattr(rattler, "BuildString") else text


def rattler_subdir(subdir: str) -> Any:
    """A platform as rattler takes it. Newer releases call the class Subdir, and deprecate Platform."""
    return rattler.Subdir(subdir) if hasattr(rattler, "Subdir") else rattler.Platform(subdir)


def can_link_for_another_prefix() -> bool:
    """Whether `rattler.install` can write a prefix into files that is not the folder it installs into."""
    return "alternative_target_prefix" in inspect.signature(rattler.install).parameters
