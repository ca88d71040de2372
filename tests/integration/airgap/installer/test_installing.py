"""What an installer does at a site."""

import json
import os
import shutil
import signal
import stat

import pytest
from installers import PLACEHOLDER

from channelsmith.conda.tools import tool_environment


def check_installed(site, prefix):
    assert site.run(prefix / "bin/app") == f"{prefix}\n"
    table = (prefix / "lib/table.bin").read_bytes()
    assert [text for text in table.split(b"\0") if text] == [
        b"first",
        os.fsencode(f"{prefix}/etc:{prefix}/share"),
        b"last",
    ]
    assert table.index(b"last") == len(b"\0first\0/etc:/share\0") + 2 * len(PLACEHOLDER)
    assert (prefix / "after.txt").read_text() == "base 1.0\n"


@pytest.mark.parametrize("kind", ["constructor", "self-extracting"])
def test_it_relocates_runs_link_scripts_in_order_and_writes_only_the_prefix(demo_installer, site, kind):
    renamed = shutil.copy(demo_installer(kind), site.folder.with_name("my installer (1).bin"))
    site.install(renamed, prefix="sw/../sw/env/", env={"CONDA_PKGS_DIRS": site.folder / "tmp"})
    check_installed(site, site.prefix)
    assert [path for path in site.written() if not path.is_relative_to(site.prefix)] == [site.prefix.parent]
    assert not {"pkgs", "_conda", "_internal", ".unfinished-install"} & {
        path.name for path in site.prefix.iterdir()
    }
    script = f'. {site.prefix}/activate.sh && command -v app && echo "$BASE_HOME"'
    assert site.run("sh", "-c", script).split() == [f"{site.prefix}/bin/app", f"{site.prefix}/lib"]
    assert "has no Python" in site.run(site.prefix / "bin/self-test", expect=1)
    record = json.loads((site.prefix / "conda-meta/app-1.0-old_0.json").read_text())
    assert record["url"] == "https://channel.invalid/ourchannel/linux-64/app-1.0-old_0.conda"


def test_a_prefix_may_be_a_link_to_an_empty_shared_folder(either, site):
    shared = site.folder / "shared"
    shared.mkdir()
    shared.chmod(0o2775)
    (link := site.folder / "josé@lab").symlink_to(shared)
    site.install(either, prefix=link, umask=0o002)
    assert site.run(link / "bin/app").strip() in (str(link), str(shared))
    mode = (shared / "modulefiles").stat().st_mode
    assert mode & stat.S_ISGID and mode & stat.S_IWGRP and not mode & stat.S_IWOTH


@pytest.mark.parametrize(
    ("program", "text", "said"),
    [
        (
            "uname",
            '[ "$1" = -m ] && echo ppc64le || echo Linux',
            "for Linux x86_64, but this machine is Linux ppc64le",
        ),
        ("getconf", "echo glibc 2.9", "need glibc 2.20 or later, but this machine has 2.9"),
        ("getconf", "exit 1", "need glibc 2.20 or later, but this machine has none"),
    ],
)
def test_another_machine_is_named_before_anything_is_written(installer, site, program, text, said):
    site.program(program, text)
    assert said in site.install(installer, expect=1)
    assert site.written() == []


def test_link_scripts_cannot_be_run_for_another_architecture(installer, site):
    site.program("uname", '[ "$1" = -m ] && echo ppc64le || echo Linux')
    assert "runs x86_64 programs" in site.install(installer, "--for-other-nodes", expect=1)


@pytest.mark.parametrize("name", ["two words", "a$(touch x)", "a|b", "a:b", 'a"b', "a\nb", "a&b", "a\\b"])
def test_a_prefix_that_scripts_would_misread_is_refused(installer, site, name):
    assert "holds a space or another character" in site.install(installer, prefix=name, expect=1)
    assert site.written() == []


def test_what_is_at_the_prefix_is_left_alone(installer, site):
    (kept := site.folder / "home/thesis.tex").write_text("mine")
    assert "is not an empty folder" in site.install(installer, prefix=kept.parent, expect=1)
    assert "is not an empty folder" in site.install(installer, prefix=kept, expect=1)
    assert "not a folder that you may write to" in site.install(installer, prefix=kept / "env", expect=1)
    assert site.written() == [kept] and kept.read_text() == "mine"


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda data: data[:-1], "should have"),
        (lambda data: data[:-40] + bytes([data[-40] ^ 1]) + data[-39:], "checksum is wrong"),
        (lambda data: data.replace(b"min_glibc=2.20", b"min_glibc=2.10"), "checksum is wrong"),
    ],
)
def test_a_damaged_copy_is_refused(installer, site, tmp_path, damage, said):
    (copy := tmp_path / "copy.sh").write_bytes(damage(installer.read_bytes()))
    assert said in site.install(copy, expect=1)
    assert site.written() == []


def test_a_failed_install_leaves_nothing(either, site):
    site.program("site-hook", "exit 3")
    assert "post-link script" in site.install(either, expect=1)
    assert site.written() == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_install_is_undone_and_a_killed_one_is_known(either, site, tmp_path, number):
    os.mkfifo(reached := tmp_path / "reached")
    site.program("site-hook", f"echo >{reached}; sleep 60")
    site.prefix.mkdir(parents=True)
    child = site.start("sh", either, "-b", "-p", site.prefix, process_group=0)
    reached.read_text()
    assert "still running" in site.install(either, expect=1)
    os.killpg(child.pid, number)
    child.communicate()
    assert child.returncode
    if number == signal.SIGKILL:
        assert "was killed" in site.install(either, expect=1)
    else:
        assert list(site.prefix.iterdir()) == []


def test_without_batch_mode_it_shows_the_terms_and_asks(installer, site):
    assert "pass -b" in site.run("sh", installer, expect=2)
    assert "NVIDIA's licence" in site.run("sh", installer, typed="no\n", expect=1)
    assert site.written() == []
    site.run("sh", installer, typed="yes\n~/here\n")
    check_installed(site, site.folder / "home/here")


def test_it_can_be_asked_about_itself(installer, site):
    assert "can be installed" in site.run("bash", installer, "--check")
    assert site.run(installer, "--sbom") == installer.with_suffix(".sh.cdx.json").read_text()
    assert site.run(installer, "--licences") == installer.with_suffix(".sh.licences.txt").read_text()
    assert "demo 1.10" in site.run(installer, "-h")
    assert "unknown option '-u'" in site.run(installer, "-u", expect=2)
    assert "not through a pipe" in site.run("sh", "-c", 'sh <"$0"', installer, expect=2)
    assert site.written() == []


@pytest.mark.full
def test_the_space_that_it_asks_for_is_enough_and_less_is_refused(either, cut_off_site):
    disk = cut_off_site.folder / "home"
    said = cut_off_site.install(either, prefix=disk / "env", mounts=[(disk, "size=2m")], expect=1)
    assert f"but {disk} has 2 MiB" in said and "Nothing was written" in said
    needed = said.partition("the install needs ")[2].split()[0]
    cut_off_site.install(either, prefix=disk / "env", mounts=[(disk, f"size={needed}m")])


@pytest.mark.full
def test_lmod_loads_and_unloads_the_module(installer, site):
    lmod = tool_environment("lmod", ["lmod"])
    site.install(installer)
    show = 'echo "[$(command -v app) $CONDA_PREFIX $BASE_HOME]"'
    steps = [
        f". {lmod}/lmod/lmod/init/bash",
        f"module use {site.prefix}/modulefiles",
        "module load demo/1.10",
    ]
    said = site.run("bash", "-c", "\n".join([*steps, show, "module unload demo", show]))
    assert said.splitlines() == [f"[{site.prefix}/bin/app {site.prefix} {site.prefix}/lib]", "[  ]"]


@pytest.mark.full
def test_the_scripts_pass_shellcheck(either, site, tmp_path):
    shellcheck = tool_environment("shellcheck", ["shellcheck"]) / "bin/shellcheck"
    (script := tmp_path / "script.sh").write_bytes(either.read_bytes().partition(b"\nexit 0\n")[0] + b"\n")
    site.install(either)
    installed = [
        site.prefix / name for name in ("activate.sh", "bin/self-test", "share/channelsmith/hooks.sh")
    ]
    site.run(shellcheck, script, *installed)
