"""What prune deletes, and what it never does."""

from datetime import timedelta

import pytest
from packages import make_package
from unit.channel.support import FORMS, from_folder, listed, prove, read_form, snapshot

from channelsmith.channel import catalog, retention
from channelsmith.channel.amend import Correction, patch, yank
from channelsmith.channel.history import history
from channelsmith.channel.index import taken_file_names
from channelsmith.channel.prune import prune
from channelsmith.channel.publish import NameTakenError, publish
from channelsmith.channel.verify import verify
from channelsmith.package.evidence import EvidenceStore
from channelsmith.util.errors import InputError
from channelsmith.util.files import sha256_of


@pytest.fixture
def build(make):
    def build(name, number, stack="cpu", version="1.0", **index):
        return make(name, version, f"{stack}_h{number}a_{number}", build_number=number, **index)

    return build


def pruned(channel, keep=1, **options):
    """The files that went. The channel must be whole afterwards."""
    removed = prune(channel, keep=keep, dry_run=False, **options).removed
    assert verify(channel).findings == []
    assert not any((channel / key).exists() for key in removed)
    return {key.rpartition("/")[2] for key in removed}


def names(*packages):
    return {package.name for package in packages}


def test_old_builds_go_from_every_label_with_their_evidence_and_the_log_says_so(build, channel):
    old, *kept = packages = [build("app", number) for number in (2, 9, 10)]
    for label in ("staging", None):
        publish(packages, channel, label)
    for package in packages:
        prove(channel, package, "ran-cpu")
    before = snapshot(channel)
    foreseen = prune(channel, keep=2, dry_run=True)
    assert snapshot(channel) == before
    assert foreseen.removed == [f"label/staging/linux-64/{old.name}", f"linux-64/{old.name}"]
    assert foreseen.bytes == 2 * old.stat().st_size
    assert prune(channel, keep=2, dry_run=False) == foreseen
    assert listed(channel).keys() == listed(channel, "label/staging/linux-64").keys() == names(*kept)
    assert [bool(EvidenceStore(channel).get(sha256_of(each))) for each in packages] == [False, True, True]
    assert (history(channel)[-1].action, history(channel)[-1].subjects) == ("prune", [f"linux-64/{old.name}"])
    before = snapshot(channel)
    assert pruned(channel, 2) == set() and snapshot(channel) == before


def test_each_stack_and_platform_keeps_its_own_newest_and_the_version_counts_first(build, channel):
    old = build("app", 7)
    others = [
        build("app", 0, version="1.10"),
        build("app", 0, "cuda"),
        build("app", 1, subdir="linux-ppc64le"),
    ]
    publish([old, *others], channel)
    assert pruned(channel) == names(old)


def test_what_users_get_stays_whatever_is_staged_or_yanked_above_it(build, channel):
    old, released, yanked, failed, staged = packages = [build("app", number) for number in range(5)]
    publish(packages, channel, "staging")
    publish([old, released, yanked], channel)
    yank(channel, [yanked.name])
    assert pruned(channel) == names(old, yanked, failed)
    assert listed(channel).keys() == names(released)
    assert listed(channel, "label/staging/linux-64").keys() == names(released, staged)


def test_a_label_whose_builds_are_all_old_and_yanked_goes_on_working(build, channel):
    publish([old := build("app", 0)], channel, "legacy")
    publish([build("app", 1)], channel)
    yank(channel, [old.name])
    assert pruned(channel) == set()


def test_what_a_kept_package_needs_stays_at_any_depth_and_as_patched(make, channel):
    libraries = {(name, version): make(name, version) for name in ("base", "extra") for version in "123"}
    libraries |= {("lib", version): make("lib", version, depends=[f"base =={version}"]) for version in "123"}
    publish([*libraries.values(), make("app", depends=["lib <2", "python"])], channel)
    patch(channel, ["app"], Correction(depends=["extra <3"]), "needs it")
    assert pruned(channel) == names(libraries["base", "2"], libraries["lib", "2"], libraries["extra", "1"])


@pytest.mark.parametrize("shared", ["base", "python"])
def test_an_older_dependency_stays_if_the_newest_conflicts_with_the_package(make, channel, shared):
    libs = [
        make("lib", v, depends=[f"{shared} {bound}"]) for v, bound in (("1", "<2"), ("2", "<2"), ("3", ">=2"))
    ]
    publish(
        [*libs, make("base", "1"), make("base", "2"), make("app", depends=["lib", f"{shared} <2"])], channel
    )
    assert {file for file in pruned(channel) if file.startswith("lib")} == names(libs[0])


def test_the_build_that_meets_two_packages_bounds_at_once_stays(make, channel):
    libs = [make("lib", version) for version in "1234"]
    publish(
        [*libs, make("helper", constrains=["lib <4"]), make("app", depends=["lib !=3", "helper"])], channel
    )
    assert pruned(channel) == names(libs[0], libs[2])


def test_if_the_search_gives_up_every_usable_build_stays(make, channel, monkeypatch):
    monkeypatch.setattr(retention, "MAX_ATTEMPTS", 1)
    libs = [make("lib", version) for version in "123"]
    publish([*libs, make("app", depends=["lib >=2"])], channel)
    assert pruned(channel) == names(libs[0])


def test_a_needed_file_stays_with_its_dependencies_even_if_yanked(make, channel):
    apps = [make("app", version, depends=[f"lib =={version}"]) for version in "123"]
    libs = [make("lib", version) for version in "123"]
    publish([*apps, *libs], channel)
    yank(channel, ["app=1", "lib=1"])
    assert pruned(channel, needed={sha256_of(apps[0])}) == names(apps[1], libs[1])


def test_older_than_counts_from_publication(build, channel, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("channelsmith.channel.store.now", lambda: "2020-01-01T00:00:00.000+00:00")
        publish([old := build("app", 0)], channel)
    publish([build("app", 1, timestamp=1), build("app", 2)], channel)
    assert old.name in (gone := pruned(channel, older_than=timedelta(days=30)))
    assert [file for file in gone if file.endswith(".conda")] == [old.name]


def test_a_pruned_name_is_never_free_for_other_bytes(make, channel, tmp_path):
    publish([old := make(), make(version="2")], channel)
    assert pruned(channel) == names(old)
    assert f"linux-64/{old.name}" in taken_file_names(channel)
    for suffix in (".conda", ".tar.bz2"):
        with pytest.raises(NameTakenError):
            publish([make_package(tmp_path / "other", depends=["x"], suffix=suffix)], channel)
    assert publish([old], channel)[0].status == "published" and old.name in listed(channel)


def test_a_shard_goes_only_once_no_client_can_have_just_read_an_index_that_names_it(
    make, channel, monkeypatch
):
    publish([make(version="1")], channel)
    index = f"linux-64/{FORMS[2]}"
    earlier = (channel / index).read_bytes()
    publish([make(version="2")], channel)
    pruned(channel)

    def slow_client(key):
        return earlier if key == index else from_folder(channel)(key)

    assert list(read_form(slow_client, "linux-64", FORMS[2])) == ["demo-1-0.conda"]
    monkeypatch.setattr(catalog, "SHARD_GRACE", timedelta())
    assert len(pruned(channel)) == 2
    assert len(list(channel.glob("linux-64/shards/*"))) == 1 and list(listed(channel)) == ["demo-2-0.conda"]


def test_bad_requests_are_refused(make, channel):
    with pytest.raises(InputError, match="is not a channel"):
        prune(channel, keep=1, dry_run=False)
    publish([make()], channel)
    with pytest.raises(InputError, match="cannot keep 0"):
        prune(channel, keep=0, dry_run=False)
