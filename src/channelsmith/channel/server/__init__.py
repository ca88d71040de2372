"""Serving a channel folder over HTTP."""
