"""Honest mistakes in publishing: each is refused, or the publisher is told."""

import pytest
from packages import make_package
from unit.channel.support import FixedPolicy, listed, prove, snapshot

from channelsmith.channel import publish as publishing
from channelsmith.channel.amend import Correction, patch, yank
from channelsmith.channel.folder import FolderStore
from channelsmith.channel.history import history
from channelsmith.channel.publish import NameTakenError, publish
from channelsmith.channel.rules import ProjectUpdate, RecipeRules, Rules, StackRules
from channelsmith.channel.tokens import add_token, list_tokens
from channelsmith.util.errors import ChannelsmithError, InputError

TOKEN = "cst-" + "5" * 48


def set_rules(channel, **rules):
    FolderStore(channel).change(lambda change: change.apply(ProjectUpdate(rules=Rules(**rules))))


def warnings_of(outcomes):
    return "\n".join(warning for outcome in outcomes for warning in outcome.warnings)


def test_publishing_past_a_failed_audit_says_that_users_get_it_untested(make, channel, caplog):
    package = make(files={"bin/.demo-post-link.sh": b"wget $MODEL_URL\n"})
    (warning,) = publish([package], channel, audit=True)[0].warnings
    assert "users get linux-64/demo-1.0-0.conda untested" in warning and "failed its audit" in warning
    assert warning in caplog.messages and "promote will refuse" not in caplog.text
    assert history(channel)[-1].details == [warning] and package.name in listed(channel)


@pytest.mark.parametrize(("label", "is_warned"), [(None, True), ("gpu", True), ("staging", False)])
def test_publishing_what_the_gate_would_refuse_warns_under_any_label_of_users(
    make, channel, label, is_warned
):
    set_rules(channel, stacks={"cuda": StackRules(evidence="ran-gpu", label="gpu")})
    prove(channel, package := make(build="cuda_h1_0"), "ran-cpu")
    assert ("stack cuda needs 'ran-gpu'" in warnings_of(publish([package], channel, label))) == is_warned
    assert bool(history(channel)[-1].details) == is_warned


def test_a_package_that_brings_enough_evidence_gets_no_warning(make, channel, tmp_path):
    prove(tmp_path / "builder", package := make(), "ran-cpu")
    assert publish([package], channel, evidence_from=tmp_path / "builder")[0].warnings == []
    stricter = publish([package], tmp_path / "other", evidence_from=channel, policy=FixedPolicy("ran-gpu"))
    assert "needs 'ran-gpu'" in warnings_of(stricter)


@pytest.mark.parametrize(
    ("version", "build", "number", "warning"),
    [
        ("1.0", "cpu_hf1_0", 0, "solvers will not pick"),
        ("1.0", "cpu_hf1_1", 1, "solvers may not pick"),
        ("0.9", "cpu_hf1_5", 5, "must ask for its version"),
        ("1.0", "cpu_hf1_2", 2, None),
        ("1.0", "cuda_hf1_0", 0, None),
    ],
)
def test_publishing_a_build_that_solvers_will_not_pick_warns(make, channel, version, build, number, warning):
    first = [make(build=f"cpu_ha_{each}", build_number=each) for each in (0, 1)]
    assert warnings_of(publish(first, channel, "staging")) == ""
    found = warnings_of(publish([make("demo", version, build, build_number=number)], channel, "staging"))
    assert (warning in found and "demo-1.0-cpu_ha_1.conda" in found) if warning else not found


@pytest.mark.parametrize("suffixes", [(".conda", ".tar.bz2"), (".tar.bz2", ".conda")])
def test_a_twin_in_the_other_archive_format_is_refused(make, channel, suffixes):
    first, twin = make(suffix=suffixes[0]), make(suffix=suffixes[1], files={"other": b""})
    with pytest.raises(ChannelsmithError, match="one package to clients"):
        publish([first, twin], channel)
    publish([first], channel, "staging")
    before = snapshot(channel)
    with pytest.raises(NameTakenError, match=f"take the place of {first.name}"):
        publish([twin], channel)
    assert snapshot(channel) == before


def test_a_yank_by_file_name_covers_both_twins_of_an_earlier_release(make, channel, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(publishing, "twin_of", lambda path: "")
        publish([make(), make(suffix=".tar.bz2")], channel)
    assert len(yank(channel, ["demo-1.0-0.conda"])) == 2 and listed(channel) == {}
    yank(channel, ["demo-1.0-0.tar.bz2"], undo=True)
    assert len(listed(channel)) == 2


def test_yanks_and_patches_go_along_into_another_channel_unless_it_has_its_own(make, channel, tmp_path):
    publish([make("bad"), make("loose")], channel)
    yank(channel, ["bad"], reason="wrong gradients")
    patch(channel, ["loose"], Correction(depends=["numpy <2"]), "fails on NumPy 2")
    files, other = sorted(channel.glob("linux-64/*.conda")), tmp_path / "other"
    assert "bad-1.0-0.conda is yanked" in warnings_of(publish(files, other))
    assert listed(other) == listed(channel) and list(listed(other)) == ["loose-1.0-0.conda"]
    assert [(event.action, event.reason) for event in history(other)] == [
        ("publish", None),
        ("yank", "wrong gradients"),
        ("patch", "fails on NumPy 2"),
    ]
    patch(channel, ["loose"], Correction(depends=["numpy <3"]), "fixed")
    publish(files, other)
    assert listed(other) == listed(channel)

    yank(other, ["bad"], undo=True)
    patch(other, ["loose"], Correction(depends=["numpy <4"]), "ours")
    warnings = warnings_of(publish(files, other))
    assert "undone in this one" in warnings and "keeps this channel's patch" in warnings
    assert [record["depends"] for record in listed(other).values()] == [[], ["numpy <4"]]


def test_the_files_of_a_channel_with_a_damaged_catalog_can_be_published_elsewhere(
    make, channel, tmp_path, caplog
):
    publish([package := make()], channel)
    (channel / ".channelsmith/catalog.json").write_text("{")
    publish([channel / "linux-64" / package.name], tmp_path / "rescued")
    assert (
        package.name in listed(tmp_path / "rescued")
        and "yanks, patches and rules are left behind" in caplog.text
    )


def test_rules_go_along_into_another_channel_and_never_weaken_its_own(make, channel, tmp_path):
    gpu, audit = StackRules(evidence="ran-gpu"), StackRules(evidence="audited")
    recipes = {
        f"linux-64/{stack}/demo": RecipeRules(recipe="demo", test="t", is_builtin=True) for stack in "ab"
    }
    set_rules(channel, stacks={"a": audit, "b": gpu}, support=["demo"], recipes=recipes)
    publish([make(build="a_h1_0")], channel)
    files, fresh, strict = list(channel.glob("linux-64/*.conda")), tmp_path / "fresh", tmp_path / "strict"
    publish(files, fresh, "staging")
    assert FolderStore(fresh).catalog().rules == FolderStore(channel).catalog().rules

    set_rules(strict, stacks={"a": gpu})
    assert "stack a needs 'ran-gpu'" in warnings_of(publish(files, strict))
    rules = FolderStore(strict).catalog().rules
    assert (rules.stacks, rules.support) == ({"a": gpu, "b": gpu}, [])
    assert [(each.test, each.is_builtin) for each in rules.recipes.values()] == [("t", False), ("t", True)]


@pytest.mark.parametrize(("is_from_channel", "test"), [(True, "theirs"), (False, "ours")])
def test_a_jobs_test_goes_along_with_its_newest_build_but_not_with_mere_evidence(
    make, channel, tmp_path, is_from_channel, test
):
    slot, other = "linux-64/cpu/demo", tmp_path / "other"
    for folder, digest in ((channel, "theirs"), (other, "ours")):
        set_rules(folder, recipes={slot: RecipeRules(recipe="demo", test=digest)})
    publish([package := make(build="cpu_h1_0")], channel)
    file = channel / "linux-64" / package.name if is_from_channel else package
    publish([file], other, "staging", evidence_from=channel)
    assert FolderStore(other).catalog().rules.recipes[slot].test == test


@pytest.mark.parametrize(
    ("address", "meant"),
    [
        (f"127.0.0.1:8080/t/{TOKEN}/ourchannel", "'http://127.0.0.1:8080/ourchannel'"),
        ("conda.example.org/t/5555-5555/ourchannel", "'https://conda.example.org/ourchannel'"),
        ("me:5555@host:8080/ourchannel", "'https://host:8080/ourchannel'"),
        ("http:/localhost/ourchannel", "'http://localhost/ourchannel'"),
        ("s3:/bucket/ourchannel", "'s3://bucket/ourchannel'"),
        (f"./t/{TOKEN}/ourchannel", "a server's address"),
        ("ch/noarch", "'ch'?"),
        ("ch/linux-ppc64le", "'ch'?"),
        ("ch/staging", "'ch'?"),
        ("ch/label/staging/noarch", "'ch', with the label 'staging'"),
        ("new/linux-64", "'new'"),
    ],
)
def test_a_mistyped_address_is_refused_with_what_was_meant(make, tmp_path, monkeypatch, address, meant):
    monkeypatch.chdir(tmp_path)
    publish([package := make()], "ch")
    before = sorted(tmp_path.rglob("*"))
    for command in (lambda: publish([package], address), lambda: add_token(address, "ci", "read")):
        with pytest.raises(InputError) as refusal:
            command()
        assert f"Did you mean {meant}" in refusal.value.advice
        assert "5555" not in refusal.value.message + refusal.value.advice
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("address", ["./conda.example.org/ch", "v1.2/ch", "conda.example.org", "a/t"])
def test_a_folder_with_an_unusual_name_is_still_a_folder(make, tmp_path, monkeypatch, address):
    monkeypatch.chdir(tmp_path)
    publish([make()], address)
    assert len(listed(tmp_path / address)) == 1


@pytest.mark.parametrize("address", ["file://[x", "file:///a%00b", f"ftp://host/t/{TOKEN}/ourchannel"])
def test_a_malformed_address_is_one_clear_line(make, address):
    with pytest.raises(InputError) as refusal:
        publish([make()], address)
    assert TOKEN not in refusal.value.message


def test_a_token_for_a_mistyped_channel_is_refused_but_a_new_channel_can_have_one(tmp_path, caplog):
    publish([make_package(tmp_path)], tmp_path / "ch")
    for mistyped in (tmp_path / "chh", tmp_path):
        with pytest.raises(InputError, match="is not a channel") as refusal:
            add_token(mistyped, "ci", "read")
        assert f"Did you mean '{tmp_path / 'ch'}'?" in refusal.value.advice
    assert not (tmp_path / "chh").exists()
    (tmp_path / "chh").mkdir()
    for new in (tmp_path / "chh", tmp_path / "srv/ourchannel"):
        add_token(new, "ci", "read")
        assert len(list_tokens(new)) == 1 and f"{new} was not a channel" in caplog.text
