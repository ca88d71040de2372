"""Runs a channel's server in a background thread, as smoke tests need."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from starlette.types import ASGIApp

from channelsmith.channel.client_settings import ServedChannel
from channelsmith.channel.folder import FolderStore
from channelsmith.channel.layout import channel_name
from channelsmith.channel.server.access import TokenMiddleware
from channelsmith.channel.server.app import folder_app
from channelsmith.channel.server.bucket import bucket_app
from channelsmith.channel.server.listener import HttpServer, Listener, ServerSettings, checked_name
from channelsmith.channel.store import Store
from channelsmith.channel.tokens import Token
from channelsmith.util.errors import ChannelsmithError


@contextmanager
def serving(channel: Path, port: int = 0) -> Iterator[str]:
    """Yields http://127.0.0.1:PORT of a server that runs in a thread and logs no requests."""
    with _in_thread(Listener(channel, ServerSettings(port=port, log_requests=False))) as base_url:
        yield base_url


@contextmanager
def served_folder(channel: Path) -> Iterator[ServedChannel]:
    """Serve a channel on a loopback port, with a token that ends with the block. It needs no write access."""
    name = checked_name(channel_name(channel))
    # This completes an interrupted change, if there is one.
    FolderStore(channel).find_catalog()
    with _served_temporarily(folder_app(channel.resolve(), name, max_upload_bytes=0), name) as served:
        yield served


@contextmanager
def served_bucket(store: Store) -> Iterator[ServedChannel]:
    """The same for a bucket, so that conda needs none of its credentials."""
    name = checked_name(store.location.rpartition("/")[2])
    with store.settled(), _served_temporarily(bucket_app(store, name), name) as served:
        yield served


@contextmanager
def _served_temporarily(app: ASGIApp, name: str) -> Iterator[ServedChannel]:
    # Shaped like a stored token, so that redaction finds it.
    secret = f"cst-{secrets.token_hex(24)}"
    guarded = TokenMiddleware(app, _accepting(secret), log_requests=False)
    with _in_thread(HttpServer(guarded, ServerSettings())) as base_url:
        yield ServedChannel(name, base_url, secret)


def _accepting(secret: str) -> Callable[[str], Token | None]:
    token = Token(name="temporary", scope="read", sha256="", created_at=datetime.now(UTC), created_by="")
    return lambda given: token if secrets.compare_digest(ascii(given), ascii(secret)) else None


@contextmanager
def _in_thread(server: HttpServer) -> Iterator[str]:
    with server:
        thread = threading.Thread(target=server.run, name="channelsmith-server", daemon=True)
        thread.start()
        try:
            while not server.has_started:
                if not thread.is_alive():
                    raise ChannelsmithError(f"the server at {server.base_url} stopped as it started")
                time.sleep(0.005)
            yield server.base_url
        finally:
            server.stop()
            thread.join()
