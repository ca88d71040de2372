"""Binds the server's port and runs uvicorn on it."""

import asyncio
import ipaddress
import logging
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import uvicorn
from starlette.types import ASGIApp

from channelsmith.channel.folder import FolderStore
from channelsmith.channel.layout import INDEX_KEY, LABEL, PLAIN_INDEX, PRIVATE, channel_name
from channelsmith.channel.server.access import TokenMiddleware
from channelsmith.channel.server.app import folder_app
from channelsmith.channel.server.capacity import LimitedSocket, raise_open_file_limit
from channelsmith.channel.tokens import TokenChecker
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.progress import log

DEFAULT_MAX_UPLOAD_BYTES = 4 * 2**30
_BACKLOG = 2048
_HOW_TO_MAKE_ONE = "'channelsmith publish PKG --to CHANNEL' makes one."


@dataclass(frozen=True)
class ServerSettings:
    host: str = "127.0.0.1"
    port: int = 0
    tls_cert: Path | None = None
    tls_key: Path | None = None
    max_upload_bytes: int = DEFAULT_MAX_UPLOAD_BYTES
    log_requests: bool = True

    def check_tls_pair(self) -> None:
        if (self.tls_cert is None) != (self.tls_key is None):
            raise InputError("TLS needs both --tls-cert and --tls-key")


def servable_name(channel: Path) -> str:
    if not channel.is_dir():
        raise InputError(f"{channel} is not a folder", _HOW_TO_MAKE_ONE)
    return checked_name(channel_name(channel))


def checked_name(name: str) -> str:
    if not LABEL.fullmatch(name) or name in ("t", "health"):
        raise InputError(
            f"{name!r} cannot be a served channel's name",
            "Name its folder with letters, digits, dots, dashes and underscores, but not 't' or 'health'.",
        )
    return name


class HttpServer:
    """Binds at once, so that its address is known and a busy port gives a clear error."""

    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        config = uvicorn.Config(
            app,
            loop="asyncio",
            http="httptools",
            ws="none",
            lifespan="off",
            # uvicorn's own request log would show tokens.
            access_log=False,
            log_config=None,
            server_header=False,
            backlog=_BACKLOG,
            timeout_keep_alive=60,
            timeout_graceful_shutdown=3,
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
        )
        self._server = uvicorn.Server(config)
        self._socket = LimitedSocket(_bind(settings.host, settings.port), uses_tls=bool(settings.tls_cert))
        address, port = self._socket.getsockname()[:2]
        if not ipaddress.ip_address(address).is_loopback and not settings.tls_cert:
            log.warning("tokens will cross the network in the clear; give --tls-cert and --tls-key")
        host = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else settings.host
        host = f"[{host}]" if ":" in host else host
        self.base_url = f"{'https' if settings.tls_cert else 'http'}://{host}:{port}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._socket.close()

    @property
    def has_started(self) -> bool:
        return self._server.started

    def run(self) -> None:
        logging.getLogger("uvicorn.error").addFilter(_is_not_cancellation)
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


class Listener(HttpServer):
    """The server of a channel folder, for those who have one of its tokens."""

    def __init__(self, channel: Path, settings: ServerSettings) -> None:
        self.name, root = servable_name(channel), channel.resolve()
        _check_certificate(settings)
        _prepare(channel)
        raise_open_file_limit()
        app = folder_app(root, self.name, max_upload_bytes=settings.max_upload_bytes)
        guarded = TokenMiddleware(app, TokenChecker(root).active, log_requests=settings.log_requests)
        super().__init__(guarded, settings)


def _is_not_cancellation(record: logging.LogRecord) -> bool:
    """A log filter. On shutdown, uvicorn would log a traceback for each download that it cancels."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _prepare(channel: Path) -> None:
    """Completes any interrupted change, and writes any index that is missing."""
    store = FolderStore(channel)
    is_ours = (channel / PRIVATE).is_dir() or not any(channel.iterdir())
    if not is_ours and not any(map(INDEX_KEY.fullmatch, store.keys())):
        raise InputError(f"{channel} holds other things, and no channel", _HOW_TO_MAKE_ONE)
    try:
        store.change(lambda change: None)
    except InputError:
        raise
    except (ChannelsmithError, OSError) as error:
        log.warning("serving %s as it is: %s", channel, error)
    if store.read(f"noarch/{PLAIN_INDEX}") is None:
        log.warning("noarch/%s is missing, so conda will refuse this channel", PLAIN_INDEX)


def _check_certificate(settings: ServerSettings) -> None:
    settings.check_tls_pair()
    if settings.tls_cert is None:
        return
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as error:
        raise InputError(
            f"cannot use {settings.tls_cert} with {settings.tls_key}: {error.strerror}",
            "Give a PEM certificate and its own PEM key, with no passphrase.",
        ) from error


def _bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        bound = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise ChannelsmithError(
            f"cannot listen on {host} port {port}: {error.strerror}", "Choose another --host or --port."
        ) from error
    # Connections inherit this. asyncio would set it only on a socket that it knows to be TCP.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound
