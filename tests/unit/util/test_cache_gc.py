"""What the cache drops, and when."""

import json
import os
import time

import pytest
from projects import write

from channelsmith.util import cache_gc
from channelsmith.util.cache import cache_in_use
from channelsmith.util.cache_gc import make_room, trim_cache


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CHANNELSMITH_CACHE", str(tmp_path))
    for name in (
        "store/old/f",
        "headers/a.gch",
        "store/new/f",
        # Where an earlier release unpacked packages.
        "build/0/packages/any/f",
        "downloads/a/f",
        "mine/f",
    ):
        write(tmp_path / name, "x" * 1000)
        time.sleep(0.02)
    return tmp_path


def files_in(cache):
    return sorted(path.parts[len(cache.parts)] for path in cache.rglob("*") if path.name in ("f", "a.gch"))


def test_the_cache_drops_what_was_used_longest_ago_but_never_under_a_build(cache, tmp_path_factory):
    os.link(cache / "store/old/f", tmp_path_factory.mktemp("environment") / "f")
    with cache_in_use():
        trim_cache(1)
    trim_cache(2500)
    assert files_in(cache) == ["downloads", "mine", "store", "store"]


def test_clean_keeps_what_needs_a_network_and_what_is_not_ours(channelsmith, cache):
    with cache_in_use():
        assert "Nothing was removed" in channelsmith("clean", expect=1).stderr
    report = json.loads(channelsmith("clean", "--dry-run", "--json").stdout)
    assert report["bytes"] == {"build": 1000, "headers": 1000, "store": 2000}
    assert len(files_in(cache)) == 6
    channelsmith("clean")
    assert files_in(cache) == ["downloads", "mine"]
    channelsmith("clean", "--all")
    assert files_in(cache) == ["mine"]


def test_a_kept_environment_goes_with_any_of_its_packages_and_no_sooner(cache):
    write(cache / "build/0/environments/one/packages", "new\nold")
    write(cache / "build/0/environments/two/packages", "new")
    trim_cache(2500)
    assert [path.name for path in (cache / "build/0/environments").iterdir()] == ["two"]


@pytest.fixture
def room(cache, monkeypatch):
    """Makes room in a cache that holds 4000 bytes, and returns what is left of the 3000 that can go."""
    monkeypatch.delenv("CHANNELSMITH_CACHE_LIMIT")
    monkeypatch.setattr(cache_gc, "_NEGLIGIBLE", 100)

    def make(needed, spared=(), grows_to=3000):
        monkeypatch.setattr(cache_gc, "GROWS_FREELY_TO", grows_to)
        with cache_in_use() as use:
            make_room(use, needed, spared)
            # The test's own hold on the cache lasts.
            trim_cache(1)
        return [name for name in ("store/old", "headers/a.gch", "store/new") if (cache / name).exists()]

    return make


@pytest.mark.parametrize(
    ("needed", "spared", "grows_to", "left"),
    [
        (500, (), 3000, ["headers/a.gch", "store/new"]),
        (1500, (), 3000, ["store/new"]),
        (9000, ("old",), 3000, ["store/old"]),
        (99, (), 3000, ["store/old", "headers/a.gch", "store/new"]),
        (1500, (), 5500, ["store/old", "headers/a.gch", "store/new"]),
        (1500, (), 5000, ["headers/a.gch", "store/new"]),
    ],
)
def test_a_test_takes_its_room_from_what_was_used_longest_ago(room, needed, spared, grows_to, left):
    assert room(needed, spared, grows_to) == left


def test_a_test_takes_no_room_from_a_running_build_or_under_a_limit_of_the_users(room, monkeypatch):
    with cache_in_use():
        assert len(room(9000)) == 3
    monkeypatch.setenv("CHANNELSMITH_CACHE_LIMIT", "40G")
    assert len(room(9000)) == 3
