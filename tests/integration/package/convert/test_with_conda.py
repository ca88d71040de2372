"""A package from the real conda-build, converted, then installed by the real conda."""

import json
import subprocess

import pytest
import yaml
from crafted import files_of

from channelsmith.conda.client import isolated_environment
from channelsmith.conda.solver import write_index
from channelsmith.conda.tools import build_tools
from channelsmith.package.audit import audit_package
from channelsmith.package.metadata import read_metadata

RECIPE = """
package: {name: headers, version: "1.10"}
build:
  script:
    - mkdir -p $PREFIX/include/headers $PREFIX/bin
    - echo "// made for {{ target_platform }}" > $PREFIX/include/headers/a.h
    - ln -s a.h $PREFIX/include/headers/b.h
    - echo "echo $PREFIX/include" > $PREFIX/bin/headers-config
    - chmod +x $PREFIX/bin/headers-config
requirements:
  run: [__glibc >=2.17]
"""


def conda(folder, *arguments):
    tools = build_tools()
    environment = isolated_environment(
        folder / "home", tools, {"channels": [], "pkgs_dirs": [str(folder / "pkgs")]}
    )
    result = subprocess.run(
        [tools / "bin" / "conda", *arguments],
        env=environment | {"CONDA_OVERRIDE_GLIBC": "2.28"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(params=[("1", ".tar.bz2"), ("2", ".conda")], ids=["tar.bz2", "conda"])
def built(request, tmp_path):
    package_format, suffix = request.param
    (tmp_path / "recipe").mkdir()
    (tmp_path / "recipe" / "meta.yaml").write_text(RECIPE)
    write_index(tmp_path / "empty", ["linux-64"], [])
    conda(
        tmp_path,
        *("build", tmp_path / "recipe", "--croot", tmp_path / "root", "--package-format", package_format),
        *("--no-test", "--no-anaconda-upload", "--override-channels", "-c", (tmp_path / "empty").as_uri()),
    )
    (package,) = (tmp_path / "root" / "linux-64").glob(f"*{suffix}")
    return package


def test_conda_installs_the_converted_package_for_power(built, tmp_path, channelsmith):
    channel, prefix = tmp_path / "channel", tmp_path / "prefix"
    channelsmith("convert", built, "--platform", "linux-ppc64le", "--output", channel)
    converted = channel / "linux-ppc64le" / built.name

    before, after = files_of(built), files_of(converted)
    # Only the accounts of the builder, and of the script that it ran, may still name the old platform.
    stale = {name for name, data in after.items() if name.startswith("info/") and b"linux-64" in data}
    assert stale <= {"info/about.json", "info/recipe/meta.yaml"}
    variant = yaml.load(after["info/recipe/conda_build_config.yaml"], yaml.BaseLoader)
    assert variant["target_platform"] == read_metadata(converted).index["subdir"] == "linux-ppc64le"
    assert after["info/paths.json"] == before["info/paths.json"]
    assert audit_package(converted).findings == []

    conda(tmp_path, "index", channel)
    conda(
        tmp_path,
        *("create", "--yes", "--prefix", prefix, "--platform", "linux-ppc64le"),
        *("--override-channels", "-c", channel.as_uri(), "headers"),
    )
    (record,) = (prefix / "conda-meta").glob("headers-*.json")
    assert json.loads(record.read_text())["subdir"] == "linux-ppc64le"
    assert (prefix / "include/headers/b.h").is_symlink()
    assert (prefix / "include/headers/b.h").read_bytes() == before["include/headers/a.h"]
    assert (
        subprocess.check_output(["sh", "-c", prefix / "bin/headers-config"], text=True)
        == f"{prefix}/include\n"
    )
