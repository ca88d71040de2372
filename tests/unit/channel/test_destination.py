"""The channel that a run works on, as a folder and on a server. test_bucket.py has the bucket."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests
from unit.channel.destinations import UPDATE, check_a_whole_run
from unit.channel.support import listed, snapshot

from channelsmith.channel.destination import open_destination
from channelsmith.channel.history import history
from channelsmith.channel.publish import publish
from channelsmith.channel.publishing import publish_to, yank_from
from channelsmith.channel.rules import ProjectUpdate, Rules, StackRules
from channelsmith.channel.server.background import served_folder, serving
from channelsmith.channel.tokens import add_token, list_tokens
from channelsmith.util.errors import ChannelsmithError, InputError


@pytest.fixture
def address(channel):
    """Gives the served channel's address with a new token of that scope."""
    channel.mkdir()
    with serving(channel) as base:
        yield lambda scope: f"{base}/t/{add_token(channel, f'{scope}r', scope)}/ourchannel"


def test_a_whole_run_in_a_folder(channel, tmp_path):
    check_a_whole_run(open_destination(channel), tmp_path)


def test_a_whole_run_on_a_server_is_logged_under_the_tokens_name(address, channel, tmp_path):
    destination = open_destination(address("write"))
    assert "cst-" not in destination.location
    check_a_whole_run(destination, tmp_path)
    destination.update(ProjectUpdate(rules=Rules(stacks={"gpu": StackRules(evidence="ran-cpu")})))
    changes = [(event.action, event.who) for event in history(channel) if event.action != "token-add"]
    assert changes == [(action, "token writer") for action in ("publish", "promote", "set-rules")]


def test_a_yank_reaches_a_server_with_a_write_token(address, channel, make, channelsmith):
    publish([package := make()], channel)
    assert "may only read" in channelsmith("yank", "demo", "--channel", address("read"), expect=1).stderr
    writer = address("write")
    assert "Did you mean 'demo'" in channelsmith("yank", "dmeo", "--channel", writer, expect=1).stderr
    channelsmith("yank", f"linux-64/{package.name}", "--channel", writer, "--reason", "wrong")
    event = history(channel)[-1]
    assert (event.action, event.who, event.reason, listed(channel)) == ("yank", "token writer", "wrong", {})
    assert [each.changed for each in yank_from(writer, ["demo"], undo=True)] == [True]


def test_a_read_token_changes_nothing_and_gets_a_catalog_without_names(address, channel, make):
    path = publish([make()], channel, "staging")[0].path
    reader, writer = open_destination(address("read")), open_destination(address("write"))
    assert [event.who for event in reader.catalog().log] == ["an admin"]
    assert "@" in writer.catalog().log[0].who and reader.catalog().packages == writer.catalog().packages
    for change in (lambda: reader.update(UPDATE), lambda: reader.promote([path])):
        with pytest.raises(ChannelsmithError, match="may only read"):
            change()


def test_bad_requests_are_refused_and_change_nothing(address, channel):
    url, before = address("write"), snapshot(channel)
    climbing = {"rules": {"stacks": {"gpu": {"evidence": "built", "label": "../x"}}}}
    for status, route, options in [
        (400, "project", {"json": climbing}),
        (400, "project", {"json": {"a_later_key": 1}}),
        (400, "promote", {"json": {"paths": ["*"]}}),
        (400, "promote", {"data": b"["}),
        (422, "promote", {"json": {"paths": ["linux-64/absent-1-0.conda"]}}),
        (413, "promote", {"data": bytes(4 * 2**20 + 1)}),
    ]:
        answer = requests.post(f"{url}/api/v1/{route}", **options)
        assert answer.status_code == status and str(channel) not in answer.text, answer.text
    assert requests.get(f"{url}/api/v1/evidence/tokens").status_code == 400
    assert snapshot(channel) == before


def test_a_wrong_channel_name_is_named_as_the_cause(address, make):
    url = address("write").replace("ourchannel", "ourchanel")
    for attempt in (lambda: publish_to([make()], url), open_destination(url).catalog):
        with pytest.raises(ChannelsmithError, match="has no channel of that name") as refusal:
            attempt()
        assert refusal.value.advice == "Did you mean 'ourchannel'?"
    answer = requests.put(f"{url}/linux-64/demo-1.0-0.conda", data=b"x")
    assert answer.status_code == 404 and "Did you mean 'ourchannel'?" in answer.text


def test_an_older_server_is_to_be_upgraded():
    class WithoutTheseRoutes(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_error(405)

    with ThreadingHTTPServer(("127.0.0.1", 0), WithoutTheseRoutes) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        destination = open_destination(f"http://127.0.0.1:{server.server_port}/ourchannel")
        for attempt in (destination.catalog, lambda: destination.update(UPDATE)):
            with pytest.raises(ChannelsmithError, match="older channelsmith") as refusal:
                attempt()
            assert "upgrade channelsmith on the server" in refusal.value.advice
        server.shutdown()


@pytest.mark.parametrize("channel", ["ourchannel", "http://127.0.0.1:1/t/secret/ourchannel"])
def test_a_label_is_no_destination(channel, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="label") as refusal:
        open_destination(f"{channel}/label/staging/")
    assert "secret" not in refusal.value.message + refusal.value.advice
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("mistyped", ["ourchannel/noarch", "127.0.0.1:1/t/secret/ourchannel"])
def test_a_mistyped_folder_is_no_destination(channel, make, mistyped, monkeypatch):
    publish([make()], channel)
    monkeypatch.chdir(channel.parent)
    with pytest.raises(InputError) as refusal:
        open_destination(mistyped)
    assert refusal.value.advice.startswith("Did you mean") and "secret" not in refusal.value.advice


def test_a_temporary_token_may_only_read_and_is_stored_nowhere(channel, make):
    publish([make()], channel)
    before = snapshot(channel)
    with served_folder(channel) as served:
        url = f"{served.base_url}/t/{served.token}/ourchannel/linux-64/demo-1.0-0.conda"
        assert requests.get(url).ok and requests.put(url, data=b"x").status_code == 403
    assert snapshot(channel) == before and list_tokens(channel) == []
    assert [event.action for event in history(channel)] == ["publish"]
