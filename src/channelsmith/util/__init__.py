"""Plumbing that every other package may use: errors, files, YAML, processes and logging."""
