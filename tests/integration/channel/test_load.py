"""600 slow downloads at once, on loopback, from a server with few open files to spare."""

import resource
import socket
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest
import requests
from integration.channel.rig import make_large_package, served, wait_until

from channelsmith.channel.publish import publish
from channelsmith.channel.server.capacity import RESERVED_FILES, raise_open_file_limit
from channelsmith.channel.tokens import add_token

DOWNLOADS = 600


def status_of(connection):
    try:
        return connection.recv(12)[9:].decode()
    except ConnectionResetError:
        # The refusal was sent before the request arrived.
        return "503"


@pytest.mark.parametrize(("hard", "accepted"), [(4096, DOWNLOADS), (1024, (1024 - RESERVED_FILES) // 2)])
def test_slow_downloads_are_served_or_refused_in_one_line_each(stocked, tmp_path, hard, accepted):
    raise_open_file_limit()
    path = publish([make_large_package(tmp_path, 8)], stocked)[0].path
    route = f"/t/{add_token(stocked, 'nodes', 'read')}/ourchannel/{path}"
    with served(
        stocked, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard))
    ) as server:
        with ExitStack() as stack:
            connections = [stack.enter_context(socket.socket()) for _ in range(DOWNLOADS)]
            for connection in connections:
                connection.settimeout(60)
                # Small buffers at our end keep each download unfinished, with its file open.
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
                connection.connect(("127.0.0.1", server.port))
                connection.sendall(f"GET {route} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
            assert Counter(map(status_of, connections)) == Counter(
                {"200": accepted, "503": DOWNLOADS - accepted}
            )
        log = server.log.read_text()
        wait_until(lambda: len(list(Path(f"/proc/{server.process.pid}/fd").iterdir())) < 30, "room")
        assert requests.get(server.base + route).content == (stocked / path).read_bytes()
    assert log.count("is refused") == DOWNLOADS - accepted and "Traceback" not in server.log.read_text()
