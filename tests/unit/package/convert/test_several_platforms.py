"""convert with more than one --platform, and with `all`."""

import pytest
from json_outputs import validated
from packages import make_package

from channelsmith.conda.platforms import known_platforms
from channelsmith.package.convert import NotPortableError, convert_to_each, platforms_named
from channelsmith.package.metadata import read_metadata


def test_each_platform_gets_its_package_once(channelsmith, tmp_path):
    package, out = make_package(tmp_path), tmp_path / "out"
    platforms = ["--platform", "power9", "--platform", "linux-aarch64", "--platform", "linux-ppc64le"]
    output = validated(
        "convert", channelsmith("convert", package, *platforms, "--output", out, "--json").stdout
    )
    subdirs = ["linux-ppc64le", "linux-aarch64"]
    assert output["packages"] == [{"package": str(out / s / package.name), "platform": s} for s in subdirs]
    assert [read_metadata(out / subdir / package.name).subdir for subdir in subdirs] == subdirs
    assert {key: output[key] for key in ("package", "platform")} == output["packages"][-1]


def test_all_is_every_platform_but_the_packages_own(tmp_path):
    package = make_package(tmp_path)
    convert_to_each(package, platforms_named(["all"], package), tmp_path / "out")
    assert {read_metadata(path).subdir for path in tmp_path.glob("out/*/*")} == set(known_platforms()) - {
        "linux-64"
    }


def test_a_refusal_for_one_platform_writes_none(tmp_path):
    package = make_package(tmp_path, subdir="osx-64", depends=["mkl"])
    with pytest.raises(NotPortableError, match="linux-ppc64le"):
        convert_to_each(package, platforms_named(["linux-64", "power9"], package), tmp_path / "out")
    assert not (tmp_path / "out").exists()
