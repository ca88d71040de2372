import json
import zipfile

import pytest
import zstandard
from crafted import edit, files_of, member, members_of, replace
from packages import make_package

from channelsmith.conda import archive
from channelsmith.package import metadata as module
from channelsmith.package.metadata import (
    CLAIMS_FILE,
    INDEX_FILE,
    PATHS_FILE,
    RUN_EXPORTS_FILE,
    PackageMetadata,
    read_metadata,
)
from channelsmith.util.errors import InputError

PAYLOAD = {f"lib/{number}": b"data" for number in range(5)}


def as_json(name, document):
    return member(name, data=json.dumps(document).encode())


@pytest.fixture
def visited(monkeypatch):
    """The name of each member that is unpacked from now on."""
    names, tar_members = [], archive.tar_members

    def recording(stream):
        for info, content in tar_members(stream):
            names.append(info.name)
            yield info, content

    monkeypatch.setattr(archive, "tar_members", recording)
    return names


@pytest.mark.parametrize("suffix", archive.SUFFIXES)
def test_each_file_is_read_wherever_it_lies(tmp_path, suffix):
    package = edit(
        make_package(tmp_path, build="cpu_0", files=PAYLOAD, suffix=suffix, depends=["python >=3"]),
        as_json(CLAIMS_FILE, {"format": 1, "cuda": "12.9", "key": "abc"}),
        as_json(RUN_EXPORTS_FILE, {"weak": ["demo >=1"]}),
    )
    found = read_metadata(package)
    assert (found.name, found.version, found.build, found.subdir) == ("demo", "1.0", "cpu_0", "linux-64")
    assert (found.depends, found.run_exports) == (["python >=3"], {"weak": ["demo >=1"]})
    assert {path: entry["size_in_bytes"] for path, entry in found.paths.items()} == dict.fromkeys(PAYLOAD, 4)
    assert (found.claims.cuda, found.document(CLAIMS_FILE)["key"]) == ("12.9", "abc")


def test_only_the_index_is_required(tmp_path):
    found = read_metadata(edit(make_package(tmp_path, subdir=None, depends=None), without=[PATHS_FILE]))
    assert (found.subdir, found.depends, found.paths, found.claims, found.run_exports) == (
        "",
        [],
        None,
        None,
        {},
    )


@pytest.mark.parametrize(("suffix", "unpacked"), [(".conda", []), (".tar.bz2", ["lib/0"])])
def test_the_payload_is_left_packed(tmp_path, visited, suffix, unpacked):
    assert list(read_metadata(make_package(tmp_path, files=PAYLOAD, suffix=suffix)).paths) == list(PAYLOAD)
    assert [name for name in visited if name in PAYLOAD] == unpacked


def test_metadata_behind_the_payload_takes_one_pass(tmp_path, visited):
    package = make_package(tmp_path, files=PAYLOAD, suffix=".tar.bz2")
    info = {name: item for name, item in members_of(package).items() if name not in PAYLOAD}
    edit(package, *info.values(), without=info)
    visited.clear()
    found = read_metadata(package)
    assert (len(found.paths), found.claims, found.run_exports) == (5, None, {})
    assert visited == [*PAYLOAD, *info]


@pytest.mark.parametrize("suffix", archive.SUFFIXES)
def test_streaming_the_members_gives_the_metadata_in_the_same_pass(tmp_path, visited, suffix):
    package = make_package(tmp_path, files=PAYLOAD, suffix=suffix)
    files = files_of(package)
    visited.clear()
    found = PackageMetadata(package)
    assert {info.name: content.read() for info, content in found.members()} == files
    assert (found.name, len(found.paths), found.claims, found.run_exports) == ("demo", 5, None, {})
    assert visited == list(files)


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (b"{", "not valid JSON"),
        (b"\xff", "not valid JSON"),
        (b"[" * 10**5, "not valid JSON"),
        (b"[]", "not a JSON object"),
        (b"{}", "no 'name'"),
        (b'{"name": "a", "version": 1.0}', "no 'version'"),
    ],
    ids=["cut", "binary", "deep", "list", "empty", "number"],
)
def test_a_bad_index_is_named(tmp_path, index, message):
    with pytest.raises(InputError, match=message):
        read_metadata(replace(make_package(tmp_path), INDEX_FILE, index))


@pytest.mark.parametrize(
    ("name", "document", "field", "message"),
    [
        (PATHS_FILE, {"paths": [{"_path": 1}]}, "paths", "no list of 'paths'"),
        (PATHS_FILE, {}, "paths", "no list of 'paths'"),
        (CLAIMS_FILE, {"format": 2}, "claims", "has format 2"),
        (CLAIMS_FILE, {"format": 1, "cxx11_abi": "yes"}, "claims", "cxx11_abi"),
        (RUN_EXPORTS_FILE, {"weak": "demo"}, "run_exports", "not a list"),
    ],
)
def test_a_bad_file_fails_only_the_code_that_uses_it(tmp_path, name, document, field, message):
    found = read_metadata(edit(make_package(tmp_path), as_json(name, document), without=[name]))
    with pytest.raises(InputError, match=message):
        getattr(found, field)


def test_a_file_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MAX_METADATA_BYTES", 2**20)
    with pytest.raises(InputError, match=r"index\.json is over the limit of 1 MiB"):
        read_metadata(make_package(tmp_path, extra="x" * 2**20))


def test_other_files_are_not_packages(tmp_path):
    with pytest.raises(InputError, match="neither"):
        read_metadata(tmp_path / "demo.whl")
    with pytest.raises(InputError, match="No such file"):
        read_metadata(tmp_path / "absent.conda")
    with pytest.raises(InputError, match=r"no info/index\.json"):
        read_metadata(edit(make_package(tmp_path, suffix=".tar.bz2"), without=[INDEX_FILE]))
    with zipfile.ZipFile(tmp_path / "wheel.conda", "w") as wheel:
        wheel.writestr("pkg-a.tar.zst", zstandard.compress(b""))
    with pytest.raises(InputError, match="no single info part"):
        read_metadata(tmp_path / "wheel.conda")
