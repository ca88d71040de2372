"""A recipe from somebody's source, none of which is run."""

from channelsmith.authoring.add.adder import Added, add_recipe

__all__ = ["Added", "add_recipe"]
