"""Headless Chromium, driven over its DevTools pipe. It can resolve no host but loopback.

To renew the picture in the docs:
    .venv/bin/python tests/integration/channel/browser.py CHANNEL docs/images/channel-page.png
"""

import base64
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from channelsmith.channel.server.background import serving
from channelsmith.channel.tokens import add_token

_FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--no-first-run",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *(["--no-sandbox"] if os.getuid() == 0 else []),
)


class Tab:
    def __init__(self, pipe):
        self._pipe, self._unread, self._calls, self._session = pipe, b"", 0, {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params, **self._session}
        self._pipe.sendall(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != self._calls:
            pass
        assert "error" not in message, message
        return message["result"]

    def value(self, script):
        answer = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True, userGesture=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    @contextmanager
    def loading(self):
        before = len(self.seen("Page.loadEventFired"))
        yield
        while len(self.seen("Page.loadEventFired")) == before:
            self._receive()

    def open(self, url):
        with self.loading():
            self.call("Page.navigate", url=url)

    def screenshot(self, path, width=1200):
        def resize(height):
            self.call(
                "Emulation.setDeviceMetricsOverride",
                width=width,
                height=height,
                deviceScaleFactor=1,
                mobile=False,
            )

        resize(100)
        resize(self.value("document.documentElement.scrollHeight"))
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = self._pipe.recv(2**16)
            assert chunk, "Chromium closed its pipe"
            self._unread += chunk
        raw, _, self._unread = self._unread.partition(b"\0")
        if "method" in (message := json.loads(raw)):
            self.events.append(message)
        return message


@contextmanager
def chromium_tab():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "this needs Chromium: apt-get install chromium"
    ours, theirs = socket.socketpair()
    ours.settimeout(120)
    with ours, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # Chromium wants its pipe on descriptors 3 and 4.
        command = [
            "sh",
            "-c",
            'exec "$@" 3<&0 4>&0 </dev/null',
            "sh",
            program,
            *_FLAGS,
            f"--user-data-dir={profile}",
        ]
        with theirs:
            process = subprocess.Popen(command, stdin=theirs, stderr=subprocess.DEVNULL)
        try:
            yield Tab(ours)
        finally:
            process.terminate()
            process.wait(30)


def photograph(channel, picture):
    """The page needs only the catalog and the evidence; a copy of those spares the real channel a token."""
    with tempfile.TemporaryDirectory() as scratch:
        # Laid out as in a project, so that the commands on the page name no temporary folder.
        copy = Path(scratch) / "dist" / channel.name
        Path(scratch, "channel.yaml").touch()
        shutil.copytree(
            channel / ".channelsmith",
            copy / ".channelsmith",
            ignore=shutil.ignore_patterns("tokens.json", "work", "incoming"),
        )
        token = add_token(copy, "camera", "read")
        with serving(copy) as base, chromium_tab() as tab:
            tab.open(f"{base}/t/{token}/{channel.name}/")
            tab.screenshot(picture)


if __name__ == "__main__":
    photograph(*map(Path, sys.argv[1:]))
