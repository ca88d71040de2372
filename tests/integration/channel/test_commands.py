"""The channel's commands, as a user types them."""

import hashlib
import json
import random
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests
from integration.channel.rig import free_ports, make_certificate, make_large_package, over_http, served
from packages import make_package
from unit.channel.support import listed, prove, snapshot

from channelsmith.channel import connection, upload
from channelsmith.channel.publish import publish
from channelsmith.channel.server.background import serving
from channelsmith.channel.tokens import add_token
from channelsmith.package.evidence import EvidenceStore
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import sha256_of


def test_a_packages_life_with_no_project(channelsmith, tmp_path):
    def run(*arguments, **options):
        return channelsmith(*arguments, cwd=tmp_path, **options)

    channel, at = tmp_path / "our channel é", ("--channel", "our channel é")
    package = make_package(tmp_path, build="cuda130_h0abc_0")
    outcome = json.loads(run("publish", package, "--to", at[1], "--label", "staging", "--json").stdout)
    path = f"linux-64/{package.name}"
    assert outcome == {"packages": [{"path": path, "sha256": sha256_of(package), "status": "published"}]}

    prove(channel, package, "ran-cpu")
    assert "stack cuda130 needs 'ran-gpu'" in run("promote", "demo", *at, expect=1).stderr
    run("promote", "demo", *at, "--override", "no GPU\nthis week")
    run("patch", "demo", *at, "--depends", "numpy <2", "--reason", "NumPy 2")
    assert run("yank", "demo", *at).stdout == f"yanked {path}\n"
    run("yank", "demo", *at, "--undo")
    assert listed(channel)[package.name]["depends"] == ["numpy <2"]
    run("verify", channel)

    token = run("token", "add", "ci", *at, "--scope", "write", "--expires", "30d").stdout
    assert len(token.split()) == 1
    run("token", "revoke", "ci", *at)
    tokens, log = run("token", "list", *at).stdout, run("log", channel).stdout
    assert tokens.splitlines()[1].split()[:3] == ["ci", "write", "revoked"]
    assert "reason: no GPU this week" in log and token.strip() not in tokens + log
    actions = [event["action"] for event in json.loads(run("log", channel, "--json").stdout)["events"]]
    assert actions == ["publish", "promote", "patch", "yank", "unyank", "token-add", "token-revoke"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("publish absent-1-0.conda --to new", "no such file"),
        ("publish demo-1.0-0.conda --to demo-1.0-0.conda", "is a file"),
        ("publish demo-1.0-0.conda --to http://127.0.0.1:1", "names no channel"),
        ("publish demo-1.0-0.conda --to http://127.0.0.1:1/t/secret", "names no channel"),
        ("publish demo-1.0-0.conda --to ftp://127.0.0.1/x", "cannot reach"),
        ("yank demo --channel new", "is not a channel"),
        ("serve new", "is not a folder"),
        ("serve .", "no channel"),
        ("serve . --max-upload lots", "not a size"),
        ("serve . --tls-cert absent --tls-key absent", "cannot use absent"),
        ("token add ci --channel new --expires soon", "not a duration"),
    ],
)
def test_bad_usage_is_named_and_makes_nothing(channelsmith, tmp_path, arguments, message):
    package = make_package(tmp_path)
    assert message in channelsmith(*arguments.split(), cwd=tmp_path, expect=2).stderr
    assert list(tmp_path.iterdir()) == [package]


def test_upload_over_tls_with_progress_and_evidence(channelsmith, stocked, tmp_path):
    source, package = tmp_path / "builder", make_package(tmp_path, "sent")
    publish([package], source, "staging")
    prove(source, package, "ran-gpu")
    cert, key = make_certificate(tmp_path)
    token = add_token(stocked, "builder", "write")
    with served(stocked, "--tls-cert", cert, "--tls-key", key) as server:
        url = f"https://127.0.0.1:{server.port}/ourchannel/label/staging"
        command = ("publish", source / "label/staging/linux-64" / package.name, "--to", url)
        env = {"CHANNELSMITH_TOKEN": token}
        assert "is not trusted" in channelsmith(*command, env=env, expect=1).stderr

        env["CONDA_SSL_VERIFY"] = str(cert)
        first, again = channelsmith(*command, env=env), channelsmith(*command, env=env)
        assert first.stdout.startswith("published") and "100%" in first.stderr
        assert again.stdout.startswith("unchanged") and "Uploading" not in again.stderr
        assert list(listed(over_http(url, auth=("", token), verify=cert))) == [package.name]
    assert EvidenceStore(stocked).level(sha256_of(package)) == "ran-gpu"


def test_refusals_come_before_anything_is_sent(channelsmith, stocked, tmp_path):
    tokens = {scope: add_token(stocked, scope, scope) for scope in ("read", "write")}
    fine, clashing = make_package(tmp_path, "fine"), make_package(tmp_path, "app", depends=["other"])
    with (huge := tmp_path / "huge-1-0.conda").open("wb") as sparse:
        sparse.truncate(50 * 2**30)
    before = snapshot(stocked)
    with served(stocked, "--max-upload", "1M") as server:
        url = f"{server.base}/ourchannel"
        for token, package, message in [
            ("", fine, "Put a write token into CHANNELSMITH_TOKEN"),
            (tokens["read"], fine, "may only read"),
            (tokens["write"], huge, "limit of 1 MiB"),
            (tokens["write"], clashing, "other bytes"),
        ]:
            result = channelsmith(
                "publish", fine, package, "--to", url, env={"CHANNELSMITH_TOKEN": token}, expect=1
            )
            assert message in result.stderr and "Uploading" not in result.stderr
        # With no length announced, the limit is met on the way.
        chunks = iter([bytes(2**20), b"x"])
        answer = requests.put(f"{url}/linux-64/huge-1-0.conda", data=chunks, auth=("", tokens["write"]))
        assert answer.status_code == 413
    huge.unlink()
    assert snapshot(stocked) == before


def test_an_upload_outlasts_a_cut_connection_a_busy_gateway_and_a_lost_answer(stocked, tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "FIRST_PAUSE_SECONDS", 0)
    package = make_package(tmp_path, "sent", files={"data": random.Random(2).randbytes(3 * 2**20)})
    mishaps = ["cut", "busy", "lost answer"]

    class Gateway(BaseHTTPRequestHandler):
        def do_POST(self):
            mishap = mishaps.pop(0) if mishaps and self.command == "PUT" else None
            body = self.rfile.read(1000 if mishap == "cut" else int(self.headers["Content-Length"]))
            if mishap == "busy":
                self.send_error(503)
            elif mishap != "cut":
                answer = requests.request(self.command, base + self.path, data=body, headers=self.headers)
                if mishap is None:
                    self.send_response(answer.status_code)
                    self.end_headers()
                    self.wfile.write(answer.content)

        do_PUT = do_POST

    token = add_token(stocked, "builder", "write")
    with serving(stocked) as base, ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as gateway:
        threading.Thread(target=gateway.serve_forever, daemon=True).start()
        upload.upload([package], f"http://127.0.0.1:{gateway.server_port}/t/{token}/ourchannel")
        gateway.shutdown()
    assert mishaps == [] and listed(stocked)[package.name]["sha256"] == sha256_of(package)
    with pytest.raises(ChannelsmithError, match="the connection failed, 4 times"):
        upload.upload([package], f"http://127.0.0.1:{free_ports(1)[0]}/ourchannel")


def test_the_server_stops_cleanly_in_the_middle_of_a_download(stocked, tmp_path):
    path, token = (
        publish([make_large_package(tmp_path, 40)], stocked)[0].path,
        add_token(stocked, "slow", "read"),
    )
    with served(stocked) as server:
        stalled = requests.get(f"{server.base}/t/{token}/ourchannel/{path}", stream=True)
    stalled.close()
    assert server.process.returncode == 0 and "Traceback" not in server.log.read_text()


_REPORTING_PEAK = """
import atexit, pathlib, sys
from channelsmith.cli.main import main
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
main()
"""


def peak_megabytes(status):
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


@pytest.mark.parametrize("megabytes", [100, pytest.param(2100, marks=pytest.mark.full)])
def test_memory_stays_flat(stocked, tmp_path, megabytes):
    token, peaks = add_token(stocked, "builder", "write"), []
    with served(stocked) as server:
        url = f"{server.base}/t/{token}/ourchannel"
        for size in (8, megabytes):
            package = make_large_package(tmp_path, size)
            command = [sys.executable, "-c", _REPORTING_PEAK, "publish", package, "--to", url]
            client = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            with requests.get(f"{url}/linux-64/{package.name}", stream=True) as answer:
                assert hashlib.file_digest(answer.raw, "sha256").hexdigest() == sha256_of(package)
            statuses = (client, Path(f"/proc/{server.process.pid}/status").read_text())
            peaks.append(list(map(peak_megabytes, statuses)))
            package.unlink()
    shutil.rmtree(stocked)
    print(f"peak MiB of client and server, with 8 and {megabytes} MiB: {peaks}")
    assert all(large - small < 30 for small, large in zip(*peaks, strict=True)), peaks
