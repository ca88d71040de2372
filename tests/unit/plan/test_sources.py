import hashlib
import io
import subprocess
import tarfile

import pytest
from projects import edit, small_project, write

from channelsmith.plan.jobs import select_jobs
from channelsmith.plan.sources import Sources
from channelsmith.project import load_project
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.tree import unpack


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CHANNELSMITH_CACHE", str(tmp_path / "cache"))


def tarball(path, name="app-2.0/kernel.cu", **fields):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz") as tar:
        member = tarfile.TarInfo(name)
        member.size = 0 if fields else 6
        for field, value in fields.items():
            setattr(member, field, value)
        tar.addfile(member, io.BytesIO(b"kernel"))
    return hashlib.sha256(path.read_bytes()).hexdigest()


def recipe_with(tmp_path, source):
    folder = small_project(tmp_path / "project")
    edit(folder / "recipes/app/meta.yaml", "path: ../../source", source)
    return select_jobs(load_project(folder), ["app"], ["old"])[0].recipe


def test_a_pypi_file_comes_from_the_index_that_pip_is_set_to(tmp_path, monkeypatch):
    sha256 = tarball(tmp_path / "files/app-2.0.tar.gz")
    write(tmp_path / "simple/my-app/index.html", '<a href="../../files/app-2.0.tar.gz#sha256=0">app</a>')
    monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
    monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "simple").as_uri())
    recipe = recipe_with(tmp_path, f"url: 'pypi://My_App/app-2.0.tar.gz', sha256: '{sha256}'")
    Sources().stage(recipe, tmp_path / "staged")
    assert (tmp_path / "staged/0/kernel.cu").read_text() == "kernel"
    (tmp_path / "files/app-2.0.tar.gz").unlink()
    assert Sources(offline=True).obtain(recipe)[0][1].is_file()


@pytest.mark.parametrize("source", ["url: '{}', sha256: " + "a" * 64, "git_url: '{}', git_rev: v1"])
def test_an_unreachable_source_names_its_address_and_the_way_out(tmp_path, closed_port, source):
    address = f"http://127.0.0.1:{closed_port}/app.tar.gz"
    with pytest.raises(ChannelsmithError) as caught:
        Sources().obtain(recipe_with(tmp_path, source.format(address)))
    assert address in caught.value.message
    assert "--source app=PATH" in caught.value.advice


@pytest.mark.parametrize("overridden", [False, True])
def test_a_wrong_checksum_stops_and_is_not_cached(tmp_path, overridden):
    file = tmp_path / "app.tar.gz"
    actual = tarball(file)
    recipe = recipe_with(tmp_path, f"url: '{file.as_uri()}', sha256: {'a' * 64}")
    with pytest.raises(ChannelsmithError, match=f"wrong checksum.*{'a' * 64}.*{actual}"):
        Sources({"app": file} if overridden else {}).obtain(recipe)
    assert list(tmp_path.glob("cache/downloads/*/*")) == []


def test_the_pinned_tarball_given_by_hand_is_the_same_source(tmp_path):
    sha256 = tarball(tmp_path / "renamed.tgz")
    recipe = recipe_with(tmp_path, f"url: 'https://upstream.invalid/v2.tar.gz', sha256: '{sha256}'")
    assert Sources({"app": tmp_path / "renamed.tgz"}).identity(recipe) == Sources().identity(recipe)


def test_a_git_source_is_taken_at_its_tag(tmp_path):
    repository = write(tmp_path / "repository/kernel.cu", "tagged").parent
    git = ["git", "-C", repository, "-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "a"], ["tag", "v1"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    write(repository / "kernel.cu", "later")
    subprocess.run([*git, "commit", "-am", "b"], check=True, capture_output=True)
    Sources().stage(
        recipe_with(tmp_path, f"git_url: '{repository.as_uri()}', git_rev: v1"), tmp_path / "staged"
    )
    assert [path.read_text() for path in (tmp_path / "staged/0").iterdir()] == ["tagged"]


@pytest.mark.parametrize(
    "member", [{"name": "../outside"}, {"name": "link", "type": tarfile.SYMTYPE, "linkname": "../.."}]
)
def test_an_archive_cannot_write_outside_its_folder(tmp_path, member):
    tarball(tmp_path / "bad.tar.gz", **member)
    with pytest.raises(InputError, match="leads outside"):
        unpack(tmp_path / "bad.tar.gz", tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["bad.tar.gz"]


def test_a_web_page_saved_as_a_tarball_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a whole tar or zip"):
        unpack(write(tmp_path / "app.tar.gz", "<html>Sign in</html>"), tmp_path / "out")
