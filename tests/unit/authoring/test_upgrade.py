"""`upgrade`, on the project that release b39f113's `init` wrote."""

import ast
import codecs
import logging
import shutil
from pathlib import Path

import pytest
from compatibility.release import unpack
from projects import CHECKOUT, edit, small_project, stock_project, write

from channelsmith.authoring.upgrade import upgrade_project
from channelsmith.plan.inputs import open_planner, shared_files
from channelsmith.plan.jobs import select_jobs, with_prerequisites
from channelsmith.plan.sources import sources_of
from channelsmith.plan.wheels.lock import REPACKS
from channelsmith.project import builtin, load_project

BY_PATH = "{{ PYTHON }} {{ RECIPE_DIR }}/../_shared/extension/build_extension.py"


@pytest.fixture
def old(tmp_path):
    return unpack("stock-project.tar.xz", tmp_path / "old")


def upgrade(folder, **options):
    return {change.path: change for change in upgrade_project(load_project(folder), **options)}


def kept(changes):
    return {path for path, change in changes.items() if change.action == "kept"}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def fcos(folder):
    return select_jobs(load_project(folder), ["fcos"], ["cpu"])[0]


def requests(folder):
    """Each job's requirements, its sources, and the packages of its lock if that holds."""
    planner = open_planner(folder)
    found = {}
    for job in with_prerequisites(select_jobs(planner.project)):
        # They come with the built-in repacks, and have no lock.
        if job.recipe.options.alias:
            continue
        lock = planner.locks.load_if_current(job)
        sources = [source.sha256 for source in sources_of(job.recipe)]
        if job.name in (*REPACKS, "pytorch-debian"):
            # The built-in repacks word their requirements otherwise, but need the same packages.
            found[str(job)] = (sources, lock and {r.sha256 for r in lock.records if r.name != "python_abi"})
        elif (job.name, job.stack) in (("channel-stack", "cuda102"), ("channel-devel", "cuda102")):
            # The release's copies ask for too old a driver and lack crypt.h, which the built-in ones correct.
            found[str(job)] = (job.recipe.requirements("run_constrained"), sources, lock)
        else:
            found[str(job)] = (job.recipe.meta["requirements"], sources, lock)
    return found


def test_an_unedited_project_keeps_only_its_recipes_and_every_lock_holds(old):
    before = requests(old)
    write(old / "recipes/_shared/extension/__pycache__/toolchain.cpython-38.pyc", "")
    assert kept(upgrade(old)) == set()
    # The release had no recipe for cityscapesscripts, and an upgrade adds no example.
    examples = set(load_project(CHECKOUT).own_recipe_names()) - {"cityscapesscripts"}
    assert {path.name for path in (old / "recipes").iterdir()} == examples
    texts = [path.read_text() for path in old.glob("recipes/*/meta.yaml") if path.parent.name != "cuda-probe"]
    assert not [text for text in texts if "_shared" in text or "cudatoolkit-dev" in text]
    assert requests(old) == before
    (mutex,) = select_jobs(load_project(old), ["channel-stack"], ["cuda102"], "linux-64")
    assert list(mutex.recipe.requirements("run")) == ["__cuda >=10.2"]
    assert upgrade(old) == {}


def test_a_dry_run_reports_the_same_and_changes_nothing(old):
    before = contents(old)
    planned = upgrade(old, dry_run=True)
    assert contents(old) == before
    assert planned == upgrade(old) != {}


def test_an_edited_file_is_kept_named_and_still_used(old):
    file = old / "recipes/_shared/extension/toolchain.py"
    file.write_text(file.read_text() + "# Ours.\n")
    changes = upgrade(old)
    assert kept(changes) == {"recipes/_shared/extension/toolchain.py"}
    assert list(contents(old / "recipes/_shared")) == [Path("extension/toolchain.py")]
    files = shared_files(fcos(old))
    assert files["extension/toolchain.py"].endswith(b"# Ours.\n")
    assert files["extension/make_wheel.py"] == (builtin.LOGIC / "extension/make_wheel.py").read_bytes()


def test_any_one_edited_file_still_finds_what_it_imports(old):
    for file in sorted(old.glob("recipes/_shared/extension/*.py")):
        folder = Path(shutil.copytree(old, old.with_name(file.stem)))
        (folder / file.relative_to(old)).write_text(file.read_text() + "# Ours.\n")
        upgrade(folder)
        files = shared_files(fcos(folder))
        for content in files.values():
            for node in ast.walk(ast.parse(content)):
                name = f"extension/{getattr(node, 'module', '')}.py"
                if (old / "recipes/_shared" / name).exists() or (builtin.LOGIC / name).exists():
                    body = ast.parse(files[name]).body
                    defined = {getattr(each, "name", None) for each in body}
                    defined |= {each.targets[0].id for each in body if isinstance(each, ast.Assign)}
                    assert {alias.name for alias in node.names} <= defined, (file.name, name)


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("rules.json", lambda path: edit(path, "numpy.str", "numpy.string")),
        ("include/THC/mine.h", lambda path: write(path, "// Ours.")),
        ("apex_amp.py", Path.unlink),
    ],
)
def test_a_changed_recipe_is_kept_whole(old, file, change):
    change(old / "recipes/torch-compat" / file)
    before = contents(old / "recipes/torch-compat")
    changes = upgrade(old)
    assert kept(changes) == {"recipes/torch-compat"} and file in changes["recipes/torch-compat"].detail
    assert contents(old / "recipes/torch-compat") == before
    assert [job.recipe.folder for job in fcos(old).needs["host"]][-1] == old / "recipes/torch-compat"


def test_files_that_are_not_ours_are_never_removed(old):
    names = ("_shared/extension/mine.py", "_shared/site/flags.sh", "numpy/meta.yaml~")
    for name in names:
        write(old / "recipes" / name, "mine")
    upgrade(old)
    assert [(old / "recipes" / name).read_text() for name in names] == ["mine"] * 3


def test_a_windows_checkout_is_no_edit_and_keeps_its_line_ends(old, tmp_path):
    plain = unpack("stock-project.tar.xz", tmp_path / "plain")
    for path in filter(Path.is_file, (old / "recipes").rglob("*")):
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert upgrade(old) == upgrade(plain)
    expected = (plain / "recipes/fcos/meta.yaml").read_bytes().replace(b"\n", b"\r\n")
    assert (old / "recipes/fcos/meta.yaml").read_bytes() == codecs.BOM_UTF8 + expected


def test_nothing_behind_a_link_is_touched(old, tmp_path):
    for name in ("_shared", "fcos"):
        (old / "recipes" / name).symlink_to(shutil.move(old / "recipes" / name, tmp_path / f"common/{name}"))
    before = contents(tmp_path / "common")
    assert {"recipes/_shared/wheel/install_wheels.py", "recipes/fcos/meta.yaml"} <= kept(upgrade(old))
    assert contents(tmp_path / "common") == before


@pytest.mark.parametrize(
    ("before", "after", "action", "stays"),
    [
        ("    - ninja\n", "    - ninja\n    - cmake\n", "rewritten", "  build:\n    - cmake\n"),
        ("    - ninja\n", "    - ninja >=1.11\n", "rewritten", "ninja >=1.11"),
        ("  run:\n", "  run:\n    - ninja\n", "rewritten", "requirements:\n  run:\n    - ninja\n"),
        ("  build:\n", "  build:\n    - cmake\n", "rewritten", 'cmake\n    - {{ compiler("c") }}'),
        (
            BY_PATH,
            f"FAST=1 {BY_PATH} --nvcc-flag=-O3",
            "rewritten",
            "FAST=1 channelsmith-build-extension --nvcc",
        ),
        ("    - ninja\n", "", "kept", BY_PATH),
        ("{{ PYTHON }}", "python3 -X dev", "kept", "-X dev"),
        ("package:", "{{ broken(\npackage:", "kept", BY_PATH),
    ],
)
def test_a_recipe_is_rewritten_only_as_far_as_it_means_the_same(old, before, after, action, stays):
    recipe = old / "recipes/chamferdist/meta.yaml"
    edit(recipe, before, after)
    expected = None if "broken" in after else requests(old)
    assert upgrade(old)["recipes/chamferdist/meta.yaml"].action == action
    assert stays in recipe.read_text() and ("_shared" in recipe.read_text()) == (action == "kept")
    if expected:
        found = requests(old)
        # The edit has put these locks out of date, and each is carried over if it still fits.
        for edited in ("chamferdist 1.0.3 [cuda130, linux-64]", "chamferdist 1.0.3 [power9, linux-ppc64le]"):
            assert found[edited][-1] == expected[edited][-1] or expected[edited][-1] is None
            assert found.pop(edited)[:-1] == expected.pop(edited)[:-1]
        assert found == expected


def test_a_build_sh_is_rewritten_too(old):
    edit(old / "recipes/chamferdist/meta.yaml", f"  script: {BY_PATH}\n", "")
    script = write(
        old / "recipes/chamferdist/build.sh",
        '"$PYTHON" "${RECIPE_DIR}/../_shared/extension/build_extension.py"\n',
    )
    edit(
        old / "channel/channel.yaml",
        "fcos, chamferdist, cuda-probe, pytorch3d",
        "fcos, cuda-probe, pytorch3d",
    )
    assert upgrade(old)["recipes/chamferdist/build.sh"].action == "rewritten"
    assert script.read_text() == "channelsmith-build-extension\n"


@pytest.mark.parametrize("steps", [0, 1, 4, 20, 35])
def test_an_interrupted_upgrade_leaves_a_working_project_and_can_be_finished(
    old, tmp_path, monkeypatch, steps
):
    whole = unpack("stock-project.tar.xz", tmp_path / "whole")
    upgrade(whole)
    unlink, removed = Path.unlink, []

    def interrupted(path, missing_ok=False):
        if not missing_ok:
            if len(removed) == steps:
                raise KeyboardInterrupt
            removed.append(path)
        unlink(path, missing_ok)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "unlink", interrupted)
        upgrade(old)
    assert requests(old) == requests(whole)
    upgrade(old)
    assert contents(old) == contents(whole)


def test_only_a_project_with_copies_is_told_and_only_once(old, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("CHANNELSMITH_CACHE", str(tmp_path / "cache"))
    before = contents(old)
    with caplog.at_level(logging.WARNING):
        for folder in (stock_project(tmp_path / "new"), small_project(tmp_path / "small")):
            open_planner(folder)
        assert caplog.text == ""
        open_planner(old)
        open_planner(old)
    assert caplog.text.count("channelsmith upgrade") == 1
    assert contents(old) == before
