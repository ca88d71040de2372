"""The conda ecosystem: the user's settings, specs, solving, downloads, archives and tool environments."""
