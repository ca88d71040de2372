"""Findings about the archive itself, which need no compiler."""

import json
import tarfile
import tracemalloc

import pytest
from crafted import edit, elf_header, files_of, member, replace
from packages import make_package

from channelsmith.conda import archive
from channelsmith.package.audit import audit_package

README = "share/demo/readme.txt"


def causes(package):
    return {finding.id: finding.cause for finding in audit_package(package).findings}


def symlink(name, target):
    return member(name, tarfile.SYMTYPE, target)


def listing(package, *paths):
    listed = json.loads(files_of(package)["info/paths.json"])
    listed["paths"] += paths
    return replace(package, "info/paths.json", json.dumps(listed).encode())


@pytest.mark.parametrize("suffix", archive.SUFFIXES)
@pytest.mark.parametrize(
    ("added", "without", "expected"),
    [
        ([member(README, data=b"demo 6.6")], [README], "has another sha256"),
        ([member(README, data=b"demo")], [README], "has 4 bytes, listed as 8"),
        ([], [README], "is listed but absent"),
        ([member("bin/extra")], [], "bin/extra is not listed"),
        ([symlink(README, "other")], [README], "is a symlink, listed as a hardlink"),
        ([member(README, data=b"demo 1.0")], [], "is in the archive 2 times"),
    ],
)
def test_files_are_compared_with_paths_json(tmp_path, suffix, added, without, expected):
    package = make_package(tmp_path, suffix=suffix)
    assert causes(package) == {}
    assert expected in causes(edit(package, *added, without=without))["paths-mismatch"]


def test_links_and_folders_that_are_listed_pass(tmp_path):
    package = edit(
        make_package(tmp_path),
        symlink("lib64", "lib"),
        symlink("lib/readme", "../share/demo/readme.txt"),
        member("share/twin", tarfile.LNKTYPE, README),
        member("var/empty", tarfile.DIRTYPE),
    )
    listing(
        package,
        {"_path": "lib64", "path_type": "softlink"},
        {"_path": "lib/readme", "path_type": "softlink", "sha256": "of the target", "size_in_bytes": 8},
        {"_path": "share/twin", "path_type": "hardlink", "size_in_bytes": 8},
        {"_path": "var/empty", "path_type": "directory"},
    )
    assert causes(package) == {}


def test_a_package_without_paths_json_is_unverified(tmp_path):
    assert list(causes(edit(make_package(tmp_path), without=["info/paths.json"]))) == ["paths-json-absent"]


@pytest.mark.parametrize(
    ("members", "named"),
    [
        ([member("../escape")], "../escape"),
        ([member("/etc/escape")], "/etc/escape"),
        ([member("info/../../escape")], "info/../../escape"),
        ([symlink("out", "/etc"), member("out/escape")], "out/escape"),
        ([member("out/escape"), symlink("out", "/etc")], "out/escape"),
        ([symlink("out", "/etc/escape"), member("out")], "out"),
        ([symlink("here", "."), member("here/../escape")], "here/../escape"),
        ([symlink("a", "b"), symlink("a/out", "/etc"), member("b/out/escape")], "b/out/escape"),
        ([symlink("lib/up", "../../escape")], "lib/up -> ../../escape"),
        ([symlink("a", "b"), symlink("b", "a"), member("a/file")], "a/file"),
        ([member("twin", tarfile.LNKTYPE, "/etc/escape")], "twin is a hard link to /etc/escape"),
        ([member("pipe", tarfile.FIFOTYPE)], "pipe is a device or a pipe"),
    ],
)
def test_members_that_leave_the_prefix(tmp_path, members, named):
    assert named in causes(edit(make_package(tmp_path), *members))["unsafe-member"]


def test_a_listed_path_that_leaves_the_prefix(tmp_path):
    package = listing(make_package(tmp_path), {"_path": "../out", "path_type": "directory"})
    assert list(causes(package)) == ["unsafe-member"]


def test_an_absolute_symlink_alone_is_a_warning(tmp_path):
    package = edit(make_package(tmp_path), symlink("etc/site.py", "/etc/site.py"))
    (finding,) = audit_package(listing(package, {"_path": "etc/site.py", "path_type": "softlink"})).findings
    assert (finding.id, finding.severity) == ("absolute-symlink", "warning")


@pytest.mark.parametrize(
    "line",
    [
        'wget -q "$URL"',
        "if ! /usr/bin/curl -fL $URL -o x; then exit 1; fi",
        "cd $PREFIX && curl $URL | tar xz",
        'echo "got $(curl -s $URL)"',
        "echo fetching; wget $URL",
        '"$PREFIX/bin/wget" $URL',
        "git -C $PREFIX clone $URL",
        '"$PREFIX/bin/python" -m pip install weights',
        "python -c 'from urllib.request import urlretrieve; urlretrieve(url)'",
    ],
)
def test_link_scripts_that_download(tmp_path, line):
    package = make_package(tmp_path, files={"bin/.demo-post-link.sh": f"set -e\n{line}\n".encode()})
    assert "bin/.demo-post-link.sh:2:" in causes(package)["link-script-downloads"]


@pytest.mark.parametrize(
    "text",
    [
        "# wget $URL",
        'echo "Now run: pip install weights; wget $URL" >> $PREFIX/.messages.txt',
        "echo run pip install weights",
        "cat <<EOF >> $PREFIX/.messages.txt\npip install weights\nEOF",
        "ln -s libcurl.so.4 $PREFIX/lib/libcurl.so",
        "pip install --no-index $PREFIX/share/demo.whl",
    ],
)
def test_link_scripts_that_only_mention_it(tmp_path, text):
    files = {"bin/.demo-post-link.sh": text.encode(), "bin/fetch-weights": b"wget $URL"}
    assert causes(make_package(tmp_path, files=files)) == {}


def test_scripts_that_a_link_script_runs_are_followed(tmp_path):
    files = {
        "bin/.demo-pre-link.sh": b"bash $PREFIX/share/setup.sh",
        "share/setup.sh": b"python $PREFIX/share/get.py",
        "share/get.py": b"import requests\nrequests.get(url)",
    }
    assert "share/get.py:2:" in causes(make_package(tmp_path, files=files))["link-script-downloads"]


def test_an_index_whose_subdir_was_changed_alone(tmp_path):
    assert list(causes(make_package(tmp_path, subdir="linux-ppc64le", arch="x86_64"))) == ["arch-mismatch"]


def test_big_endian_power_is_not_ppc64le(tmp_path):
    def package(order):
        return make_package(tmp_path, subdir="linux-ppc64le", files={"lib/a.so": elf_header(21, order)})

    assert causes(package("<")) == {}
    assert "EM_PPC64 big-endian" in causes(package(">"))["wrong-machine"]


def test_causes_are_short_and_printable(tmp_path):
    package = edit(make_package(tmp_path), *(member(f"a\n\x1b\udcff{number}") for number in range(50)))
    cause = causes(package)["paths-mismatch"]
    assert cause.isprintable() and cause.endswith("and 45 more")


def test_memory_does_not_grow_with_a_member(tmp_path):
    size = 96 * 2**20
    package = make_package(
        tmp_path, files={"lib/big.so": elf_header() + bytes(size), "share/big": bytes(size)}
    )
    tracemalloc.start()
    try:
        report = audit_package(package)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (report.machines, report.findings) == (["EM_X86_64"], [])
    assert peak < size / 3
