"""The checks. Each takes what was read of a package and yields problems."""
