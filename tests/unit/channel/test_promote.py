import shutil

import pytest
from unit.channel.support import FixedPolicy, listed, prove, snapshot

from channelsmith.channel.amend import Correction, patch, yank
from channelsmith.channel.history import history
from channelsmith.channel.promote import promote
from channelsmith.channel.publish import publish
from channelsmith.channel.verify import verify
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.files import sha256_of


def test_a_set_is_promoted_whole_or_not_at_all(make, channel):
    ran, unproven = make("ran", build="cuda130_h1_0"), make("unproven", build="cuda130_h1_0")
    publish([ran, unproven], channel, "staging")
    prove(channel, ran, "ran-gpu")
    prove(channel, unproven, "ran-cpu")
    before = snapshot(channel)
    with pytest.raises(ChannelsmithError, match=r"unproven.* 'ran-cpu', and stack cuda130 needs 'ran-gpu'"):
        promote(channel, ["ran", "unproven"], FixedPolicy("ran-gpu"))
    assert snapshot(channel) == before

    prove(channel, unproven, "ran-gpu")
    promote(channel, ["ran", "unproven"], FixedPolicy("ran-gpu"))
    assert (
        listed(channel).keys()
        == listed(channel, "label/staging/linux-64").keys()
        == {ran.name, unproven.name}
    )
    assert verify(channel).findings == []


def test_promoting_again_changes_nothing(make, channel):
    publish([make()], channel, "staging")
    promote(channel, ["demo"], FixedPolicy())
    before = snapshot(channel)
    assert [item.changed for item in promote(channel, ["demo"], FixedPolicy("ran-gpu"))] == [False]
    assert snapshot(channel) == before


@pytest.mark.parametrize("failed", ["audited", "ran-gpu"])
def test_a_later_failure_counts(make, channel, failed):
    publish([package := make()], channel, "staging")
    prove(channel, package, "ran-gpu", at="2026-01-01T00:00:00+00:00")
    prove(channel, package, failed, passed=False, at="2026-01-02T00:00:00+00:00")
    with pytest.raises(ChannelsmithError, match="nothing was promoted"):
        promote(channel, ["demo"], FixedPolicy("ran-gpu"))


def test_evidence_is_of_one_file_only(make, channel):
    publish([tested := make(), untested := make(version="2.0")], channel, "staging")
    prove(channel, tested, "ran-gpu")
    folder = channel / ".channelsmith" / "evidence"
    shutil.copy(folder / f"{sha256_of(tested)}.json", folder / f"{sha256_of(untested)}.json")
    with pytest.raises(InputError, match="evidence of another file"):
        promote(channel, ["demo=2"], FixedPolicy("ran-gpu"))


def test_a_staged_file_that_changed_is_not_promoted_even_by_override(make, channel):
    publish([package := make()], channel, "staging")
    (channel / "label/staging/linux-64" / package.name).write_bytes(b"other")
    with pytest.raises(ChannelsmithError, match="not the file that was tested"):
        promote(channel, ["demo"], FixedPolicy(), override_reason="hurry")


def test_an_override_needs_a_reason_and_is_logged_with_what_it_overrode(make, channel):
    publish([make(depends=["absent"])], channel, "staging")
    with pytest.raises(InputError, match="needs a reason"):
        promote(channel, ["demo"], FixedPolicy("ran-gpu"), override_reason=" ")
    promote(channel, ["demo"], FixedPolicy("ran-gpu"), override_reason="the GPU node is down")
    event = history(channel)[-1]
    assert (event.action, event.label, event.reason) == ("promote", "main", "the GPU node is down")
    assert "needs 'ran-gpu'" in event.details[0] and "absent" in event.details[1]
    assert "@" in event.who


def test_a_dependency_left_on_staging_does_not_count(make, channel):
    packages = [make("app", depends=["lib"]), make("lib", subdir="noarch", noarch="generic")]
    publish(packages, channel, "staging")
    with pytest.raises(ChannelsmithError, match=r"(?s)app-1\.0-0\.conda does not solve in 'main'.*lib"):
        promote(channel, ["app"], FixedPolicy())
    promote(channel, ["app", "lib"], FixedPolicy())
    assert (len(listed(channel)), len(listed(channel, "noarch"))) == (1, 1)


def test_dependencies_may_come_from_the_policys_channels(make, channel, tmp_path):
    publish([make("python", "3.12", depends=["__glibc >=2.28,<3.0.a0"])], tmp_path / "forge")
    publish([make(depends=["python 3.12.*", "__glibc >=2.17"])], channel, "staging")
    with pytest.raises(ChannelsmithError, match="cannot fetch"):
        promote(channel, ["demo"], FixedPolicy(channels=[str(tmp_path / "absent")]))
    promote(channel, ["demo"], FixedPolicy(channels=[str(tmp_path / "forge")]))
    assert len(listed(channel)) == 1


def test_a_gpu_is_declared_only_for_packages_that_ask_for_one(make, channel, tmp_path):
    publish([make("cuda-lib", depends=["__cuda >=12"])], tmp_path / "forge")
    packages = [
        make("ourchannel-stack", build="cuda129", depends=["__cuda >=12.9,<13"]),
        make("ourchannel-stack", build="cpu"),
        make("ops", build="cuda129_h1_0", depends=["ourchannel-stack * cuda129", "cuda-lib"]),
        make("ops", build="cpu_h1_0", depends=["ourchannel-stack * cpu", "cuda-lib"]),
    ]
    publish(packages, channel, "staging")
    policy = FixedPolicy(channels=[str(tmp_path / "forge")])
    promote(channel, ["ourchannel-stack", "ops * cuda129*"], policy)
    with pytest.raises(ChannelsmithError, match="__cuda"):
        promote(channel, ["ops * cpu*"], policy)


def test_a_set_need_not_be_installable_together(make, channel):
    publish([make(version="1.0"), make(version="2.0")], channel, "staging")
    assert len(promote(channel, ["demo"], FixedPolicy())) == 2


def test_a_new_name_may_not_hide_what_promoted_packages_need(make, channel, tmp_path):
    publish([make("numpy", "2.0")], tmp_path / "forge")
    publish([make("app", depends=["numpy >=2"]), make("broken", depends=["numpy >=9"])], channel)
    publish([make("numpy", "1.0")], channel, "staging")
    with pytest.raises(ChannelsmithError, match=r"app-1\.0-0\.conda would no longer solve") as refusal:
        promote(channel, ["numpy"], FixedPolicy(channels=[str(tmp_path / "forge")]))
    assert "broken" not in refusal.value.message


def test_a_stack_may_have_its_own_label_in_front_of_the_main_channel(make, channel):
    power = {"subdir": "linux-ppc64le"}
    packages = [make("ops", build="power9_h1_0", depends=["cub"], **power), make("cub", **power)]
    publish(packages, channel, "staging")
    promote(channel, ["ops", "cub"], FixedPolicy(labels={"power9": "power9"}))
    assert list(listed(channel, "label/power9/linux-ppc64le")) == [packages[0].name]
    assert list(listed(channel, "linux-ppc64le")) == [packages[1].name]
    assert listed(channel, "label/power9/noarch") == {}


def test_the_solve_sees_patches_and_yanks(make, channel):
    publish([make("app", depends=["typo"]), make("lib")], channel, "staging")
    promote(channel, ["lib"], FixedPolicy())
    patch(channel, ["app"], Correction(depends=["lib"], drop=["typo"]), "a typo")
    yank(channel, ["lib"])
    with pytest.raises(ChannelsmithError, match="does not solve"):
        promote(channel, ["app"], FixedPolicy())
    yank(channel, ["lib"], undo=True)
    promote(channel, ["app"], FixedPolicy())
    assert listed(channel)["app-1.0-0.conda"]["depends"] == ["lib"]


@pytest.mark.parametrize(
    ("spec", "paths"),
    [
        ("demo=2", ["linux-64/demo-2.0-0.conda"]),
        ("demo <2", ["linux-64/demo-1.0-0.conda", "linux-ppc64le/demo-1.0-0.conda"]),
        ("demo-1.0-0.conda", ["linux-64/demo-1.0-0.conda", "linux-ppc64le/demo-1.0-0.conda"]),
        ("linux-64/demo-1.0-0.conda", ["linux-64/demo-1.0-0.conda"]),
        ("ourchannel/linux-ppc64le::demo", ["linux-ppc64le/demo-1.0-0.conda"]),
        ("demo[subdir=linux-ppc64le]", ["linux-ppc64le/demo-1.0-0.conda"]),
        ("ourchannel::demo=2.0=0", ["linux-64/demo-2.0-0.conda"]),
    ],
)
def test_ways_to_name_packages(make, channel, spec, paths):
    for index in ({}, {"version": "2.0"}, {"subdir": "linux-ppc64le"}, {"name": "demo-extra"}):
        publish([make(**index)], channel, "staging")
    assert [item.path for item in promote(channel, [spec], FixedPolicy())] == paths


def test_a_spec_that_matches_nothing_stops_the_rest(make, channel):
    publish([make()], channel, "staging")
    with pytest.raises(ChannelsmithError, match="matches 'dmeo'") as refusal:
        promote(channel, ["demo", "dmeo"], FixedPolicy())
    assert refusal.value.advice == "Did you mean 'demo'?"
    assert listed(channel) == {}


def test_promoting_makes_no_channel(channel):
    with pytest.raises(InputError, match="is not a channel"):
        promote(channel, ["demo"], FixedPolicy())
    assert not channel.exists()
