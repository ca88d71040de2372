import bz2
import io
import json
import random
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest
import zstandard
from crafted import edit, files_of, member, members_of
from hypothesis import given
from hypothesis import strategies as st
from packages import make_package

from channelsmith.conda import archive
from channelsmith.util.errors import InputError

both_formats = pytest.mark.parametrize("suffix", archive.SUFFIXES)
names = st.text("abcé 日._-", min_size=1, max_size=130).map(lambda name: f"share/x{name}")


def read_all(package):
    with archive.reading(package):
        return files_of(package)


def plain_tar(*members, **options):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", **options) as tar:
        for info, data in members:
            tar.addfile(info, data and io.BytesIO(data))
    return buffer.getvalue()


def as_package(folder, tar):
    package = folder / "demo-1.0-0.tar.bz2"
    package.write_bytes(bz2.compress(tar))
    return package


@given(
    files=st.dictionaries(names, st.binary(max_size=2000), max_size=6),
    suffix=st.sampled_from(archive.SUFFIXES),
)
def test_what_is_written_is_read_back(files, suffix):
    with tempfile.TemporaryDirectory() as folder:
        read = read_all(make_package(Path(folder), files=files, suffix=suffix))
    assert {name: data for name, data in read.items() if not name.startswith("info/")} == files


@both_formats
def test_owner_time_and_umask_do_not_reach_the_bytes(tmp_path, suffix):
    def write(folder, mode, number):
        info, data = member("bin/tool", data=b"x", mode=mode)
        info.mtime = info.uid = number
        info.uname = f"user{number}"
        return edit(make_package(tmp_path / folder, suffix=suffix), (info, data))

    first, second = write("a", 0o700, 1), write("b", 0o4775, 2)
    assert first.read_bytes() == second.read_bytes()
    assert members_of(first)["bin/tool"][0].mode == 0o755


@both_formats
def test_components_can_be_read_alone(tmp_path, suffix):
    package = make_package(tmp_path, suffix=suffix)
    assert [info.name for info, _ in archive.members(package, ("pkg",))] == ["share/demo/readme.txt"]
    assert {info.name.partition("/")[0] for info, _ in archive.members(package, ("info",))} == {"info"}


def test_a_conda_file_has_the_layout_that_clients_expect(tmp_path):
    with zipfile.ZipFile(make_package(tmp_path)) as outer:
        assert outer.namelist() == ["metadata.json", "pkg-demo-1.0-0.tar.zst", "info-demo-1.0-0.tar.zst"]
        assert {entry.compress_type for entry in outer.infolist()} == {zipfile.ZIP_STORED}
        assert json.loads(outer.read("metadata.json")) == {"conda_pkg_format_version": 2}


@both_formats
def test_a_failed_write_keeps_the_old_file_and_leaves_no_scratch(tmp_path, suffix):
    package = make_package(tmp_path, suffix=suffix)
    before = package.read_bytes()
    with pytest.raises(KeyboardInterrupt), archive.writing(package) as writer:
        writer.add_bytes("a", b"a")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [package]
    assert package.read_bytes() == before


@both_formats
def test_every_truncation_is_an_input_error(tmp_path, suffix):
    package = make_package(tmp_path, suffix=suffix)
    whole = package.read_bytes()
    for length in range(0, len(whole), 7):
        package.write_bytes(whole[:length])
        with pytest.raises(InputError, match="truncated, damaged or not a conda package"):
            read_all(package)


@both_formats
def test_a_changed_byte_is_refused_or_harmless(tmp_path, suffix):
    package = make_package(tmp_path, suffix=suffix)
    whole, expected, chance = package.read_bytes(), read_all(package), random.Random(1)
    refused = 0
    for position in range(len(whole)):
        damaged = bytearray(whole)
        damaged[position] ^= chance.randrange(1, 256)
        package.write_bytes(damaged)
        try:
            assert read_all(package) == expected
        except InputError:
            refused += 1
    assert refused > len(whole) // 2


@pytest.mark.parametrize("rest", [b"", b"half a header", b"?" * 2048], ids=["nothing", "cut", "garbage"])
def test_a_tar_that_stops_at_a_header_is_not_taken_as_complete(tmp_path, rest):
    tar = plain_tar(member("a", data=b"a"), member("b", data=b"b"))
    with pytest.raises(InputError, match="bad tar header"):
        read_all(as_package(tmp_path, tar[:1024] + rest))


def test_leading_dots_are_dropped_from_names_and_hard_links(tmp_path):
    tar = plain_tar(member("./a", data=b"a"), member("./b", tarfile.LNKTYPE, "./a"))
    assert members_of(as_package(tmp_path, tar))["b"][0].linkname == "a"


def test_limits_are_refused_from_the_header_alone(tmp_path, monkeypatch):
    huge = tarfile.TarInfo("huge")
    huge.size = archive.MAX_UNPACKED_BYTES + 1
    with pytest.raises(InputError, match="64 GiB"):
        read_all(as_package(tmp_path, huge.tobuf()))
    huge.type = tarfile.XHDTYPE
    with pytest.raises(InputError, match="gives a size of"):
        read_all(as_package(tmp_path, huge.tobuf(tarfile.GNU_FORMAT)))
    with pytest.raises(InputError, match="4096 characters"):
        read_all(as_package(tmp_path, plain_tar(member("a" * 4097))))
    monkeypatch.setattr(archive, "MAX_MEMBERS", 3)
    with pytest.raises(InputError, match="3 files"):
        read_all(make_package(tmp_path))


def crowded_package(folder, count):
    """Its info part has `count` members, each with an extended header and some content."""
    info = tarfile.TarInfo("info/" + "x" * 120)
    info.size = 1
    one = info.tobuf(tarfile.PAX_FORMAT) + b"x".ljust(tarfile.BLOCKSIZE, b"\0")
    package = folder / "demo-1.0-0.conda"
    with (
        zipfile.ZipFile(package, "w") as outer,
        outer.open("info-demo-1.0-0.tar.zst", "w") as part,
        zstandard.ZstdCompressor(level=1).stream_writer(part) as stream,
    ):
        for done in range(0, count, 1000):
            stream.write(one * min(1000, count - done))
        stream.write(bytes(2 * tarfile.BLOCKSIZE))
    return package


@pytest.mark.full
def test_over_a_million_members_are_refused_without_reading_them_all(tmp_path):
    seen = []
    with pytest.raises(InputError, match="limit of 1,000,000 files"):
        seen.extend(None for _ in archive.members(crowded_package(tmp_path, 1_000_001), ("info",)))
    assert len(seen) < archive.COUNT_AHEAD_FROM


def test_counting_ahead_refuses_early_and_only_what_is_over_the_limit(tmp_path, monkeypatch):
    assert archive.MAX_MEMBERS == 1_000_000, "as the manual says"
    monkeypatch.setattr(archive, "COUNT_AHEAD_FROM", 2)
    monkeypatch.setattr(archive, "MAX_MEMBERS", 50)
    assert len(list(archive.members(crowded_package(tmp_path, 50), ("info",)))) == 50
    for suffix in archive.SUFFIXES:
        files = {f"share/{number}": bytes(number * 100) for number in range(48)}
        reader = archive.members(make_package(tmp_path, files=files, suffix=suffix))
        next(reader)
        with pytest.raises(InputError, match="limit of 50 files"):
            next(reader)
