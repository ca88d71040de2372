"""Publishing to a server carries and warns of the same things as publishing to a folder."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests
from unit.channel.destinations import UPDATE
from unit.channel.support import listed, prove, snapshot

from channelsmith.channel.amend import Correction, patch, yank
from channelsmith.channel.destination import open_destination
from channelsmith.channel.history import history
from channelsmith.channel.publish import publish
from channelsmith.channel.server.background import serving
from channelsmith.channel.tokens import add_token
from channelsmith.channel.upload import upload
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import sha256_of


@pytest.fixture
def url(channel):
    channel.mkdir()
    with serving(channel) as base:
        yield f"{base}/t/{add_token(channel, 'ci', 'write')}/ourchannel"


@pytest.fixture
def source(tmp_path, make):
    """A channel with rules, in which `old` is yanked and `fixed` is patched."""
    folder = tmp_path / "source"
    open_destination(folder).update(UPDATE)
    publish([make("old"), make("fixed")], folder)
    yank(folder, ["old"], reason="wrong gradients")
    patch(folder, ["fixed"], Correction(depends=["numpy <2"]), "NumPy 2")
    return folder


def test_yanks_patches_and_rules_go_along(url, channel, source):
    files = sorted(source.glob("linux-64/*.conda"))
    assert "is yanked" in upload(files, url)[1].warnings[0]
    assert {file: record["depends"] for file, record in listed(channel).items()} == {
        files[0].name: ["numpy <2"]
    }
    assert open_destination(channel).catalog().rules == UPDATE.rules
    assert ("yank", "token ci", "wrong gradients") in [(e.action, e.who, e.reason) for e in history(channel)]

    yank(source, ["fixed"])
    assert [each.status for each in upload(files, url)] == ["unchanged", "unchanged"]
    assert listed(channel) == {}


def test_only_what_skips_the_gate_is_warned_of_and_logged(url, channel, make, tmp_path):
    builder, (app, lib, bare) = (
        tmp_path / "builder",
        (make("app", depends=["lib"]), make("lib"), make("bare")),
    )
    nan = {"checks": [{"max_error": float("nan")}]}
    prove(builder, lib, "ran-cpu", details=nan)
    prove(builder, app, "ran-cpu", installed_with={"lib": sha256_of(lib)})
    outcomes = upload([app, lib, bare], url, evidence_from=builder)
    assert [len(each.warnings) for each in outcomes] == [0, 0, 1] and "untested" in outcomes[2].warnings[0]
    events = {event.subjects[0]: event.details for event in history(channel) if event.action == "publish"}
    assert list(events)[-1] == outcomes[0].path and events[outcomes[2].path] == outcomes[2].warnings


def test_a_twin_is_refused_before_anything_is_sent(url, channel, make):
    publish([make(suffix=".tar.bz2")], channel)
    before = snapshot(channel)
    with pytest.raises(ChannelsmithError, match=r"409.*would take the place of"):
        upload([make("first"), make()], url)
    assert snapshot(channel) == before


def test_a_bad_provenance_publishes_nothing(url, channel, make):
    package, before = make(), snapshot(channel)
    of_another = json.dumps({"evidence": json.dumps({"format": 2, "sha256": "0" * 64, "file": "x"})})
    for status, head, length in [(422, of_another, len(of_another)), (400, "{", 1), (400, "", -1)]:
        answer = requests.put(
            f"{url}/linux-64/{package.name}",
            data=head.encode() + package.read_bytes(),
            headers={"x-channelsmith-provenance-bytes": str(length)},
        )
        assert answer.status_code == status, answer.text
    assert requests.post(f"{url}/api/v1/provenance/linux-64/{package.name}", json={}).status_code == 422
    assert snapshot(channel) == before


def test_run_exports_of_an_upload_are_served(url, make):
    exports = {"weak": ["demo >=1"]}
    upload([make(files={"info/run_exports.json": json.dumps(exports).encode()})], url, "staging")
    served = requests.get(f"{url}/label/staging/linux-64/run_exports.json").json()
    assert served["packages.conda"]["demo-1.0-0.conda"]["run_exports"] == exports


def test_what_an_older_server_cannot_take_is_named(source):
    files, received = sorted(source.glob("linux-64/*.conda")), {}
    prove(source, files[0], "audited")
    prove(source, files[0], "ran-gpu", compared=False)

    class FirstVersion(BaseHTTPRequestHandler):
        def do_POST(self):
            received[self.path.rpartition("/")[2]] = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()
            answer = {"status": "published", "sha256": self.headers["X-Checksum-Sha256"]}
            self.wfile.write(json.dumps(answer).encode())

        do_PUT = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), FirstVersion) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        fixed, old = upload(files, f"http://127.0.0.1:{server.server_port}/ourchannel")
        server.shutdown()
    assert "without its patch" in fixed.warnings[0] and "without its yank" in old.warnings[0]
    assert all(received[file.name] == file.read_bytes() for file in files)
    evidence = json.loads(received["evidence"])
    assert (evidence["format"], [proof["level"] for proof in evidence["proofs"]]) == (1, ["audited"])
