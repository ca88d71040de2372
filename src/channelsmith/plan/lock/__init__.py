"""Pinning each job's environments to exact files."""
