"""Real conda-build, on recipes small enough to build in seconds."""

import json
import shutil
from pathlib import Path

import pytest
from engine_projects import files_of
from packages import make_package
from projects import built_by, edit, jobs_of, small_project, write

from channelsmith.channel.index import published_records
from channelsmith.util.cache import cache_dir
from channelsmith.util.files import sha256_of

APP = ("app", "old", "linux-64")


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, channelsmith):
    folder = small_project(tmp_path_factory.mktemp("first"))
    assert built_by(channelsmith("-C", folder, "run", "--json")) == ["app", "base"]
    return folder


@pytest.fixture
def folder(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "project")


def test_a_second_run_builds_nothing(channelsmith, folder):
    assert built_by(channelsmith("-C", folder, "run", "--json")) == []
    job = jobs_of(channelsmith("-C", folder, "plan", "--json"))[APP]
    assert (job["up_to_date"], job["evidence"]) == (True, "audited")


def test_an_edit_under_source_rebuilds_and_each_build_outranks_the_last(channelsmith, folder, tmp_path):
    checkout = write(tmp_path / "checkout/kernel.cu", "// edited\n").parent
    write(checkout / "build/temp.linux-x86_64-3.8/kernel.o", "from another Python")
    edited = channelsmith("-C", folder, "run", "--source", f"app={checkout}", "--json")
    assert built_by(edited) == ["app"]
    files = files_of(Path(jobs_of(edited)[APP]["package"]))
    assert files["kernel.cu"] == b"// edited\n"
    assert b"build" not in files["listing.txt"].split()

    # Back to the first source, with the record of earlier builds lost: the channel still knows the numbers.
    shutil.rmtree(folder / "channel/dist/builds")
    channelsmith("-C", folder, "run")
    builds = [
        r.index["build"] for r in published_records(folder / "channel/dist/ourchannel") if r.name == "app"
    ]
    keys, serials = zip(
        *sorted((build.rsplit("_", 1) for build in builds), key=lambda pair: pair[1]), strict=True
    )
    assert serials == ("0", "1", "2")
    assert keys[0] == keys[2] != keys[1]


def test_another_folder_and_cache_give_the_same_bytes(channelsmith, first_run, tmp_path):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/tools").symlink_to(cache_dir("tools"))
    other = shutil.copytree(first_run, tmp_path / "other", ignore=shutil.ignore_patterns("dist"))
    env = {"CHANNELSMITH_CACHE": str(tmp_path / "cache")}
    again = channelsmith("-C", other, "build", "--offline", "--json", env=env)
    package = Path(jobs_of(again)[APP]["package"])
    assert sha256_of(package) == sha256_of(first_run / "channel/dist/builds/linux-64" / package.name)
    assert not any(str(tmp_path).encode() in data for data in files_of(package).values())


def test_a_failed_build_shows_its_error_and_keeps_the_last_package(channelsmith, folder):
    noise_then_error = "seq 500; echo 'op.cpp:3:1: error: no such op'; seq 500; exit 1"
    edit(folder / "recipes/app/meta.yaml", 'cp kernel.cu "$PREFIX/"', json.dumps(noise_then_error))
    stderr = channelsmith("-C", folder, "build", expect=1).stderr
    assert "error: no such op" in stderr and len(stderr.splitlines()) < 25
    assert str(folder / "channel/dist/logs/old/app-linux-64.log") in stderr
    job = jobs_of(channelsmith("-C", folder, "plan", "--json"))[APP]
    assert job["reason"] == "changed: recipe" and Path(job["package"]).exists()


def test_a_lock_holds_until_it_is_updated(channelsmith, folder, tmp_path):
    def offer(version):
        channelsmith("publish", make_package(tmp_path, "helper", version), "--to", tmp_path / "site")

    offer("1.0")
    edit(
        folder / "channel/channel.yaml",
        "default: true",
        f"default: true, extra_channels: ['{tmp_path}/site']",
    )
    edit(folder / "recipes/app/meta.yaml", "[base]", "[base, helper]")
    edit(
        folder / "recipes/app/meta.yaml",
        'ls >"$PREFIX/listing.txt"',
        'cp "$PREFIX"/share/helper/* "$PREFIX/"',
    )
    channelsmith("-C", folder, "lock", "--stack", "old")
    offer("2.0")
    built = jobs_of(channelsmith("-C", folder, "build", "--json"))[APP]
    assert files_of(Path(built["package"]))["readme.txt"] == b"helper 1.0"
    assert str(tmp_path) not in (folder / "channel/locks/old/app-linux-64.json").read_text()
    moved = channelsmith("-C", folder, "lock", "--stack", "old", "--update").stdout
    assert "helper-1.0-0.conda -> helper-2.0-0.conda" in moved and "To be rebuilt: app" in moved


def test_a_package_that_fails_its_audit_is_not_published(channelsmith, folder):
    script = "mkdir -p $PREFIX/bin; echo 'curl -O http://127.0.0.1/model' >$PREFIX/bin/.app-post-link.sh"
    edit(folder / "recipes/app/meta.yaml", 'cp kernel.cu "$PREFIX/"', json.dumps(script))
    assert "fails its audit" in channelsmith("-C", folder, "run", expect=1).stderr
    assert len(published_records(folder / "channel/dist/ourchannel", "staging")) == 2
