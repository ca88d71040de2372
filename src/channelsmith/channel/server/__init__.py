"""Serves a channel folder over HTTP."""
