import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packages import make_package
from unit.channel.support import listed, snapshot

from channelsmith.channel.amend import Correction, patch, yank
from channelsmith.channel.history import history
from channelsmith.channel.index import published_records, taken_file_names
from channelsmith.channel.publish import NameTakenError, publish
from channelsmith.channel.verify import verify
from channelsmith.util.errors import ChannelsmithError


def test_a_yank_hides_keeps_the_file_and_can_be_undone(make, channel):
    package = make()
    for label in (None, "staging"):
        publish([package], channel, label)
    before = listed(channel)
    yank(channel, ["demo"], reason="wrong results")
    assert listed(channel) == listed(channel, "label/staging/linux-64") == {}
    assert (channel / "linux-64" / package.name).read_bytes() == package.read_bytes()
    assert published_records(channel) == [] != published_records(channel, include_yanked=True)
    assert taken_file_names(channel) == {f"linux-64/{package.name}"}

    yank(channel, ["demo"], undo=True)
    assert listed(channel) == before
    assert [(e.action, e.reason) for e in history(channel)[2:]] == [
        ("yank", "wrong results"),
        ("unyank", None),
    ]


def test_the_log_keeps_no_secret(make, channel):
    publish([make()], channel)
    yank(channel, ["demo"], reason="it names http://127.0.0.1/t/dummy-secret/other")
    assert history(channel)[-1].reason == "it names http://127.0.0.1/t/<token>/other"


def test_publishing_neither_revives_nor_replaces_a_yanked_file(make, channel, caplog):
    publish([make()], channel)
    caplog.clear()
    yank(channel, ["demo"])
    publish([make()], channel)
    assert listed(channel) == {} and "stays yanked" in caplog.text
    with pytest.raises(NameTakenError):
        publish([make(depends=["fixed"])], channel)


def test_a_yank_warns_of_what_it_leaves_without_a_dependency(make, channel, caplog):
    apps = [make("old", depends=["lib <2"]), make("any", depends=["lib"])]
    publish([make("lib", "1"), make("lib", "2"), *apps], channel)
    caplog.clear()
    yank(channel, ["lib=1"])
    assert caplog.messages == ["linux-64/old-1.0-0.conda needs 'lib <2', which 'main' no longer offers"]


def test_a_patch_changes_the_index_and_never_the_file(make, channel):
    package = make(depends=["numpy", "apex", "python"])
    publish([package], channel)
    original = listed(channel)[package.name]
    patch(channel, ["demo"], Correction(["numpy <2"], ["pillow <10"], ["apex"]), "NumPy 2 breaks it")
    publish([package, make("later")], channel)
    assert listed(channel)[package.name] == original | {
        "depends": ["python", "numpy <2"],
        "constrains": ["pillow <10"],
    }
    event = history(channel)[1]
    assert (event.action, event.reason) == ("patch", "NumPy 2 breaks it")
    assert event.details == [
        "depends: - numpy",
        "depends: - apex",
        "depends: + numpy <2",
        "constrains: + pillow <10",
    ]
    assert verify(channel).findings == []

    patch(channel, ["demo"], Correction(reset=True), "it was fine")
    assert listed(channel)[package.name] == original


@pytest.mark.parametrize(
    ("correction", "reason", "problem"),
    [
        (Correction(["numpy <2"]), "", "needs a reason"),
        (Correction(), "why", "empty"),
        (Correction(["numpy <<2"]), "why", "not a conda package spec"),
        (Correction(drop=["nmupy"]), "why", "none of those packages depends on 'nmupy'"),
    ],
)
def test_a_bad_patch_changes_nothing(make, channel, correction, reason, problem):
    publish([make(depends=["numpy"])], channel)
    before = snapshot(channel)
    with pytest.raises(ChannelsmithError, match=problem):
        patch(channel, ["demo"], correction, reason)
    assert snapshot(channel) == before


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.sampled_from(["publish", "yank", "undo", "patch"]), st.sampled_from("ab")), max_size=10
    )
)
def test_after_any_commands_the_indexes_are_what_a_simple_model_says(tmp_path_factory, commands):
    folder = tmp_path_factory.mktemp("model")
    channel, depends, hidden = folder / "ourchannel", {"a": []}, set()
    publish([make_package(folder, "a")], channel)
    for number, (command, name) in enumerate(commands):
        if command == "publish" or name not in depends:
            publish([make_package(folder, name)], channel)
            depends.setdefault(name, [])
        elif command == "patch":
            depends[name] = [f"lib >={number}"]
            patch(channel, [name], Correction(depends[name]), "model")
        else:
            yank(channel, [name], undo=command == "undo")
            hidden = hidden - {name} if command == "undo" else hidden | {name}
        visible = {record["name"]: record["depends"] for record in listed(channel).values()}
        assert visible == {name: specs for name, specs in depends.items() if name not in hidden}
