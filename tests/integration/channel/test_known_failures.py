"""Ways in which channels are known to fail, each through the command line."""

import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests
from integration.channel.rig import Client, served
from packages import make_package
from unit.channel.support import listed, snapshot

from channelsmith.channel.tokens import add_token
from channelsmith.conda.settings import CondaSettings
from channelsmith.conda.solver import Record, Solver
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import sha256_of
from channelsmith.util.redact import redact


def test_channel_missing_noarch(channelsmith, tmp_path):
    channel = tmp_path / "ourchannel"
    channelsmith("publish", make_package(tmp_path), "--to", channel)
    assert listed(channel, "noarch") == {}

    shutil.rmtree(channel / "noarch")
    assert "noarch/repodata.json is missing" in channelsmith("verify", channel, expect=1).stdout
    with served(channel) as server:
        token = add_token(channel, "cluster", "read")
        assert Client("conda", tmp_path / "home").installed(server.base, token, "demo") == ["demo 1.0"]
    channelsmith("verify", channel)


def test_channel_missing_noarch_in_a_folder_that_another_tool_indexed(channelsmith, tmp_path):
    (tmp_path / "linux-64").mkdir()
    (tmp_path / "linux-64/repodata.json").write_text("{}")
    assert "noarch/repodata.json is missing" in channelsmith("verify", tmp_path, expect=1).stdout


def test_index_stale_after_overwrite(channelsmith, tmp_path):
    channel = tmp_path / "ourchannel"
    first = make_package(tmp_path / "first", depends=["numpy <2"])
    rebuilt = make_package(tmp_path / "second", depends=["numpy >2"])
    os.utime(rebuilt, ns=(0, first.stat().st_mtime_ns))
    channelsmith("publish", first, "--to", channel)
    before = snapshot(channel)
    assert "other bytes" in channelsmith("publish", rebuilt, "--to", channel, expect=1).stderr
    assert snapshot(channel) == before

    stored = channel / "linux-64" / first.name
    published_at = stored.stat().st_mtime_ns
    shutil.copyfile(rebuilt, stored)
    os.utime(stored, ns=(0, published_at))
    (finding,) = json.loads(channelsmith("verify", channel, "--json", expect=1).stdout)["findings"]
    assert finding["id"] == "package-changed" and first.name in finding["cause"]
    assert sha256_of(rebuilt) in finding["cause"]


def test_convert_keeps_old_subdir(channelsmith, tmp_path):
    channel, on_mac = tmp_path / "ourchannel", {"subdir": "osx-64", "platform": "osx", "arch": "x86_64"}
    channelsmith("publish", make_package(tmp_path / "osx-64", **on_mac), "--to", channel)
    before = snapshot(channel)
    for folder, changed in [
        ("linux-64", {}),
        ("linux-64", {"platform": "linux"}),
        ("out", {"platform": "linux"}),
    ]:
        converted = make_package(tmp_path / folder, **on_mac | changed)
        refusal = channelsmith("publish", converted, "--to", channel, expect=1).stderr
        assert "subdir osx-64" in refusal and "linux" in refusal
    assert snapshot(channel) == before

    proper = make_package(tmp_path / "linux-64", platform="linux", arch="x86_64")
    channelsmith("publish", proper, "--to", channel)
    assert listed(channel).keys() == listed(channel, "osx-64").keys()


@pytest.fixture
def failing_gateway():
    """Answers 504, or 400 for the channel `strict`, and quotes the whole request back as proxies do."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            quoted = f"{self.path} {self.headers.get('Authorization', '').removeprefix('Bearer')}"
            self.send_response(400 if "strict" in self.path else 504)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(quoted.encode())

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("address", "status"),
    [
        ("{}/t/dummy-secret/ourchannel", "504"),
        ("{}/t/dummy-secret/strict", "400"),
        ("me:dummy-secret@{}/strict", "400"),
    ],
)
def test_token_leaks_in_http_error_of_an_upload(channelsmith, tmp_path, failing_gateway, address, status):
    url = f"http://{address.format(failing_gateway)}"
    result = channelsmith("publish", make_package(tmp_path), "--to", url, "--json", expect=1)
    assert f"HTTP {status}" in result.stderr
    assert "dummy-secret" not in result.stdout + result.stderr


def test_token_leaks_in_http_error_of_a_download(failing_gateway, tmp_path, monkeypatch):
    monkeypatch.setenv("CHANNELSMITH_CACHE", str(tmp_path))
    channel = f"http://{failing_gateway}/t/dummy-secret/ourchannel"
    with pytest.raises(ChannelsmithError) as failure:
        Solver(CondaSettings()).fetch([Record(channel, "linux-64", "demo-1.0-0.conda", {"sha256": "0" * 64})])
    shown = redact(failure.value.message)
    assert "504" in shown and "demo-1.0-0.conda" in shown and "dummy-secret" not in shown


def test_token_leaks_in_the_servers_log(stocked):
    token = add_token(stocked, "cluster", "read")
    with served(stocked) as server:
        answers = [
            requests.get(f"{server.base}{path}", auth=auth, allow_redirects=False)
            for path, auth in [
                (f"/t/{token}/ourchannel", None),
                (f"/t/{token}/ourchannel/", None),
                (f"/%74/{token}/ourchannel/absent?token={token}", None),
                (f"/ourchannel/{token}/%0Aforged", (token, token)),
                ("/t/dummy-secret/ourchannel/", None),
                ("/dummy-secret/ourchannel/", ("me", "dummy-secret")),
            ]
        ]
    assert [answer.status_code for answer in answers] == [307, 200, 404, 404, 401, 401]
    log = server.log.read_text()
    assert log.count(" GET ") == len(answers) and "\nforged" not in log
    for text in (log, *(f"{answer.headers}{answer.text}" for answer in answers)):
        assert token not in text and "dummy-secret" not in text
    assert server.process.returncode == 0
