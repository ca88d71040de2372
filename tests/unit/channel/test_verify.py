import pytest
from packages import make_package
from unit.channel.support import FORMS, listed, prove

from channelsmith.channel.publish import publish
from channelsmith.channel.verify import verify
from channelsmith.util.errors import InputError


@pytest.fixture(autouse=True)
def published(make, channel):
    publish([package := make()], channel)
    prove(channel, package, "audited")


def complaints(channel):
    return [(finding.id, finding.cause) for finding in verify(channel).findings]


@pytest.mark.parametrize("pattern", [*FORMS, "shards/*"])
@pytest.mark.parametrize("content", [None, b"", b"[]", b"\x28\xb5\x2f\xfd junk", "half"])
def test_damage_to_any_index_is_named_and_repaired(channel, pattern, content):
    (path,) = channel.glob(f"linux-64/{pattern}")
    if content is None:
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:40] if content == "half" else content)
    ((kind, cause),) = complaints(channel)
    assert kind == ("index-missing" if content is None else "index-damaged")
    assert f"{path.relative_to(channel)} " in cause
    assert verify(channel, repair=True).findings == []
    assert len(listed(channel)) == 1


@pytest.mark.parametrize("form", FORMS)
def test_an_index_format_that_lags_behind_is_named_with_the_package(make, channel, form):
    old = (channel / "linux-64" / form).read_bytes()
    publish([make("newer")], channel)
    (channel / "linux-64" / form).write_bytes(old)
    ((kind, cause),) = complaints(channel)
    assert kind == "index-disagrees" and f"linux-64/{form} " in cause and "newer" in cause


def test_a_missing_package_is_named(channel):
    (channel / "linux-64/demo-1.0-0.conda").unlink()
    assert complaints(channel) == [("package-missing", "linux-64/demo-1.0-0.conda is missing")]


def test_files_that_were_put_there_by_hand_are_named(channel):
    make_package(channel / "linux-64", "stray")
    (channel / "osx-64").mkdir()
    (channel / "osx-64/repodata.json").write_text("{}")
    findings = [(finding.id, finding.severity) for finding in verify(channel).findings]
    assert findings == [("package-unlisted", "warning"), ("index-foreign", "error")]


@pytest.mark.parametrize(
    ("pattern", "kind"), [("catalog.json", "catalog-damaged"), ("evidence/*.json", "evidence-damaged")]
)
@pytest.mark.parametrize("content", ["", "[]", '{"format": 1}', "[" * 100_000])
def test_damaged_records_are_named(channel, pattern, kind, content):
    (path,) = channel.glob(f".channelsmith/{pattern}")
    path.write_text(content)
    assert [found for found, _ in complaints(channel)] == [kind]


def test_a_missing_folder_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="is not a channel"):
        verify(tmp_path / "absent")
    assert not (tmp_path / "absent").exists()
