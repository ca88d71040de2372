"""Turning a package without machine code into the same package for another platform."""

from channelsmith.convert.package import NotPortableError, convert_package

__all__ = ["NotPortableError", "convert_package"]
