"""Smoke tests: running a package's compiled ops, and comparing their results with references."""
