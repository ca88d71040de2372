"""An import that is refused names the cause and changes nothing; one that is killed can be run again."""

import json
import random
import shutil
import subprocess
import sys

import pytest
from filelock import FileLock
from mirrors import flip, index_of, state_of
from packages import make_package

from channelsmith.airgap.mirror import keys, packing
from channelsmith.airgap.mirror.importing import import_archive
from channelsmith.airgap.mirror.manifest import parse_manifest
from channelsmith.channel.publish import publish
from channelsmith.channel.verify import verify
from channelsmith.util.errors import ChannelsmithError

NEW = "ourchannel/linux-64/app-2.0-old_h0_0.conda"


@pytest.fixture
def update(exporter, site):
    """In several parts, for a site that has its base."""
    exporter.deliver(first := exporter.export(), site)
    exporter.publish("2.0", files={"share/noise": random.Random(0).randbytes(30_000)})
    return exporter.export("update", since=first.manifest_file, part_size=8192)


@pytest.fixture
def refusal(channelsmith, exporter, site, update):
    """What the command says, having changed neither a site's mirror nor the folders around it."""

    def refused(key=exporter.public, to=site):
        before = state_of(site.parent)
        archive = update.parts[0].with_suffix("")
        result = channelsmith("mirror", "import", archive, "--key", key, "--to", to, expect=1)
        assert state_of(site.parent) == before
        return result.stderr

    return refused


def test_one_flipped_byte(refusal, update):
    flip(update.parts[2], 100)
    assert f"damaged: {update.parts[2]}: the sha256 of {NEW} is wrong" in refusal()


def test_a_missing_part(refusal, update):
    update.parts[3].unlink()
    assert "1 missing: update.tar.004" in refusal()
    update.parts[0].unlink()
    assert "update.tar.001 is missing" in refusal()


def test_a_wrong_key(refusal, update, tmp_path):
    _, other = keys.make_key_pair(tmp_path / "other")
    message = refusal(key=other)
    assert "wrong key" in message and str(other) in message and update.manifest.key in message


def test_a_missing_base(refusal, update, site):
    assert f"update to the export {update.manifest.base.id}" in refusal(to=site.with_name("new"))


def test_a_skipped_update(exporter, site, update):
    with pytest.raises(ChannelsmithError, match=f"update to the export {update.manifest.export.id}"):
        exporter.deliver(exporter.export("third", since=update.manifest_file), site)


def test_a_flip_anywhere_is_refused_and_names_its_part(exporter, update):
    chance = random.Random(1)
    # All of the first header, whose checksum tar reads leniently, and a sample of everything else.
    places = [(update.parts[0], position) for position in range(512)]
    places += [(part, at) for part in update.parts for at in range(0, part.stat().st_size, 61)]
    places += [(part, part.stat().st_size - 1) for part in update.parts]
    for part, position in places:
        flip(part, position, bits := 0x10 if position < 512 else 1 << chance.randrange(8))
        with pytest.raises(ChannelsmithError, match=part.name):
            exporter.open(*update.parts).read()
        flip(part, position, bits)
    exporter.open(*update.parts).read()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-1], "update.tar.002 is cut short"),
        (lambda data: data + b"\n", "update.tar.002 is too long"),
        (lambda data: data[::-1], "damaged: .*update.tar.002"),
    ],
)
def test_a_part_that_is_not_the_exported_one(exporter, site, update, spoil, message):
    update.parts[1].write_bytes(spoil(update.parts[1].read_bytes()))
    with pytest.raises(ChannelsmithError, match=message):
        exporter.deliver(update, site)


def test_a_refused_first_import_leaves_no_folder(exporter, site):
    exported = exporter.export()
    flip(exported.parts[0], exported.parts[0].stat().st_size - 1)
    with pytest.raises(ChannelsmithError, match="bytes between its files"):
        exporter.deliver(exported, site)
    assert not site.parent.exists()


def test_a_damaged_file_of_the_base_is_named_and_the_base_restores_it(exporter, site, update):
    flip(site / "conda-forge/linux-64/lib-1.0-0.conda", 50)
    with pytest.raises(ChannelsmithError, match=r"lib-1\.0-0\.conda is gone or damaged"):
        exporter.deliver(update, site)
    import_archive(exporter.open(update.parts[0].with_name("full.tar")), site)
    assert exporter.deliver(update, site).added == [NEW]
    assert verify(site / "conda-forge").findings == []


def test_a_name_that_the_site_gave_to_other_bytes(exporter, site, update, tmp_path):
    publish([make_package(tmp_path / "local", "app", "2.0", "old_h0_0")], site / "ourchannel")
    before = state_of(site)
    with pytest.raises(ChannelsmithError, match="with other bytes"):
        exporter.deliver(update, site)
    assert state_of(site) == before


def test_a_folder_that_is_not_ours_to_fill(exporter, site, update, tmp_path):
    with pytest.raises(ChannelsmithError, match="holds other things"):
        exporter.deliver(update, exporter.project)
    with (
        FileLock(site / ".channelsmith-mirror/lock"),
        pytest.raises(ChannelsmithError, match="another import"),
    ):
        exporter.deliver(update, site)
    outside = shutil.move(site / "ourchannel/linux-64", tmp_path / "outside")
    (site / "ourchannel/linux-64").symlink_to(outside)
    before = state_of(outside)
    with pytest.raises(ChannelsmithError, match="leads out of"):
        exporter.deliver(update, site)
    assert state_of(outside) == before


def test_too_little_room(exporter, site, update, monkeypatch):
    usage = shutil.disk_usage(site)._replace(free=1000)
    monkeypatch.setattr(packing.shutil, "disk_usage", lambda folder: usage)
    before = state_of(site)
    with pytest.raises(ChannelsmithError, match="1000 bytes free"):
        exporter.deliver(update, site)
    assert state_of(site) == before


@pytest.mark.parametrize(
    "path",
    [
        "../x",
        "/x",
        "tools/../../x",
        "tools/x\n",
        "reports/.hidden",
        ".channelsmith-mirror/lock",
        "ourchannel/.channelsmith/tokens.json",
        "ourchannel/linux-64/repodata.json",
        "unlisted/linux-64/a-1-0.conda",
    ],
)
def test_a_manifest_names_only_places_in_a_mirror(exporter, path):
    exported = exporter.export()
    document = json.loads(exported.manifest_file.read_text())
    document["items"][-1]["path"] = path
    with pytest.raises(ChannelsmithError, match=r"no place in a mirror|unlisted channel"):
        parse_manifest(json.dumps(document), exported.manifest_file)


def test_a_later_format(exporter):
    with pytest.raises(ChannelsmithError, match="has format 2"):
        parse_manifest('{"format": 2}', exporter.folder)


KILLED_AT_EACH_STEP = """
import itertools, os, shutil, sys
from pathlib import Path
from channelsmith.airgap.mirror import importing, keys, reading

archive, key, folder = map(Path, sys.argv[1:])
for last in itertools.count(1):
    if not (child := os.fork()):
        steps = itertools.count(1)

        def die_in_time(event, arguments):
            writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
            if writes and not str(arguments[0]).startswith((str(folder), os.devnull)):
                os._exit(2)
            if (event == "os.rename" or (writes and "incoming" in str(arguments[0]))) and next(steps) == last:
                os._exit(1)

        os.fsync = lambda descriptor: None
        opened = reading.Archive([archive], {key: keys.read_public_key(key)})
        sys.dont_write_bytecode = True
        sys.addaudithook(die_in_time)
        importing.import_archive(opened, folder / str(last))
        os._exit(0)
    if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != 1:
        sys.exit(status)
"""


def test_killed_at_any_step_it_shows_nothing_broken_and_resumes(exporter, site, monkeypatch):
    """Each run also stops at any write outside the folder."""
    exported = exporter.export()
    subprocess.run(
        [sys.executable, "-c", KILLED_AT_EACH_STEP, *exported.parts, exporter.public, site], check=True
    )
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    resumed = []
    for folder in site.iterdir():
        if (folder / "ourchannel/linux-64/repodata.json").exists():
            assert all((folder / item.path).is_file() for item in exported.manifest.of_kind("package"))
            assert "lib-1.0-0.conda" in index_of(folder / "conda-forge")
        resumed.append(exporter.deliver(exported, folder).resumed)
        assert index_of(folder / "ourchannel") == index_of(exporter.channel)
        assert [verify(folder / name).findings for name in ("ourchannel", "conda-forge")] == [[], []]
        # One among the evidence may be another command's, so an import leaves it.
        assert {path.parent.name for path in folder.rglob("*.partial")} <= {"evidence"}
        assert not list(folder.rglob("incoming"))
    assert len(resumed) > 30 and max(resumed) == len(exported.manifest.items)
