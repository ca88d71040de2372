"""Turning a package without machine code into the same package for another platform."""

from channelsmith.convert.package import convert_package
from channelsmith.convert.portability import NotPortableError

__all__ = ["NotPortableError", "convert_package"]
