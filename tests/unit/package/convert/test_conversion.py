import json
import tarfile

import pytest
from crafted import edit, elf_header, files_of, member, members_of, replace
from packages import make_package

from channelsmith.conda import archive
from channelsmith.conda.platforms import known_platforms, platform_named
from channelsmith.package.audit import audit_package
from channelsmith.package.convert import convert_package
from channelsmith.package.metadata import read_metadata
from channelsmith.util.errors import InputError

POWER = platform_named("linux-ppc64le")
both_formats = pytest.mark.parametrize("suffix", archive.SUFFIXES)


@both_formats
@pytest.mark.parametrize("platform", known_platforms().values(), ids=known_platforms())
def test_subdir_platform_and_arch_change_together(tmp_path, suffix, platform):
    package = make_package(
        tmp_path, suffix=suffix, subdir="osx-64", platform="osx", arch="x86_64", timestamp=7
    )
    converted = convert_package(package, platform, tmp_path / "out")
    assert converted == tmp_path / "out" / platform.subdir / package.name
    changed = {"subdir": platform.subdir, "platform": "linux", "arch": platform.arch}
    assert read_metadata(converted).index == read_metadata(package).index | changed
    assert audit_package(converted).findings == []


@both_formats
def test_the_result_is_the_same_every_time(tmp_path, suffix):
    package = make_package(tmp_path, suffix=suffix)
    first = convert_package(package, POWER, tmp_path / "a").read_bytes()
    detour = convert_package(package, platform_named("linux-aarch64"), tmp_path / "b")
    assert convert_package(detour, POWER, tmp_path / "a").read_bytes() == first


@both_formats
def test_files_links_and_modes_are_kept(tmp_path, suffix):
    package = edit(
        make_package(tmp_path, suffix=suffix),
        member("bin/tool", data=b"#!/bin/sh\necho linux-64\n", mode=0o755),
        member("bin/alias", tarfile.SYMTYPE, "tool"),
        member("bin/twin", tarfile.LNKTYPE, "bin/tool"),
        member("share/empty", tarfile.DIRTYPE, mode=0o755),
    )

    def described(path):
        return {
            name: (info.type, info.mode, info.linkname, data)
            for name, (info, data) in members_of(path).items()
            if name != "info/index.json"
        }

    assert described(convert_package(package, POWER, tmp_path / "out")) == described(package)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "conda_build_config.yaml",
            "é: 3.10 #\nbuild_platform: linux-64\nhost_arch: '64'\ntarget_platform: linux-64\n",
            "é: 3.10 #\nbuild_platform: linux-64\nhost_arch: ppc64le\ntarget_platform: linux-ppc64le\n",
        ),
        (
            "conda_build_config.yaml",
            "extend_keys: !!set\n  a: null\ntarget_platform:\n- linux-64\n",
            "extend_keys: !!set\n  a: null\ntarget_platform:\n- linux-ppc64le\n",
        ),
        ("variant_config.yaml", '{"target_platform": "linux-64"}', '{"target_platform": linux-ppc64le}'),
        (
            "meta.yaml",
            "requirements:\n  build: [gcc_linux-64]\nextra:\n  target_platform: linux-64\n",
            "requirements:\n  build: [gcc_linux-64]\nextra:\n  target_platform: linux-ppc64le\n",
        ),
        (
            "rendered_recipe.yaml",
            "build_configuration:\n  host_platform:\n    platform: linux-64\n"
            "  build_platform:\n    platform: linux-64\n",
            "build_configuration:\n  host_platform:\n    platform: linux-ppc64le\n"
            "  build_platform:\n    platform: linux-64\n",
        ),
    ],
    ids=["variant", "variant list", "flow style", "conda-build", "rattler-build"],
)
def test_the_saved_recipe_changes_in_its_target_alone(tmp_path, name, before, after):
    package = replace(make_package(tmp_path), f"info/recipe/{name}", before.encode())
    assert (
        files_of(convert_package(package, POWER, tmp_path / "out"))[f"info/recipe/{name}"].decode() == after
    )


def test_hash_input_changes_and_a_stale_record_goes(tmp_path):
    hashed = {"target_platform": "linux-64", "build_platform": "linux-64"}
    package = edit(
        make_package(tmp_path),
        member("info/hash_input.json", data=json.dumps(hashed).encode()),
        member("info/repodata_record.json", data=b'{"subdir": "linux-64"}'),
    )
    files = files_of(convert_package(package, POWER, tmp_path / "out"))
    assert json.loads(files["info/hash_input.json"]) == hashed | {"target_platform": "linux-ppc64le"}
    assert "info/repodata_record.json" not in files


def test_a_package_from_before_subdir_is_converted(tmp_path):
    package = make_package(tmp_path, subdir=None, platform="linux", arch="x86_64", machine="x86_64")
    index = read_metadata(convert_package(package, POWER, tmp_path / "out")).index
    assert (index["subdir"], index["machine"]) == ("linux-ppc64le", "ppc64le")


@pytest.mark.parametrize(
    ("name", "data"),
    [("info/hash_input.json", b"["), ("info/recipe/variant_config.yaml", b"target_platform: [")],
)
def test_damaged_metadata_is_named_and_nothing_is_written(tmp_path, name, data):
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        convert_package(replace(make_package(tmp_path), name, data), POWER, tmp_path / "out")
    assert not list((tmp_path / "out").rglob("*.*"))


def test_the_original_is_never_overwritten(tmp_path):
    package = make_package(tmp_path / "linux-ppc64le")
    with pytest.raises(InputError, match="would overwrite it"):
        convert_package(package, POWER, tmp_path)


def test_the_command_prints_the_new_file(tmp_path, channelsmith):
    arguments = ("convert", make_package(tmp_path), "--platform", "ppc64el", "--output", tmp_path)
    expected = str(tmp_path / "linux-ppc64le" / "demo-1.0-0.conda")
    assert channelsmith(*arguments).stdout == f"{expected}\n"
    printed = json.loads(channelsmith(*arguments, "--json").stdout)
    converted = {"package": expected, "platform": "linux-ppc64le"}
    assert printed == converted | {"packages": [converted]}


def test_the_command_tells_a_refusal_from_bad_input(tmp_path, channelsmith):
    package = make_package(tmp_path, files={"bin/tool": elf_header()})
    output = ("--output", tmp_path / "out")
    assert "bin/tool" in channelsmith("convert", package, "--platform", "power9", *output, expect=1).stderr
    mistyped = channelsmith("convert", package, "--platform", "linux-ppc64", *output, expect=2)
    assert "Did you mean 'linux-ppc64le'" in mistyped.stderr
    package.write_bytes(package.read_bytes()[:-30])
    assert "truncated" in channelsmith("convert", package, "--platform", "power9", *output, expect=2).stderr
