"""The audit's checks. Each takes a package's contents and yields problems."""
