"""Keeps the server within its limit of open files."""

import resource
import socket
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from channelsmith.util.progress import log

# For the token file, uploads, the web page and Python itself.
RESERVED_FILES = 64
_MOST_FILES = 2**20
_REASON = b"the server has too many connections; try again\n"
_BUSY = (
    b"HTTP/1.1 503 Service Unavailable\r\ncontent-type: text/plain\r\nretry-after: 5\r\n"
    b"connection: close\r\ncontent-length: %d\r\n\r\n%s" % (len(_REASON), _REASON)
)


def raise_open_file_limit() -> None:
    """The usual soft limit of 1,024 is too low for a cluster whose nodes all install at once."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
    if 0 <= soft < wanted:
        # Some kernels allow less than the hard limit. LimitedSocket then keeps to the old one.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class LimitedSocket(socket.socket):
    """A listening socket that turns a client away unless there is room for it and for its download."""

    def __init__(self, bound: socket.socket, *, uses_tls: bool) -> None:
        super().__init__(fileno=bound.detach())
        soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        files = _MOST_FILES if soft == resource.RLIM_INFINITY else soft
        self._capacity = max((files - RESERVED_FILES) // 2, 1)
        self._uses_tls = uses_tls
        self._clients: WeakSet[socket.socket] = WeakSet()

    def accept(self) -> tuple[socket.socket, Any]:
        client, address = super().accept()
        if len(self._clients) >= self._capacity:
            self._clients = WeakSet(each for each in self._clients if each.fileno() >= 0)
        if len(self._clients) < self._capacity:
            self._clients.add(client)
            return client, address
        log.warning("%s is refused: 'ulimit -Hn' allows only %d connections", address[0], self._capacity)
        self._turn_away(client)
        # To asyncio, this means that nobody was waiting.
        raise BlockingIOError

    def _turn_away(self, client: socket.socket) -> None:
        with client, suppress(OSError):
            client.setblocking(False)
            if not self._uses_tls:
                client.send(_BUSY)
            # Closing with the request unread would reset the connection, and lose the answer.
            client.recv(2**16)
