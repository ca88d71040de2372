import itertools
import json
import os
import random
import shutil

import pytest
from crafted import edit, member
from packages import make_package
from unit.channel.support import listed, prove, snapshot

from channelsmith.channel import hashing, inspection
from channelsmith.channel.index import published_records, taken_file_names
from channelsmith.channel.publish import NameTakenError, publish
from channelsmith.channel.tokens import add_token
from channelsmith.channel.verify import verify
from channelsmith.conda import archive
from channelsmith.package.evidence import EvidenceStore
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.files import sha256_of


def statuses(outcomes):
    return [outcome.status for outcome in outcomes]


def test_both_formats_are_listed_in_every_form(make, channel):
    packages = [make("new", depends=["old >=1"]), make("old", suffix=".tar.bz2")]
    assert statuses(publish(packages, channel)) == ["published", "published"]
    records = listed(channel)
    assert records.keys() == {"new-1.0-0.conda", "old-1.0-0.tar.bz2"}
    assert records["new-1.0-0.conda"]["depends"] == ["old >=1"]
    assert list(json.loads((channel / "linux-64/repodata.json").read_text())["packages"]) == [
        "old-1.0-0.tar.bz2"
    ]


def test_staging_is_apart_from_a_valid_empty_main_channel(make, channel):
    prove(channel, package := make(), "audited")
    publish([package], channel, "staging")
    assert listed(channel) == listed(channel, "noarch") == listed(channel, "label/staging/noarch") == {}
    assert list(listed(channel, "label/staging/linux-64")) == [package.name]
    assert published_records(channel) == []
    assert [record.sha256 for record in published_records(channel, "staging")] == [sha256_of(package)]
    assert taken_file_names(channel) == {f"linux-64/{package.name}"}


def test_a_missing_channel_holds_nothing_and_is_not_made_by_asking(channel):
    assert (published_records(channel), taken_file_names(channel)) == ([], set())
    assert not channel.exists()


def test_a_labels_folder_names_that_label(make, channel):
    publish([], channel)
    publish([make()], channel / "label" / "staging")
    assert len(published_records(channel, "staging")) == 1
    with pytest.raises(InputError, match="--label says 'other'"):
        publish([make()], channel / "label" / "staging", "other")


def test_the_same_bytes_again_touch_nothing(make, channel):
    publish([package := make()], channel)
    before = snapshot(channel)
    assert statuses(publish([package, package], channel)) == ["unchanged"]
    assert snapshot(channel) == before


def test_a_large_file_is_not_read_again_until_it_changes(make, channel, tmp_path, monkeypatch):
    monkeypatch.setenv("CHANNELSMITH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(hashing, "MIN_CACHED_BYTES", 0)
    monkeypatch.setattr(hashing, "MIN_AGE_SECONDS", -1)
    reads = []
    monkeypatch.setattr(hashing, "sha256_of", lambda path: reads.append(path) or sha256_of(path))
    package = make(files={"a": b"1"})
    publish([package], channel)
    publish([package], channel)
    reads.clear()
    assert statuses(publish([package], channel)) == ["unchanged"]
    assert reads == []

    times = package.stat()
    package.write_bytes(make_package(tmp_path / "rebuilt", files={"a": b"2"}).read_bytes())
    os.utime(package, ns=(times.st_atime_ns, times.st_mtime_ns))
    with pytest.raises(NameTakenError):
        publish([package], channel)


def test_a_name_is_taken_under_every_label_and_one_refusal_stops_all(make, channel):
    publish([make()], channel, "staging")
    before = snapshot(channel)
    with pytest.raises(NameTakenError, match=r"linux-64/demo-1\.0-0\.conda"):
        publish([make("fine"), make(depends=["other"])], channel)
    assert snapshot(channel) == before


def test_two_files_for_one_name_are_refused(make, channel, tmp_path):
    with pytest.raises(ChannelsmithError, match="differ"):
        publish([make(), make_package(tmp_path / "other", depends=["x"])], channel)


def test_the_channel_keeps_a_copy_of_its_own(make, channel):
    publish([package := make()], channel)
    package.write_bytes(b"overwritten in place by the next build")
    assert list(listed(channel)) == [package.name]


@pytest.mark.parametrize("damage", [os.unlink, lambda path: path.write_bytes(b"rot")])
def test_publishing_the_original_restores_a_lost_file(make, channel, damage):
    publish([package := make()], channel)
    damage(channel / "linux-64" / package.name)
    assert statuses(publish([package], channel)) == ["restored"]
    assert verify(channel).findings == []


@pytest.mark.parametrize(
    ("index", "reason"),
    [
        ({"platform": "osx"}, "subdir linux-64, but platform 'osx'"),
        ({"arch": "ppc64le"}, "subdir linux-64, but arch 'ppc64le'"),
        ({"subdir": "noarch", "platform": "linux"}, "noarch, but platform"),
        ({"noarch": "generic"}, "noarch, but subdir"),
        ({"subdir": "../outside"}, "not a conda platform"),
        ({"subdir": None}, "not a conda platform"),
        ({"depends": "python"}, "invalid 'depends'"),
        ({"depends": ["python >=>3"]}, "not a package spec"),
        ({"depends": [""]}, "not a package spec"),
        ({"build_number": "1"}, "build_number"),
        ({"build_number": -1}, "build_number"),
        ({"timestamp": 10**18}, "timestamp"),
        ({"license": ["MIT"]}, "license"),
        ({"license": "\ud800"}, "invalid text"),
        ({"extra": float("nan")}, "invalid text or numbers"),
        ({"extra": 2**70}, "invalid 'extra'"),
        ({"extra": json.loads("[" * 20 + "]" * 20)}, "invalid 'extra'"),
        ({"extra": "x" * 2**20}, "over the limit"),
        ({"version": "1..0"}, "not a conda version"),
        ({"name": "Demo"}, "does not allow"),
        ({"name": "a b"}, "plain characters"),
        ({"files": {"../escape": b""}}, "no file inside an environment"),
    ],
)
def test_bad_metadata_is_refused_before_the_channel_is_even_made(make, channel, index, reason):
    with pytest.raises(ChannelsmithError, match=reason):
        publish([make(**index)], channel)
    assert not channel.exists()


@pytest.mark.parametrize(
    ("index", "subdir"),
    [
        ({"subdir": None, "platform": "linux", "arch": "x86_64"}, "linux-64"),
        ({"subdir": "noarch", "noarch": "python", "platform": None, "arch": None}, "noarch"),
        ({"subdir": "linux-ppc64le", "platform": "linux", "arch": "ppc64le"}, "linux-ppc64le"),
        ({"subdir": "osx-arm64", "platform": "osx", "arch": "arm64", "version": "1!2.0+cu130"}, "osx-arm64"),
        ({"noarch": "python"}, "linux-64"),
    ],
)
def test_unusual_but_valid_packages_are_taken(make, channel, index, subdir):
    publish([make(**index)], channel)
    assert len(listed(channel, subdir)) == 1


def test_a_package_cannot_dictate_its_own_hash_or_address(make, channel):
    publish([make(sha256="0" * 64, size=1, url="http://127.0.0.1:1/elsewhere")], channel)
    assert "url" not in listed(channel)["demo-1.0-0.conda"]


def test_a_renamed_package_is_refused(make, channel):
    package = make()
    with pytest.raises(ChannelsmithError, match=r"says 'demo-1\.0-0'"):
        publish([package.rename(package.with_name("demo-2.0-0.conda"))], channel)


@pytest.mark.parametrize("suffix", archive.SUFFIXES)
def test_damage_anywhere_in_the_content_is_refused(make, channel, suffix):
    rng = random.Random(5)
    package = make(files={"data": rng.randbytes(20_000)}, suffix=suffix)
    whole = package.read_bytes()
    for _ in range(25):
        at = rng.randrange(300, 20_000)
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :], b""):
            package.write_bytes(damaged)
            with pytest.raises(ChannelsmithError, match=r"damaged|not a conda package"):
                publish([package], channel)
    assert not channel.exists()


def test_damage_to_the_envelope_is_refused(make, channel):
    package = make()
    package.write_bytes(package.read_bytes().replace(b"format_version", b"format_versiom"))
    with pytest.raises(ChannelsmithError, match="damaged"):
        publish([package], channel)


def test_a_flipped_bit_in_the_zip_structure_is_never_a_traceback(make):
    package = make()
    whole = package.read_bytes()
    refused = 0
    # The directory of members is at the end.
    for at, bit in itertools.product(range(len(whole) - 220, len(whole)), range(8)):
        package.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << bit]) + whole[at + 1 :])
        try:
            inspection.inspect_package(package)
        except ChannelsmithError:
            refused += 1
    assert refused > 500


@pytest.mark.parametrize(
    ("content", "reason"), [(None, "does not hold it"), (b"other", "has not the sha256")]
)
def test_contents_must_be_what_the_package_lists(make, channel, tmp_path, content, reason):
    package, altered = make(files={"lib/a.so": b"code"}), tmp_path / "demo-1.0-0.conda"
    with archive.writing(altered) as writer:
        for header, stream in archive.members(package, ("info",)):
            writer.add(header, stream)
        if content:
            writer.add_bytes("lib/a.so", content)
    with pytest.raises(ChannelsmithError, match=reason):
        publish([altered], channel)


def test_a_package_that_unpacks_past_the_limit_is_refused(make, channel, monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(ChannelsmithError, match="unpacks to more than"):
        publish([make(files={"zeros": bytes(2**21)})], channel)


@pytest.mark.parametrize("padding", [0, 2**20 - 20])
def test_a_package_that_holds_a_token_is_refused_without_showing_it(make, channel, padding):
    token = add_token(channel, "ci", "read")
    with pytest.raises(ChannelsmithError, match="holds a channel token") as refusal:
        publish([make(files={"info/about.json": b" " * padding + token.encode()})], channel)
    assert token not in str(refusal.value)


def test_another_tools_channel_is_left_alone(make, channel):
    (channel / "linux-64").mkdir(parents=True)
    (channel / "linux-64" / "repodata.json").write_text('{"packages": {"theirs-1-0.tar.bz2": {}}}')
    before = snapshot(channel)
    with pytest.raises(ChannelsmithError, match="another tool keeps it"):
        publish([make()], channel)
    assert snapshot(channel) == before


def test_an_unlisted_file_is_adopted_if_it_is_the_same_and_never_overwritten(make, channel, tmp_path):
    stray = make_package(channel / "linux-64", depends=["theirs"])
    with pytest.raises(ChannelsmithError, match="exists with other bytes"):
        publish([make()], channel)
    assert statuses(publish([stray], channel)) == ["published"]


def test_a_later_format_is_refused(make, channel):
    publish([], channel)
    path = channel / ".channelsmith" / "catalog.json"
    assert json.loads(path.read_text())["format"] == 2
    path.write_text('{"format": 3}')
    with pytest.raises(InputError, match="has format 3"):
        publish([make()], channel)


@pytest.mark.parametrize("label", ["", "../up", "a/b", "noarch", ".hidden", "x" * 65])
def test_a_label_is_a_plain_word(make, channel, label):
    with pytest.raises(InputError, match="cannot be a label"):
        publish([make()], channel, label)


def test_evidence_follows_a_package_out_of_its_channel(make, channel, tmp_path):
    publish([package := make()], channel, "staging")
    prove(channel, package, "ran-gpu", details={"checks": [{"max_error": float("nan")}]})
    for _ in range(2):
        publish([channel / "label/staging/linux-64" / package.name], tmp_path / "second")
    publish([package], tmp_path / "third", evidence_from=channel)
    for name in ("second", "third"):
        evidence = EvidenceStore(tmp_path / name).get(sha256_of(package))
        assert [proof.level for proof in evidence.proofs] == ["ran-gpu"]


def test_a_copied_channel_works_where_it_lands(make, channel, tmp_path):
    publish([make()], channel, "staging")
    copy = shutil.copytree(channel, tmp_path / "moved é")
    publish([make("more")], copy.as_uri())
    assert verify(copy).findings == []
    assert listed(channel) == {}


def test_each_version_of_an_index_has_a_later_second_than_the_last(make, channel):
    seconds = []
    for number in range(3):
        publish([make(f"p{number}")], channel)
        seconds.append(int((channel / "linux-64/repodata.json").stat().st_mtime))
    assert seconds[0] < seconds[1] < seconds[2]


@pytest.mark.parametrize(
    ("name", "data", "is_added", "reason"),
    [
        ("info/index.json", b"{}", True, "holds info/index.json twice"),
        ("info/paths.json", b"{}", True, "holds info/paths.json twice"),
        ("info/index.json", b"{}", False, "no valid 'name'"),
        ("info/paths.json", b'{"paths": [{}]}', False, "each with a '_path'"),
        ("info/run_exports.json", b"cst-" + b"0" * 48, True, "holds a channel token"),
    ],
)
def test_malformed_metadata_files_are_refused(make, channel, name, data, is_added, reason):
    package = edit(make(), member(name, data=data), without=[] if is_added else [name])
    with pytest.raises(inspection.RefusedPackageError, match=reason):
        publish([package], channel)
