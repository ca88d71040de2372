"""Writes a recipe for somebody's source, without running any of that source."""

from channelsmith.authoring.add.adder import Added, add_recipe

__all__ = ["Added", "add_recipe"]
