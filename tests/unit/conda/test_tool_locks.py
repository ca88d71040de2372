"""The locks that ship in the package fit the table of tools."""

import pytest

from channelsmith.conda import tool_locks
from channelsmith.conda.platforms import known_platforms
from channelsmith.conda.record import Record
from channelsmith.conda.specs import spec_name
from channelsmith.conda.tool_locks import (
    LOCKS,
    REFERENCE_PLATFORM,
    read_locks,
    tool_specs,
    tool_table,
    unmet_specs,
    version_pins,
    write_locks,
)

LOCKED = [(subdir, name) for subdir in known_platforms() for name in read_locks(subdir)]
RELOCK = "Run scripts/relock."


def test_every_tool_is_locked_on_x86_for_the_oldest_glibc():
    glibcs = {name: lock.glibc for name, lock in read_locks(REFERENCE_PLATFORM).items()}
    assert glibcs == dict.fromkeys(tool_table().tools, tool_table().glibc[0]), RELOCK


@pytest.mark.parametrize(("subdir", "name"), LOCKED)
def test_a_lock_meets_its_specs_and_holds_just_what_they_need(subdir, name):
    lock = read_locks(subdir)[name]
    assert unmet_specs([*tool_specs(name), *version_pins(name)], lock.records) == [], RELOCK
    glibc = {"name": "__glibc", "version": lock.glibc, "build": "0", "build_number": 0}
    depends = {spec for record in lock.records for spec in record.index["depends"]}
    needed = [spec for spec in depends if spec_name(spec) not in ("__linux", "__unix")]
    assert unmet_specs(needed, [*lock.records, Record("", subdir, "glibc-0-0.conda", glibc)]) == []
    wanted = {spec_name(spec) for spec in (*tool_specs(name), *needed)} - {"__glibc"}
    assert sorted(record.name for record in lock.records) == sorted(wanted), RELOCK
    assert {record.subdir for record in lock.records} <= {subdir, "noarch"}


def test_locked_records_keep_the_licences_that_a_mirror_reports():
    records = [record for subdir, name in LOCKED for record in read_locks(subdir)[name].records]
    assert {record.name for record in records if not record.index.get("license")} == set()


def test_a_spec_that_the_lock_does_not_meet_is_noticed():
    records = read_locks(REFERENCE_PLATFORM)["conda-build"].records
    assert unmet_specs(["conda", "conda-build <3", "boa"], records) == ["conda-build <3", "boa"]


@pytest.mark.parametrize("path", sorted(LOCKS.iterdir()), ids=lambda path: path.name)
def test_a_lock_file_names_no_host_and_is_as_the_script_writes_it(path, tmp_path, monkeypatch):
    assert "://" not in path.read_text()
    locks = read_locks(path.stem)
    monkeypatch.setattr(tool_locks, "LOCKS", tmp_path)
    write_locks(path.stem, locks)
    assert (tmp_path / path.name).read_text() == path.read_text()
