"""Several real users on one channel, each with umask 077. Taking their ids needs root."""

import os
import pwd
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from integration.channel import workers
from integration.channel.users import ALICE, BOB, PUBLISHERS, READER, ROOT, User, is_active
from packages import make_package
from unit.channel.support import listed, prove, snapshot

from channelsmith.channel.permissions import unreadable_index
from channelsmith.channel.prune import prune
from channelsmith.channel.publish import publish
from channelsmith.channel.tokens import add_token, revoke_token
from channelsmith.channel.verify import verify

pytestmark = pytest.mark.full


@pytest.fixture
def machine():
    assert os.geteuid() == 0, "these tests need root, to act as other users"
    # Other users cannot enter pytest's own folders.
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


def channel_of(machine, uid, gid, mode):
    (channel := machine / "ourchannel").mkdir()
    os.chown(channel, uid, gid)
    channel.chmod(mode)
    return channel


def package(machine, version, **index):
    (file := make_package(machine, version=version, **index)).chmod(0o644)
    return file


def succeeded(outcomes):
    return [getattr(outcome, "status", outcomes) for outcome in outcomes] == ["published"]


def test_root_publishes_to_a_new_label_of_a_users_channel_and_the_owner_goes_on(machine):
    channel = channel_of(machine, ALICE.uid, ALICE.uid, 0o755)
    first, second = package(machine, "1"), package(machine, "2")
    assert succeeded(ROOT.runs(publish, [first], channel, "new"))
    ROOT.runs(prove, channel, first, "audited")
    token = ROOT.runs(add_token, channel, "ci", "read")
    assert {(path.stat().st_uid, path.stat().st_gid) for path in channel.rglob("*")} == {
        (ALICE.uid, ALICE.uid)
    }
    assert succeeded(ALICE.runs(publish, [second], channel, "new"))
    assert ALICE.runs(prove, channel, first, "ran-cpu") is None and ALICE.runs(is_active, channel, token)
    assert len(READER.runs(listed, channel, "label/new/linux-64")) == 2
    assert READER.runs(verify, channel).findings == []


@pytest.mark.parametrize("mode", [0o2775, 0o770])
def test_a_second_publisher_of_the_group_can_do_all_that_the_first_can(machine, mode):
    channel = channel_of(machine, ALICE.uid, PUBLISHERS, mode)
    first = package(machine, "1")
    assert succeeded(BOB.runs(publish, [first], channel))
    BOB.runs(prove, channel, first, "audited")
    assert succeeded(ALICE.runs(publish, [package(machine, "2")], channel))
    alices, bobs = (
        ALICE.runs(add_token, channel, "alice", "read"),
        BOB.runs(add_token, channel, "bob", "read"),
    )
    assert BOB.runs(revoke_token, channel, "alice") is None
    assert [ALICE.runs(is_active, channel, token) for token in (alices, bobs)] == [False, True]
    assert ALICE.runs(prune, channel, keep=1, dry_run=False).removed == [f"linux-64/{first.name}"]
    assert {path.stat().st_gid for path in channel.rglob("*")} == {PUBLISHERS}
    assert (channel / ".channelsmith/tokens.json").stat().st_mode & 0o777 == 0o660
    assert BOB.runs(verify, channel).findings == []


def test_an_owner_outside_the_group_still_reads_what_its_members_write(machine):
    server = User(pwd.getpwnam("nobody").pw_uid)
    channel = channel_of(machine, server.uid, PUBLISHERS, 0o2770)
    assert succeeded(BOB.runs(publish, [package(machine, "1")], channel))
    assert server.runs(is_active, channel, BOB.runs(add_token, channel, "bob", "read"))
    assert len(server.runs(listed, channel)) == 1


@pytest.mark.parametrize("key", ["label/new/linux-64", "label/new/linux-64/shards", ".channelsmith/evidence"])
def test_a_folder_that_the_publisher_may_not_write_to_is_named_before_anything_changes(machine, key):
    channel, builder = channel_of(machine, ALICE.uid, ALICE.uid, 0o755), machine / "builder"
    first, second = package(machine, "1"), package(machine, "2")
    publish([first], channel, "new")
    prove(channel, first, "audited")
    prove(builder, second, "audited")
    os.chown(channel / key, 0, 0)
    before = snapshot(channel)
    refusal = ALICE.runs(publish, [second], channel, "new", evidence_from=builder)
    assert f"you may not write to {channel / key} " in refusal and snapshot(channel) == before
    assert [finding.id for finding in ALICE.runs(verify, channel).findings] == ["file-unwritable"]
    assert verify(channel, repair=True).findings == []
    assert succeeded(ALICE.runs(publish, [second], channel, "new", evidence_from=builder))


def test_revoking_works_even_while_an_interrupted_change_cannot_be_completed(machine):
    channel = channel_of(machine, ALICE.uid, ALICE.uid, 0o755)
    publish([package(machine, "1")], channel)
    token, second = add_token(channel, "leaked", "write"), package(machine, "2")
    for step in range(100):
        code = workers.exit_code_of(workers.with_fault, "kill", step, workers.publish_all, [second], channel)
        assert code == -signal.SIGKILL
        if (channel / ".channelsmith/work/plan.json").exists():
            break
    os.chown(channel / "linux-64", 0, 0)
    assert f"{channel / 'linux-64'} " in ALICE.runs(publish, [second], channel)
    assert ALICE.runs(revoke_token, channel, "leaked") is None and not is_active(channel, token)
    os.chown(channel / "linux-64", ALICE.uid, ALICE.uid)
    assert ALICE.runs(verify, channel).findings == [] and second.name in listed(channel)


def test_a_reader_who_is_shut_out_learns_which_file_it_is(machine):
    channel = channel_of(machine, ALICE.uid, ALICE.uid, 0o755)
    publish([package(machine, "1")], channel)
    (channel / "linux-64/repodata.json").chmod(0o640)
    assert READER.runs(unreadable_index, channel) == "linux-64/repodata.json"
    assert [finding.id for finding in READER.runs(verify, channel).findings] == ["file-unreadable"]
    assert ALICE.runs(verify, channel, repair=True).findings == []
    assert READER.runs(unreadable_index, channel) is None
