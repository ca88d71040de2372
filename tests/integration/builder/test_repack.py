"""Repacking wheels without an engine, beside conda-build and pip doing the same."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from engine_projects import empty_project, files_of, index_of, packages_of
from extension_sources import make_wheel
from projects import edit, write

from channelsmith.builder.difference import differences
from channelsmith.builder.wheel_contents import WheelContents
from channelsmith.util.errors import InputError

SITE = "lib/python3.12/site-packages"
FILES = {
    "ops/__init__.py": "def main():\n    print('hello')\n",
    "ops/template.py": "{% not Python %}",
    "ops/lib/libops.so": "a library",
    "ops-1.0.data/scripts/ops-script": "#!python\nimport ops\nops.main()\n",
    "ops-1.0.data/data/share/ops/table.txt": "1 2",
    "ops-1.0.data/platlib/ops_extra.py": "",
    "ops-1.0.dist-info/entry_points.txt": "[console_scripts]\nops-tool = ops:main\n",
    "ops-1.0.dist-info/licenses/LICENSE": "ours",
    "ops-1.0.dist-info/licenses/vendored/LICENSE": "theirs",
}
RECIPE = """
    package: {name: ops, version: "1.0"}
    source: {path: ../../wheels}
    build:
      script:
        - channelsmith-install-wheels
        - channelsmith-link-wheels cxx-runtime
    requirements:
      host: [python, pip, libstdcxx]
      run: [python, libstdcxx]
      run_constrained: [other <2]
    test:
      imports: [ops]
      commands:
        - test "$(ops-tool) $(ops-script)" = "hello hello"
    about: {license: MIT, license_file: wheel-licenses/}
    """


@pytest.fixture
def project(tmp_path):
    folder = empty_project(tmp_path / "project", "ops")
    make_wheel(folder / "wheels", "ops", "1.0", files=FILES)
    write(folder / "recipes/ops/meta.yaml", RECIPE)
    return folder


def built(channelsmith, folder, *options):
    package = Path(packages_of(channelsmith("-C", folder, "build", "--json", *options))["ops"])
    return package, (folder / "channel/dist/logs/plain/ops-linux-64.log").read_text()


def test_a_repack_needs_no_engine_is_reproducible_and_must_pass_its_test(channelsmith, project):
    package, log = built(channelsmith, project, "--check-reproducible")
    assert log.startswith("Repacking ops-1.0-py3-none-any.whl\nimport: ops\n") and "BUILD START" not in log
    files = files_of(package)
    assert files["share/ops/table.txt"] == b"1 2" and f"{SITE}/ops_extra.py" in files
    assert f"{SITE}/ops/__pycache__/__init__.cpython-312.pyc" in files
    assert [files[name] for name in sorted(files) if name.startswith("info/licenses/")] == [
        b"ours",
        b"theirs",
    ]
    assert index_of(package)["depends"] == [
        "libstdcxx",
        "python >=3.12,<3.13.0a0",
        "python_abi 3.12.* *_cp312",
    ]
    channelsmith("audit", package)

    edit(project / "recipes/ops/meta.yaml", "[ops]", "[ops, absent]")
    assert "No module named 'absent'" in channelsmith("-C", project, "build", expect=1).stderr
    assert list(package.parent.iterdir()) == [package]


def test_a_lock_has_what_our_own_package_got_from_run_exports(channelsmith, project):
    meta = "package: {name: user, version: '1'}\nbuild: {script: 'true'}\nrequirements: {host: [ops]}\n"
    write(project / "recipes/user/meta.yaml", meta)
    write(
        project / "channel/channel.yaml",
        (project / "channel/channel.yaml").read_text().replace("[ops]", "[ops, user]"),
    )
    channelsmith("-C", project, "lock")
    assert "python_abi-3.12" in (project / "channel/locks/plain/user-linux-64.json").read_text()


@pytest.mark.full
def test_conda_build_and_pip_make_the_same_package(channelsmith, project):
    # conda-build stops compiling modules at the first that is not valid Python.
    make_wheel(project / "wheels", "ops", "1.0", files=FILES | {"ops/template.py": ""})
    ours, _ = built(channelsmith, project)
    other = shutil.copytree(project, project.with_name("other"), ignore=shutil.ignore_patterns("dist"))
    edit(other / "recipes/ops/meta.yaml", "cxx-runtime\n", "cxx-runtime\n    - echo one more step\n")
    theirs, log = built(channelsmith, other)
    assert "BUILD START" in log
    # pip words its scripts otherwise and adds no missing hashes to RECORD, and the recipe is another.
    worded = ["bin/ops-tool", f"{SITE}/ops-1.0.dist-info/RECORD"]
    assert {name for name in differences(ours, theirs) if not name.startswith("info/recipe/")} <= {
        *(*worded, "info/paths.json", "info/index.json", "info/channelsmith.json")
    }
    assert index_of(ours) | {"build": ""} == index_of(theirs) | {"build": ""}
    listings = [json.loads(files_of(each)["info/paths.json"])["paths"] for each in (ours, theirs)]
    assert [each["_path"] for each in listings[0] if each not in listings[1]] == worded


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"../outside.py": ""}, "has no place"),
        ({"/etc/passwd": ""}, "has no place"),
        ({"ops-1.0.data/data/../../../up": ""}, "has no place"),
        ({"ops-1.0.data/elsewhere/a": ""}, "has no place"),
        ({"ops-1.0.data/data/info/index.json": ""}, "has no place"),
        ({"more-1.dist-info/METADATA": ""}, "it has 2 .dist-info folders"),
        ({"ops-1.0.dist-info/entry_points.txt": "[console_scripts]\n../a = ops:main"}, "is invalid"),
        ({"ops-1.0.dist-info/entry_points.txt": "[console_scripts]\na = ops"}, "is invalid"),
    ],
)
def test_a_wheel_that_breaks_the_format_is_refused(tmp_path, files, reason):
    wheel = zipfile.ZipFile(make_wheel(tmp_path, "ops", "1.0", files=files))
    with wheel, pytest.raises(InputError, match=reason):
        WheelContents(SITE).add(wheel)
