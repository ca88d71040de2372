"""How the conda that tests packages uses the store and the downloads."""

import json
import shutil
from collections import namedtuple

import pytest
from file_server import file_server
from packages import make_package
from projects import cache_with_engines, small_project

from channelsmith.channel.inspection import inspect_package
from channelsmith.project import load_project
from channelsmith.smoke.client import new_environment, served
from channelsmith.util import cache_gc
from channelsmith.util.errors import ChannelsmithError

NAMES = ("first", "second", "third")


class Site:
    """Installs from another channel than the project's."""

    def __init__(self, folder, server, channel):
        self._folder, self._server, self._channel = folder, server, channel
        packages = [make_package(folder / "made", name, files={f"{name}.txt": b"x"}) for name in NAMES]
        records = {package.name: inspect_package(package) for package in packages}
        self.sha256 = {record["name"]: record["sha256"] for record in records.values()}
        server.files |= {f"/other/linux-64/{package.name}": package.read_bytes() for package in packages}
        server.files["/other/linux-64/repodata.json"] = json.dumps({"packages.conda": records}).encode()
        server.files["/other/noarch/repodata.json"] = b'{"packages": {}}'

    def install(self, name, spared=()):
        log = self._folder / "log"
        with new_environment(log, [self.sha256[each] for each in spared]) as environment:
            others = [f"{self._server.url}/other"]
            assert environment.conda(["install", name], self._channel, others, {}), log.read_text()
            assert (environment.prefix / f"{name}.txt").read_text() == "x"

    def unpacked(self):
        return [name for name in NAMES if (self._folder / "cache/store" / self.sha256[name]).exists()]

    def stop_serving(self, name):
        self._server.files = {path: data for path, data in self._server.files.items() if name not in path}


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("CHANNELSMITH_CACHE", cache_with_engines(tmp_path / "cache"))
    with file_server() as server, served(load_project(small_project(tmp_path / "project"))) as channel:
        yield Site(tmp_path, server, channel)


def test_packages_give_way_to_a_tests_own_and_come_back_without_a_download(site, monkeypatch):
    monkeypatch.delenv("CHANNELSMITH_CACHE_LIMIT")
    monkeypatch.setattr(cache_gc, "GROWS_FREELY_TO", 0)
    monkeypatch.setattr(cache_gc, "_NEGLIGIBLE", 0)
    site.install("first")
    site.install("second", spared=["first"])
    assert site.unpacked() == ["first", "second"]
    site.install("third", spared=["second"])
    assert site.unpacked() == ["second", "third"]
    site.stop_serving("first")
    site.install("first")
    assert "first" in site.unpacked()


def test_an_install_that_does_not_fit_is_refused_before_conda_downloads(site, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: namedtuple("Usage", "free")(100))
    site.stop_serving("first")
    with pytest.raises(ChannelsmithError, match=r"installing 1 packages needs .*KiB in .*, which has 100"):
        site.install("first")
