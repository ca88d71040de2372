"""Fixtures for all tests."""

import os
import socket
import subprocess
import sys

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")
# Or the tests of one stack would keep dropping the packages of another.
os.environ.setdefault("CHANNELSMITH_CACHE_LIMIT", "40G")


@pytest.fixture(scope="session")
def channelsmith():
    """Runs the real command in its own process, as a user would."""

    def run(*arguments, expect=0, env=None, **options):
        result = subprocess.run(
            [sys.executable, "-m", "channelsmith", *map(str, arguments)],
            capture_output=True,
            text=True,
            env={**os.environ, **(env or {})},
            **options,
        )
        assert "Traceback (most recent call last)" not in result.stderr.partition("error: ")[0], result.stderr
        assert result.returncode == expect, result.stdout + result.stderr
        return result

    return run


@pytest.fixture
def closed_port():
    """A loopback port of our own on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]
