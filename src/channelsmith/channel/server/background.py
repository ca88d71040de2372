"""Runs a channel's server in a background thread, as smoke tests need."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from channelsmith.channel.client_settings import ServedChannel
from channelsmith.channel.layout import channel_name
from channelsmith.channel.server.listener import Listener, ServerSettings
from channelsmith.channel.tokens import add_token, revoke_token
from channelsmith.util.errors import ChannelsmithError


@contextmanager
def serving(channel: Path, port: int = 0) -> Iterator[str]:
    """Yields http://127.0.0.1:PORT of a server that runs in a thread and logs no requests."""
    with Listener(channel, ServerSettings(port=port, log_requests=False)) as listener:
        thread = threading.Thread(target=listener.run, name="channelsmith-server", daemon=True)
        thread.start()
        try:
            while not listener.has_started:
                if not thread.is_alive():
                    raise ChannelsmithError(f"the server for {channel} stopped as it started")
                time.sleep(0.005)
            yield listener.base_url
        finally:
            listener.stop()
            thread.join()


@contextmanager
def served_folder(channel: Path) -> Iterator[ServedChannel]:
    """Serve a channel on a loopback port, with a token that ends with the block."""
    name = f"smoke-{secrets.token_hex(4)}"
    token = add_token(channel, name, "read", expires_in=timedelta(days=1))
    try:
        with serving(channel) as base_url:
            yield ServedChannel(channel_name(channel), base_url, token)
    finally:
        revoke_token(channel, name)
