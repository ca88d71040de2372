"""run_exports are in run_exports.json (CEP 12) and in the shards (CEP 21)."""

import json

import msgpack
import pytest
import requests
import zstandard
from unit.channel.support import as_released, listed, snapshot

from channelsmith.channel.amend import yank
from channelsmith.channel.folder import FolderStore
from channelsmith.channel.publish import publish
from channelsmith.channel.server.background import serving
from channelsmith.channel.tokens import add_token
from channelsmith.channel.verify import verify

EXPORTS = {"strong": ["lib >=1.0,<2"], "weak_constrains": ["other <3"]}


def in_file(channel, place="linux-64"):
    document = json.loads((channel / place / "run_exports.json").read_text())
    assert document["info"]["subdir"] == place.rpartition("/")[2]
    return {
        file: each["run_exports"]
        for file, each in (document["packages"] | document["packages.conda"]).items()
    }


def in_shards(channel):
    keys = FolderStore(channel).named_shards("linux-64")
    shards = [msgpack.unpackb(zstandard.decompress((channel / key).read_bytes())) for key in keys]
    records = [item for shard in shards for item in (shard["packages"] | shard["packages.conda"]).items()]
    return {file: record["run_exports"] for file, record in records}


def test_both_indexes_hold_them_and_a_yank_changes_only_the_shards(make, channel):
    publish([make("lib", exports=EXPORTS), make("plain", suffix=".tar.bz2")], channel)
    expected = {"lib-1.0-0.conda": EXPORTS, "plain-1.0-0.tar.bz2": {}}
    assert in_file(channel) == in_shards(channel) == expected and in_file(channel, "noarch") == {}
    yank(channel, ["lib"])
    assert in_file(channel) == expected and list(in_shards(channel)) == ["plain-1.0-0.tar.bz2"]


@pytest.mark.parametrize("exports", [["lib"], {"weak": "lib"}, {"weak": ["\ud800"]}])
def test_malformed_ones_are_left_out_with_a_warning(make, channel, caplog, exports):
    publish([make(exports=exports)], channel)
    assert in_shards(channel) == {"demo-1.0-0.conda": {}} and "malformed info/run_exports.json" in caplog.text


@pytest.mark.parametrize("by", ["publish", "repair"])
def test_an_earlier_releases_channel_verifies_as_it_is_and_gets_them_with_a_change(make, channel, by):
    publish([package := make("lib", exports=EXPORTS)], channel)
    publish([package], channel, "staging")
    before = snapshot(as_released(channel))
    FolderStore(channel).change(lambda change: None)
    assert verify(channel).findings == [] and snapshot(channel) == before
    if by == "publish":
        publish([make("more", subdir="noarch", noarch="generic")], channel)
    assert verify(channel, repair=by == "repair").findings == []
    assert in_file(channel, "label/staging/linux-64") == in_shards(channel) == {package.name: EXPORTS}
    assert list(listed(channel)) == [package.name]


def test_verify_finds_and_repairs_a_lost_file(make, channel):
    publish([make(exports=EXPORTS)], channel)
    (channel / "linux-64/run_exports.json").unlink()
    assert [finding.id for finding in verify(channel).findings] == ["index-missing"]
    assert verify(channel, repair=True).findings == []


def test_the_server_serves_them(make, channel):
    publish([make(exports=EXPORTS)], channel)
    token = add_token(channel, "reader", "read")
    with serving(channel) as base:
        answer = requests.get(f"{base}/t/{token}/ourchannel/linux-64/run_exports.json")
    assert answer.json()["packages.conda"] == {"demo-1.0-0.conda": {"run_exports": EXPORTS}}
