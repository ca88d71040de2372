"""Converts a package that has no machine code to another platform."""

from channelsmith.package.convert.package import convert_package, convert_to_each, platforms_named
from channelsmith.package.convert.portability import NotPortableError

__all__ = ["NotPortableError", "convert_package", "convert_to_each", "platforms_named"]
