import hashlib
import http.client
import random
import socket
import time
from urllib.parse import urlsplit

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st
from packages import make_package
from unit.channel.support import FORMS, listed, snapshot

from channelsmith.channel.history import history
from channelsmith.channel.publish import publish
from channelsmith.channel.server.background import serving
from channelsmith.channel.server.downloads import Download, requested_span
from channelsmith.channel.tokens import add_token, revoke_token
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.progress import log

PACKAGE = "linux-64/demo-1.0-0.conda"


class Site:
    def __init__(self, folder, base):
        self.folder, self.base = folder, base
        self.tokens = {scope: add_token(folder, scope, scope) for scope in ("read", "write")}
        self.content = (folder / PACKAGE).read_bytes()

    def ask(self, key, method="GET", scope="read", **options):
        return requests.request(method, f"{self.base}/t/{self.tokens[scope]}/ourchannel/{key}", **options)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "ourchannel"
    publish([make_package(folder.parent, files={"data": random.Random(1).randbytes(700_000)})], folder)
    with serving(folder) as base:
        yield Site(folder, base)


def test_every_way_to_give_a_token(site):
    token, url = site.tokens["read"], f"{site.base}/ourchannel/{PACKAGE}"
    assert site.ask(PACKAGE).content == site.ask(PACKAGE, scope="write").content == site.content
    for options in (
        {"auth": ("anybody", token)},
        {"auth": (token, "")},
        {"headers": {"Authorization": f"Bearer {token}"}},
    ):
        assert requests.get(url, **options).content == site.content


@pytest.mark.parametrize(
    "key", ["", "packages/demo", PACKAGE, "linux-64/absent-1-0.conda", *(f"noarch/{f}" for f in FORMS)]
)
def test_without_a_token_nothing_is_read_and_nothing_learnt(site, key):
    url = f"{site.base}/ourchannel/{key}"
    answers = [
        requests.get(url),
        requests.head(url),
        requests.put(url, data=b"x"),
        requests.get(url, headers={"If-None-Match": "*"}),
        requests.get(f"{site.base}/t/wrong/ourchannel/{key}"),
        requests.get(f"{site.base}/t//ourchannel/{key}"),
        *(
            requests.get(url, headers={"Authorization": value})
            for value in ("Bearer", "Basic !é", "Basic /w==", "Basic Og==")
        ),
    ]
    assert {answer.status_code for answer in answers} == {401}
    assert answers[0].headers["WWW-Authenticate"].startswith("Basic")


def test_health_needs_no_token_and_tells_only_that(site):
    assert requests.get(f"{site.base}/health").json() == {"status": "ok"}
    index = site.folder / "noarch/repodata.json"
    aside = index.rename(index.with_name("aside"))
    assert requests.get(f"{site.base}/health").status_code == 503
    aside.rename(index)


def test_health_notices_an_index_that_only_its_publisher_can_read(site):
    index = site.folder / "linux-64/repodata.json.zst"
    mode = index.stat().st_mode
    index.chmod(0o600)
    answer = requests.get(f"{site.base}/health")
    index.chmod(mode)
    assert answer.status_code == 503 and "linux-64" not in answer.text
    assert requests.get(f"{site.base}/health").ok


@pytest.mark.parametrize("error", [PermissionError(13, "Permission denied"), KeyError("unforeseen")])
def test_a_failure_in_the_server_is_a_500_and_one_line(site, monkeypatch, caplog, error):
    def fail(self):
        raise error

    monkeypatch.setattr(Download, "_open", fail)
    monkeypatch.setattr(log, "propagate", True)
    with requests.Session() as kept_alive:
        url = f"{site.base}/t/{site.tokens['read']}/ourchannel/{PACKAGE}"
        answer = kept_alive.get(url)
        # The log is written after the answer, but before the next one.
        kept_alive.get(f"{site.base}/health")
    assert answer.status_code == 500 and "its log says why" in answer.text
    assert [(error.args[-1] in each.message, each.exc_info) for each in caplog.records] == [(True, None)]


def test_tokens_start_and_stop_working_with_no_restart(site):
    url = f"{site.base}/t/{add_token(site.folder, 'passing', 'read')}/ourchannel/noarch/repodata.json"
    with requests.Session() as kept_alive:
        assert kept_alive.get(url).status_code == 200
        revoke_token(site.folder, "passing")
        assert kept_alive.get(url).status_code == 401


def test_an_unreadable_token_store_admits_nobody(site):
    path = site.folder / ".channelsmith/tokens.json"
    good = path.read_bytes()
    path.write_bytes(good[:20])
    assert site.ask(PACKAGE).status_code == requests.get(f"{site.base}/health").status_code == 503
    path.write_bytes(good)
    assert site.ask(PACKAGE).status_code == 200


@pytest.mark.parametrize(
    "key",
    [
        ".channelsmith/tokens.json",
        "linux-64/../.channelsmith/tokens.json",
        "linux-64/%2e%2e%2f.channelsmith%2ftokens.json",
        "label/../linux-64/demo-1.0-0.conda",
        "../demo-1.0-0.conda",
        "/etc/hostname",
        "linux-64/",
        "linux-64/%00.conda",
        "linux-64/" + "x" * 3000 + ".conda",
        "notes.txt",
        "linux-64/link-1-0.conda",
        "osx-64/demo-1.0-0.conda",
        "linux-ppc64le/repodata.json",
    ],
)
def test_only_the_channels_own_files_are_served(site, key):
    planted = [site.folder / name for name in ("notes.txt", "linux-64/link-1-0.conda", "osx-64")]
    planted[0].write_text("private")
    planted[1].symlink_to(site.folder / ".channelsmith/tokens.json")
    planted[2].symlink_to(site.folder.parent)
    # requests would tidy the path before sending it.
    connection = http.client.HTTPConnection(urlsplit(site.base).netloc)
    connection.request("GET", f"/t/{site.tokens['write']}/ourchannel/{key}")
    status = connection.getresponse().status
    connection.close()
    for path in planted:
        path.unlink()
    assert status == 404


def test_head_and_conditional_requests(site):
    head = site.ask(PACKAGE, "HEAD")
    assert (head.content, int(head.headers["Content-Length"])) == (b"", len(site.content))
    etag, date = head.headers["ETag"], head.headers["Last-Modified"]
    for headers, status in [
        ({"If-None-Match": etag}, 304),
        ({"If-None-Match": f'"other", W/{etag}'}, 304),
        ({"If-Modified-Since": date}, 304),
        ({"If-None-Match": '"other"', "If-Modified-Since": date}, 200),
        ({"If-Modified-Since": "Mon, 01 Jan 2001 00:00:00 GMT"}, 200),
        ({"If-Modified-Since": "yesterday"}, 200),
        ({"Range": "bytes=5-", "If-Range": etag}, 206),
        ({"Range": "bytes=5-", "If-Range": date}, 206),
        ({"Range": "bytes=5-", "If-Range": '"other"'}, 200),
        ({"Range": f"bytes={len(site.content)}-"}, 416),
        ({"Range": "bytes=0-1,5-6"}, 200),
        ({"Range": "bytes=9-3"}, 200),
    ]:
        assert site.ask(PACKAGE, headers=headers).status_code == status, headers


@pytest.mark.parametrize(
    ("header", "part"),
    [
        ("0-0", slice(1)),
        ("300000-", slice(300_000, None)),
        ("-7", slice(-7, None)),
        ("9-99999999", slice(9, None)),
    ],
)
def test_ranges(site, header, part):
    answer = site.ask(PACKAGE, headers={"Range": f"bytes={header}"})
    span = range(len(site.content))[part]
    assert answer.content == site.content[part]
    assert answer.headers["Content-Range"] == f"bytes {span[0]}-{span[-1]}/{len(site.content)}"


@given(st.from_regex(r"bytes=\d{0,3}-\d{0,3}", fullmatch=True) | st.text(), st.integers(0, 500))
def test_a_range_never_leaves_the_file(header, size):
    assert set(requested_span(header, size) or ()) <= set(range(size))


def test_a_cached_index_is_stale_straight_after_a_publish(site, make):
    old = site.ask("linux-64/repodata.json.zst")
    assert "max-age=0" in old.headers["Cache-Control"]
    publish([make("fresh")], site.folder)
    for headers in (
        {"If-None-Match": old.headers["ETag"]},
        {"If-Modified-Since": old.headers["Last-Modified"]},
    ):
        assert site.ask("linux-64/repodata.json.zst", headers=headers).status_code == 200
    assert "fresh-1.0-0.conda" in listed(lambda key: site.ask(key).content)


def test_a_plain_put_publishes_and_is_logged_under_the_tokens_name(site, make):
    package = make("sent", version="1+cu130")
    key = f"label/staging/linux-64/{package.name}"
    statuses = [site.ask(key, "PUT", "write", data=package.read_bytes()).status_code for _ in range(2)]
    assert statuses == [201, 200]
    assert list(listed(lambda key: site.ask(key).content, "label/staging/linux-64")) == [package.name]
    assert history(site.folder)[-1].who == "token write"


def test_refused_uploads_change_nothing_and_show_no_server_path(site, make):
    good, before = make("other").read_bytes(), snapshot(site.folder)
    key, wrong_hash = "linux-64/other-1.0-0.conda", {"X-Checksum-Sha256": hashlib.sha256().hexdigest()}
    unknown = {"format": 1, "sha256": "../tokens", "file": "x", "proofs": [{"level": "ran-gpu"}]}
    for status, answer in [
        (403, site.ask(key, "PUT", "read", data=good)),
        (403, site.ask("api/v1/evidence", "POST", "read", json=unknown)),
        (409, site.ask(PACKAGE, "PUT", "write", data=make().read_bytes())),
        (422, site.ask(key, "PUT", "write", data=good[:-30])),
        (422, site.ask(key, "PUT", "write", data=good, headers=wrong_hash)),
        (422, site.ask("linux-ppc64le/other-1.0-0.conda", "PUT", "write", data=good)),
        (422, site.ask(f"label/noarch/{key}", "PUT", "write", data=good)),
        (422, site.ask("api/v1/evidence", "POST", "write", json=unknown)),
        (422, site.ask("api/v1/evidence", "POST", "write", data=b"[" * 100_000)),
        (400, site.ask("api/v1/offer", "POST", "write", data=b"{")),
        (400, site.ask("linux-64/repodata.json", "PUT", "write", data=b"{}")),
        (405, site.ask(PACKAGE, "DELETE", "write")),
    ]:
        assert answer.status_code == status, answer.text
        assert str(site.folder.parent) not in answer.text
    assert snapshot(site.folder) == before


def start_upload(site, length):
    connection = socket.create_connection(("127.0.0.1", urlsplit(site.base).port), timeout=20)
    path = f"/t/{site.tokens['write']}/ourchannel/linux-64/big-1-0.conda"
    connection.sendall(f"PUT {path} HTTP/1.1\r\nHost: x\r\nContent-Length: {length}\r\n\r\n".encode())
    return connection


def test_an_oversized_upload_is_refused_before_its_first_byte(site):
    with start_upload(site, 5 * 2**30) as connection, connection.makefile("rb") as stream:
        answer = stream.read()
    assert answer.startswith(b"HTTP/1.1 413") and b"limit of 4 GiB" in answer


def test_an_upload_survives_other_commands_and_leaves_nothing_when_it_breaks_off(site, make):
    def wait_until(condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    incoming = site.folder / ".channelsmith" / "incoming"
    with start_upload(site, 1000):
        wait_until(lambda: any(incoming.glob("*/*/big-1-0.conda")))
        publish([make("meanwhile")], site.folder)
        assert any(incoming.glob("*/*/big-1-0.conda"))
    wait_until(lambda: not any(incoming.iterdir()))


def test_the_server_stops_with_its_block_and_a_taken_port_is_a_plain_error(site, channel):
    channel.mkdir()
    with pytest.raises(ChannelsmithError, match="cannot listen"), serving(channel, urlsplit(site.base).port):
        pass
    with serving(channel) as base:
        assert base.startswith("http://127.0.0.1:") and requests.get(f"{base}/health").ok
    with pytest.raises(requests.ConnectionError):
        requests.get(f"{base}/health")
