"""A channel's files follow its top folder. test_shared_machines.py has the tests with several users."""

import pytest
from unit.channel.support import FixedPolicy, modes_below, prove, snapshot, umask

from channelsmith.channel.folder import FolderStore
from channelsmith.channel.permissions import unreadable_index
from channelsmith.channel.promote import promote
from channelsmith.channel.publish import publish
from channelsmith.channel.tokens import add_token
from channelsmith.channel.verify import verify
from channelsmith.util.errors import ChannelsmithError


@pytest.mark.parametrize("mask", [0o077, 0o000])
@pytest.mark.parametrize(
    ("top", "modes", "tokens"),
    [(None, {0o755, 0o644}, 0o600), (0o2770, {0o2770, 0o660}, 0o660), (0o700, {0o700, 0o600}, 0o600)],
)
def test_every_file_follows_the_top_folder_whatever_the_umask(make, channel, mask, top, modes, tokens):
    if top:
        channel.mkdir()
        channel.chmod(top)
    with umask(mask):
        publish([package := make()], channel, "staging")
        prove(channel, package, "ran-cpu")
        promote(channel, ["demo"], FixedPolicy())
        add_token(channel, "ci", "read")
        with FolderStore(channel).upload_folder():
            pass
    assert modes_below(channel) == modes
    assert (channel / ".channelsmith/tokens.json").stat().st_mode & 0o777 == tokens
    assert verify(channel).findings == [] and unreadable_index(channel) is None


@pytest.mark.parametrize(
    ("key", "is_index"),
    [
        ("label/staging/linux-64/repodata.json.zst", True),
        ("label/staging", True),
        ("noarch", True),
        ("label/staging/linux-64/demo-1.0-0.conda", False),
        (".channelsmith/catalog.json", False),
    ],
)
def test_verify_and_the_health_check_notice_what_readers_cannot_read(make, channel, key, is_index):
    publish([make()], channel, "staging")
    (channel / key).chmod((channel / key).stat().st_mode & 0o700)
    (finding,) = verify(channel).findings
    assert (finding.id, finding.severity) == ("file-unreadable", "error") and finding.cause.startswith(
        f"{key} ("
    )
    assert unreadable_index(channel) == (key if is_index else None)
    assert verify(channel, repair=True).findings == [] and modes_below(channel) == {0o755, 0o644}


def test_repair_opens_the_folders_and_locks_to_a_group_that_was_given_the_top_folder(make, channel):
    publish([make()], channel)
    add_token(channel, "ci", "read")
    channel.chmod(0o2775)
    findings = verify(channel).findings
    assert {(finding.id, finding.severity) for finding in findings} == {("file-unwritable", "warning")}
    assert {"linux-64", ".channelsmith/lock", ".channelsmith/tokens.json"} <= {
        finding.cause.split()[0] for finding in findings
    }
    assert verify(channel, repair=True).findings == []


@pytest.mark.parametrize("obstacle", ["label/new", "label/new/linux-64/repodata.json/file"])
def test_a_change_that_something_is_in_the_way_of_is_refused_before_it_commits(make, channel, obstacle):
    publish([], channel)
    (channel / obstacle).parent.mkdir(parents=True)
    (channel / obstacle).touch()
    before = snapshot(channel)
    with pytest.raises(ChannelsmithError, match=r"label/new.* is (not )?a folder; nothing was changed"):
        publish([make()], channel, "new")
    assert snapshot(channel) == before
    publish([make()], channel)
