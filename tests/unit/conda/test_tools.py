"""Which packages a tool's environment gets, with a small conda-forge that has several ccache versions."""

import logging
import platform
import shutil

import pytest
from mirrors import Exporter
from packages import make_package

from channelsmith.airgap.mirror import exporting
from channelsmith.airgap.mirror.toolkit import Toolkit
from channelsmith.channel.inspection import inspect_package
from channelsmith.conda import tool_locks
from channelsmith.conda.download import UnreachableError
from channelsmith.conda.record import Record
from channelsmith.conda.solver import Solver, write_index
from channelsmith.conda.tool_locks import solve_for_oldest_glibc, write_locks
from channelsmith.conda.tools import fetch_tool, installed_tool, tool_environment
from channelsmith.util.errors import ChannelsmithError

LOCKED_FILE = "linux-64/ccache-2-0.conda"


@pytest.fixture
def exporter(tmp_path, monkeypatch, caplog):
    """ccache 2 is locked with zlib 1.0, for glibc 2.17. Newer versions of both came out later."""
    caplog.set_level(logging.INFO, "channelsmith")
    monkeypatch.setattr(logging.getLogger("channelsmith"), "propagate", True)
    monkeypatch.setenv("CHANNELSMITH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tool_locks, "LOCKS", tmp_path / "locks")
    exporter = Exporter(tmp_path, monkeypatch)
    for version in ("1", "2"):
        exporter.add_to_forge("ccache", version, depends=["zlib"])
    write_locks("linux-64", {"ccache": solve("ccache")})
    exporter.add_to_forge("ccache", "3", depends=["zlib"])
    exporter.add_to_forge("zlib", "2.0", subdir="noarch", noarch="generic")
    return exporter


def solve(spec):
    return solve_for_oldest_glibc(Solver(), [spec], "linux-64", ["2.17"])


def contents(prefix):
    return sorted(path.read_text() for path in prefix.glob("share/*/readme.txt"))


def go_to_a_site(exporter, monkeypatch, records):
    """Export `records` as the tools, and become a machine that has only the imported mirror."""
    monkeypatch.setattr(exporting, "gather_toolkit", lambda *arguments, **options: Toolkit(records))
    exporter.deliver(exporter.export(with_tools=True), exporter.folder / "mirror")
    for folder in ("cache", "upstream"):
        shutil.rmtree(exporter.folder / folder)
    monkeypatch.setenv("CHANNELSMITH_MIRROR", str(exporter.folder / "mirror"))


def test_the_locked_files_are_installed_without_reading_an_index(exporter, caplog):
    for index in exporter.forge.glob("*/repodata.json"):
        index.unlink()
    assert contents(installed_tool("ccache")) == ["ccache 2", "zlib 1.0"]
    assert "no lock" not in caplog.text and "unlocked" not in caplog.text


def test_a_new_lock_replaces_the_cached_environment(exporter):
    installed_tool("ccache")
    write_locks("linux-64", {"ccache": solve("ccache")})
    assert contents(installed_tool("ccache")) == ["ccache 3", "zlib 2.0"]


def test_a_file_with_another_checksum_is_refused(exporter):
    (exporter.forge / LOCKED_FILE).write_text("replaced")
    with pytest.raises(ChannelsmithError, match="wrong checksum"):
        installed_tool("ccache")


def test_a_glibc_too_old_for_the_lock_keeps_the_tools_version(exporter, monkeypatch, caplog):
    monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc", "2.12"))
    assert contents(installed_tool("ccache")) == ["ccache 2", "zlib 2.0"]
    assert "no lock for linux-64 with glibc 2.12, so it is solved with ccache ==2" in caplog.text


@pytest.mark.parametrize(("offered", "chosen"), [(["2", "3"], "2"), (["1"], "1")])
def test_a_platform_with_no_lock_keeps_the_tools_version_if_it_can(exporter, caplog, offered, chosen):
    subdir = "linux-ppc64le"
    files = [make_package(exporter.forge / subdir, "ccache", version, subdir=subdir) for version in offered]
    write_index(exporter.forge, [subdir], [Record("", subdir, f.name, inspect_package(f)) for f in files])
    (record,) = fetch_tool("ccache", Solver(), subdir, ["2.17"]).records
    assert record.index["version"] == chosen
    assert "no lock for linux-ppc64le" in caplog.text
    assert ("an unlocked one is used (ccache 1)" in caplog.text) == (chosen == "1")


def test_a_site_installs_the_locked_files_from_its_mirror(exporter, monkeypatch, caplog):
    go_to_a_site(exporter, monkeypatch, fetch_tool("ccache", Solver(), "linux-64", ["2.17"]).records)
    assert contents(installed_tool("ccache", offline=True)) == ["ccache 2", "zlib 1.0"]
    assert "unlocked" not in caplog.text


def test_a_mirror_with_other_tool_versions_still_serves(exporter, monkeypatch, caplog):
    go_to_a_site(exporter, monkeypatch, solve("ccache 1").records)
    for _ in range(2):
        assert contents(installed_tool("ccache", offline=True)) == ["ccache 1", "zlib 2.0"]
    assert caplog.text.count("the locked ccache is not available, so an unlocked one is used (ccache 1)") == 1


@pytest.mark.parametrize("offline", [True, False])
def test_an_earlier_releases_environment_serves_where_nothing_can_be_fetched(exporter, caplog, offline):
    earlier = tool_environment("ccache", ["ccache"])
    # Where the first release kept it.
    assert earlier.name == "ccache-ab25da42"
    for folder in ("cache/downloads", "upstream"):
        shutil.rmtree(exporter.folder / folder)
    assert installed_tool("ccache", offline=offline) == earlier
    assert "an unlocked one is used (ccache 3)" in caplog.text


def test_an_earlier_environment_is_not_used_while_the_lock_can_be_had(exporter):
    tool_environment("ccache", ["ccache"])
    assert contents(installed_tool("ccache")) == ["ccache 2", "zlib 1.0"]


def test_with_nothing_to_use_the_missing_file_is_named(exporter):
    tool_environment("ccache", ["zlib"])
    shutil.rmtree(exporter.forge)
    with pytest.raises(UnreachableError, match=LOCKED_FILE):
        installed_tool("ccache")
