"""Repositories, wheels and incomplete sdists as sources."""

import shutil
import subprocess

import pytest
from extension_sources import make_sdist, make_source, make_wheel, publish_to_index, setup_py
from projects import write
from source_recipes import commit, git, git_host

from channelsmith.authoring.add import add_recipe
from channelsmith.authoring.add.repository import Repository
from channelsmith.plan.declared.version import version_of_tag
from channelsmith.plan.sources import Sources
from channelsmith.project import load_project
from channelsmith.util.errors import ChannelsmithError, InputError

NO_VERSION = {"setup.py": setup_py(identity="name='ops'")}


def add(project, source, **options):
    return add_recipe(load_project(project), str(source), **{"stacks": ["cpu"], **options})


def repository(folder, files=None, tag="v2.1", inside="."):
    make_source(folder / inside, files)
    held = {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}
    return commit(folder, held, tag)


@pytest.mark.parametrize(
    ("address", "parts"),
    [
        ("https://host.invalid/a/b.git@v1#subdirectory=py/", ("https://host.invalid/a/b.git", "v1", "py")),
        ("ssh://git@host.invalid/a/b@release/2", ("ssh://git@host.invalid/a/b", "release/2", ".")),
        ("git@host.invalid:a/b.git", ("git@host.invalid:a/b.git", "", ".")),
        ("file:///srv/b#egg=b&subdirectory=x", ("file:///srv/b", "", "x")),
    ],
)
def test_an_address_is_read_as_pip_reads_it(address, parts):
    assert Repository.parse(f"git+{address}") == Repository(*parts)


@pytest.mark.parametrize(
    ("address", "reason"),
    [
        ("https://me:secret@host.invalid/a", "holds a login"),
        ("https://secret@host.invalid/a", "holds a login"),
        ("ext::sh -c true", "not of the form"),
        ("--upload-pack=x", "not of the form"),
        ("/srv/a#subdirectory=../b", "not a plain path"),
        ("/srv/a#subdirectory=$(x)", "not a plain path"),
        ("/srv/a#branch=x", "only #subdirectory"),
    ],
)
def test_a_bad_address_is_refused(address, reason):
    with pytest.raises(InputError, match=reason) as caught:
        Repository.parse(f"git+{address}")
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("tag", "version"),
    [
        ("v1.2", "1.2"),
        ("release-1.2rc1", "1.2rc1"),
        ("ops/v3", "3"),
        ("pytorch3d-0.7", "0.7"),
        ("nightly", "None"),
    ],
)
def test_the_version_of_a_tag(tag, version):
    assert str(version_of_tag(tag)) == version


def test_a_tag_gives_the_version_and_its_commit_is_pinned(project, tmp_path, rendered):
    tagged = repository(tmp_path / "host/ops", NO_VERSION)
    commit(tmp_path / "host/ops", {"later.txt": ""})
    with git_host(tmp_path / "host") as host:
        add(project, f"git+{host.url}/ops@v2.1")
        assert add(project, f"git+{host.url}/ops", name="tip").draft.extension.version == "2.1.post1"
        with pytest.raises(InputError, match="no tag, branch or commit 'v9'"):
            add(project, f"git+{host.url}/ops@v9", name="none")
    assert rendered().version == "2.1"
    assert rendered().meta["source"] == {"git_url": f"{host.url}/ops", "git_rev": tagged}


def test_a_subdirectory_is_built_beside_the_submodules(project, tmp_path, rendered):
    commit(tmp_path / "headers", {"twice.h": ""})
    repository(tmp_path / "ops", {"tests/test_ops.py": "def test_it(): ..."}, tag=None, inside="python")
    git(tmp_path / "ops", "submodule", "add", "../headers", "headers")
    git(tmp_path / "ops", "commit", "-m", "Add headers")
    with pytest.raises(InputError, match="no setup") as caught:
        add(project, f"git+{tmp_path}/ops")
    assert "#subdirectory=python" in caught.value.advice
    add(project, f"git+{tmp_path}/ops#subdirectory=python")
    recipe = rendered()
    assert "--subdirectory python" in recipe.texts("build", "script")[-1]
    assert (recipe.suite.tests, recipe.texts("about", "license_file")) == (
        ["python/tests"],
        ["python/LICENSE"],
    )
    assert (Sources().obtain(recipe)[0][1] / "headers/twice.h").exists()


@pytest.mark.parametrize("prefix", ["", "git+"])
def test_a_path_holds_when_both_folders_move(project, tmp_path, prefix):
    repository(tmp_path / "ops")
    add(project, f"{prefix}{tmp_path}/ops")
    assert '"../../../ops"' in (project / "recipes/ops/meta.yaml").read_text()
    assert not any(str(tmp_path) in path.read_text() for path in (project / "recipes/ops").iterdir())


def test_a_wheel_is_kept_and_repacked(project, tmp_path, rendered):
    wheel = make_wheel(tmp_path, "ops", "1.5", ["scipy>=1", "torch", "tqdm; extra == 'x'"])
    add(project, wheel)
    recipe = rendered()
    assert (project / "sources" / wheel.name).read_bytes() == wheel.read_bytes()
    assert recipe.version == "1.5" and recipe.texts("test", "imports") == ["torch", "ops"]
    assert {"scipy >=1", "pytorch 2.10.0 cpu_*", "ourchannel-stack * cpu"} < set(recipe.requirements("run"))
    assert "tqdm" not in recipe.requirements("run") and not recipe.compiles


def test_a_wheels_test_imports_the_modules_that_link_pytorch(project, tmp_path, rendered):
    def library(name, function, *options):
        command = ["gcc", "-shared", "-xc", "-", "-o", name, "-Wl,--no-as-needed", "-L.", *options]
        subprocess.run(command, input=f"void {function}(void) {{}}", text=True, cwd=tmp_path, check=True)
        return (tmp_path / name).read_bytes()

    library("libc10.so", "c10")
    files = {
        "ops/__init__.py": "",
        "ops/_C.cpython-312-x86_64-linux-gnu.so": library("a.so", "PyInit__C", "-lc10"),
        # For torch.ops.load_library: importing it would fail.
        "ops/_kernels.abi3.so": (tmp_path / "a.so").read_bytes(),
        "ops/optional.abi3.so": library("b.so", "PyInit_optional"),
    }
    add(project, make_wheel(tmp_path, "ops", "1", files=files, tag="cp312-cp312-manylinux2014_x86_64"))
    assert rendered().texts("test", "imports") == ["torch", "ops", "ops._C"]
    assert 'smoke.load("ops._C")' in (project / "recipes/ops/smoke.py").read_text()


def test_a_wheel_goes_only_to_the_stacks_that_can_load_it(project, tmp_path):
    wheel = make_wheel(tmp_path, "ops", "1.5+pt210", tag="cp312-cp312-manylinux2014_x86_64")
    choice = add(project, wheel, stacks=[]).choice
    assert [target.stack for target in choice.targets] == ["cpu"]
    assert (
        "not the wheel's 2.10" in choice.left_out["cuda130"] and "Python 3.13" in choice.left_out["cuda129"]
    )


def test_an_index_gives_a_wheel_only_where_it_has_no_sdist(project, tmp_path, caplog):
    publish_to_index(tmp_path, "ops", make_sdist(tmp_path, "ops-1.0"), make_wheel(tmp_path, "ops", "2.0"))
    assert add(project, "ops").draft.source["url"] == "pypi://ops/ops-1.0.tar.gz"
    assert "the newer 2.0 has no sdist" in caplog.text
    assert add(project, "ops==2.0", name="two").draft.source["url"] == "pypi://ops/ops-2.0-py3-none-any.whl"


@pytest.mark.parametrize("content", [b"", b"PK\x05\x06" + bytes(18)])
def test_a_damaged_wheel_changes_nothing(project, tmp_path, content):
    (wheel := tmp_path / "ops-1.0-py3-none-any.whl").write_bytes(content)
    with pytest.raises(InputError):
        add(project, wheel)
    assert not (project / "sources").exists()


HOME = setup_py("url='https://git.example.invalid/lab/ops/tree/main'")


@pytest.mark.parametrize(
    ("files", "missing"),
    [
        ({"csrc/ops.cpp": '#include "utils/sums.h"\n'}, "csrc/ops.cpp includes utils/sums.h"),
        ({"csrc/ops.cpp": '#include "ops.h"\n', "csrc/other.h": ""}, "csrc/ops.cpp includes ops.h"),
        ({"csrc/ops.cpp": None}, "setup.py compiles csrc/ops.cpp"),
        ({"setup.py": f"text = open('README.md').read()\n{HOME}"}, "setup.py reads README.md"),
    ],
)
def test_an_sdist_that_lacks_its_own_files_is_refused(project, tmp_path, files, missing):
    with pytest.raises(ChannelsmithError, match=f"incomplete: {missing},") as caught:
        add(project, make_sdist(tmp_path, "ops-1.0", {"setup.py": HOME} | files))
    assert "channelsmith add git+https://git.example.invalid/lab/ops@v1.0" in caught.value.advice
    assert not (project / "recipes/ops").exists()


@pytest.mark.parametrize(
    "files",
    [
        {"csrc/ops.cpp": '#include "torch/extension.h"\n#include "stdio.h"\n#include "cuda_fp16.h"\n'},
        {"csrc/ops.cpp": '#ifdef EXTRA\n#include "ops.h"\n#endif\n'},
        {"csrc/ops.cpp": '#include "config.h"\n', "csrc/config.h.in": ""},
        {"contrib/tool.cpp": '#include "tool.h"\n'},
        {"csrc/ops.cpp": None, "csrc/ops.pyx": ""},
        {"setup.py": setup_py(modules="ext_modules=[CppExtension('c', [f'csrc/{n}_ops.cpp' for n in N])]")},
    ],
)
def test_a_file_that_may_come_from_elsewhere_is_not_missed(project, tmp_path, files):
    assert add(project, make_sdist(tmp_path, "ops-1.0", files)).folder.exists()


def test_a_folder_that_lacks_a_file_gets_a_warning(project, tmp_path):
    source = make_source(tmp_path / "ops")
    shutil.rmtree(source / "csrc")
    write(source / "other.cpp", "")
    assert any("is a submodule missing" in note for note in add(project, source).notes)
