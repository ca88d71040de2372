"""`init` writes a whole project or nothing."""

import resource
from functools import partial

import pytest
from projects import write

from channelsmith.project import load_project
from channelsmith.project.stock import create_project
from channelsmith.util.errors import ChannelsmithError


@pytest.fixture(autouse=True)
def only_the_product_writes(monkeypatch):
    """The size limit would also cut off coverage's data and Python's cached bytecode."""
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


def with_room_for(size):
    """Makes a process's writes fail as on a full disk, once a file has this size."""
    return partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))


def test_on_a_full_disk_init_says_one_line_and_leaves_nothing_so_a_retry_works(channelsmith, tmp_path):
    said = channelsmith("init", "new/demo", cwd=tmp_path, preexec_fn=with_room_for(8000), expect=1).stderr
    assert said.splitlines() == [
        "error: cannot write the project in new/demo: File too large",
        "Nothing was changed. Free some space, and run the command again.",
    ]
    assert list(tmp_path.iterdir()) == []
    create_project(tmp_path / "new/demo")
    assert load_project(tmp_path / "new/demo").own_recipe_names()


def test_a_failed_init_keeps_what_the_folder_had(channelsmith, tmp_path):
    ours = "#" * 2**20
    (tmp_path / ".gitignore").write_text(ours)
    write(tmp_path / "channel/notes.txt", "ours")
    before = set(tmp_path.rglob("*"))
    channelsmith("init", tmp_path, preexec_fn=with_room_for(len(ours) + 4), expect=1)
    assert set(tmp_path.rglob("*")) == before
    assert (tmp_path / ".gitignore").read_text() == ours


def test_a_file_in_the_way_is_named_and_nothing_is_left(tmp_path):
    write(tmp_path / "channel", "ours")
    with pytest.raises(ChannelsmithError, match="channel is a file"):
        create_project(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["channel"]
