"""The store of unpacked packages."""

import os
import py_compile
import shutil
import signal
import subprocess
import sys
import tarfile
from collections import namedtuple

import pytest
from packages import make_package

from channelsmith.builder.workspace import own_record
from channelsmith.conda.record import Record
from channelsmith.conda.solver import Solver
from channelsmith.conda.store import PackageStore, link_environment
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import sha256_of

FILES = {"share/a.txt": b"first", "top.txt": b"second"}
# Unpacks a package in a process of its own. With "die", that is killed before it has finished.
UNPACK = """
import os, signal, sys
from pathlib import Path
from channelsmith.conda import store
from channelsmith.conda.record import Record
folder, package, sha256, *die = sys.argv[1:]
if die:
    store.seal = lambda entry: [(entry / "files/top.txt").unlink(), os.kill(os.getpid(), signal.SIGKILL)]
record = Record("", "linux-64", Path(package).name, {"sha256": sha256})
print(store.PackageStore(Path(folder)).unpacked([(record, Path(package))])[0].seal)
"""


def listed(package):
    return own_record(package, sha256_of(package)), package


def contents(folder):
    return {name: (folder / name).read_bytes() for name in FILES}


@pytest.fixture(params=[".conda", ".tar.bz2"])
def package(tmp_path, request):
    return make_package(tmp_path, files=FILES, suffix=request.param)


def test_environments_are_links_to_one_unpacked_copy(tmp_path, package):
    store = PackageStore(tmp_path / "store")
    for name in ("one", "two"):
        link_environment(store.unpacked([listed(package)]), tmp_path / name)
    assert contents(tmp_path / "one") == FILES
    assert (tmp_path / "two/top.txt").stat().st_nlink == 3


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"SECOND"),
        lambda path: path.chmod(0o755),
        lambda path: path.unlink(),
        lambda path: path.with_name("new.txt").touch(),
    ],
)
def test_a_package_that_was_written_to_is_unpacked_again(tmp_path, damage):
    store, package = PackageStore(tmp_path / "store"), make_package(tmp_path, files=FILES)
    (before,) = store.unpacked([listed(package)])
    assert before.is_intact
    damage(before.files / "top.txt")
    (after,) = store.unpacked([listed(package)])
    assert contents(after.files) == FILES and not (after.files / "new.txt").exists()
    assert not os.access(after.files / "top.txt", os.X_OK)
    # Whoever still uses the first copy has to learn of it too.
    assert (before.is_intact, after.is_intact) == (False, True)


def test_a_kill_leaves_no_half_package_and_processes_unpack_it_once(tmp_path):
    package = make_package(tmp_path, files=FILES)
    command = [sys.executable, "-c", UNPACK, tmp_path / "store", package, sha256_of(package)]
    assert subprocess.call([*command, "die"]) == -signal.SIGKILL
    assert not (tmp_path / "store" / sha256_of(package)).exists()
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    assert len({process.communicate()[0] for process in processes}) == 1
    (entry,) = (tmp_path / "store").glob("[!.]*")
    assert contents(entry / "files") == FILES


def test_a_damaged_archive_is_named_and_leaves_nothing(tmp_path, package):
    record, _ = listed(package)
    package.write_bytes(package.read_bytes()[:100])
    with pytest.raises(ChannelsmithError, match=f"cannot unpack {package}"):
        PackageStore(tmp_path / "store").unpacked([(record, package)])
    assert list((tmp_path / "store").glob("[!.]*")) == []


def test_work_that_does_not_fit_on_the_disk_is_refused_with_the_amount(tmp_path, monkeypatch):
    monkeypatch.setenv("CHANNELSMITH_CACHE", str(tmp_path))
    record, package = listed(make_package(tmp_path))
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: namedtuple("Usage", "free")(100))
    with pytest.raises(
        ChannelsmithError, match=r"unpacking 1 packages needs .*KiB in .*store, which has 100"
    ):
        PackageStore().unpacked([(record, package)])
    record.index["size"] = 3 * 2**30
    with pytest.raises(ChannelsmithError, match=r"downloading 1 packages needs 3(\.0)? GiB"):
        Solver().fetch([record])


@pytest.mark.parametrize("seconds", [1_700_000_000.2, 1_700_000_000.8])
def test_bytecode_stays_valid_whatever_fraction_a_files_time_has(tmp_path, seconds):
    source = tmp_path / "module.py"
    source.write_text("x = 1\n")
    os.utime(source, (seconds, seconds))
    compiled = py_compile.compile(source, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    with tarfile.open(package := tmp_path / "demo-1-0.tar.bz2", "w:bz2") as tar:
        tar.add(source, "module.py")
        tar.add(compiled, os.path.relpath(compiled, tmp_path))
    record = Record("", "linux-64", package.name, {"sha256": sha256_of(package)})
    (unpacked,) = PackageStore(tmp_path / "store").unpacked([(record, package)])
    command = [sys.executable, "-B", "-v", "-c", "import module"]
    said = subprocess.run(command, cwd=unpacked.files, capture_output=True, text=True).stderr
    assert f"matches {unpacked.files}/module.py" in said
