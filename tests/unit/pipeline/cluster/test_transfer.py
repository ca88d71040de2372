"""What is packed for a worker, and what a worker does with it."""

import hashlib
import os
import sys
import tarfile
from subprocess import PIPE, Popen

import pytest
from clusters import one_job_project
from projects import edit, small_project, write

from channelsmith.pipeline.cluster import agent
from channelsmith.pipeline.cluster.blobs import Packer, without_credentials
from channelsmith.pipeline.cluster.folder import TaskFolder
from channelsmith.plan.inputs import open_planner
from channelsmith.plan.jobs import select_jobs
from channelsmith.util.errors import ChannelsmithError


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CHANNELSMITH_CACHE", str(tmp_path / "cache"))
    made = TaskFolder.named("first")
    agent.begin(made, {})
    return made


def packer_of(project, scratch):
    scratch.mkdir()
    return Packer(open_planner(project), scratch, offline=True)


@pytest.mark.parametrize(
    ("channel", "bare"),
    [
        ("https://me:secret@host/private", "https://host/private"),
        ("https://host:8/conda/t/abc-123/private", "https://host:8/conda/private"),
        ("https://host/private?token=secret", "https://host/private"),
        ("/sw/t/mirror", "/sw/t/mirror"),
        ("conda-forge", "conda-forge"),
    ],
)
def test_channels_lose_their_credentials(channel, bare):
    assert without_credentials(channel) == bare


def test_the_project_travels_without_its_output_or_secrets(tmp_path):
    stack = "extra_channels: ['https://me:secret@host/private']"
    cluster = "slurm: {cpu: {cores: 1, memory: 1GB, job_script_prologue: export KEY=secret}}"
    project = one_job_project(tmp_path / "project", "true", stack=stack, cluster=cluster)
    for name in (".env", "channel/dist/ourchannel/tokens.json", "recipes/thing/.git/config"):
        write(project / name, "secret")
    (project / "recipes/thing/fix.patch").symlink_to(write(tmp_path / "elsewhere.patch", "linked"))
    parcel = packer_of(project, tmp_path / "scratch").project()
    assert b"secret" not in parcel.path.read_bytes()
    with tarfile.open(parcel.path) as tar:
        assert tar.extractfile("recipes/thing/fix.patch").read() == b"linked"


def test_the_same_files_pack_to_the_same_hash_and_an_edit_to_another(tmp_path):
    def hashes(name):
        [app] = select_jobs(open_planner(project).project, ["app"], ["old"])
        packer = packer_of(project, tmp_path / name)
        return packer.project().sha256, packer.sources(app)[0][0].sha256

    project = small_project(tmp_path / "project")
    first = hashes("first")
    for path in project.rglob("*"):
        os.utime(path, (1, 1))
    assert hashes("touched") == first
    edit(project / "source/kernel.cu", "first", "second")
    recipes, source = hashes("edited")
    assert recipes == first[0] and source != first[1]


@pytest.mark.parametrize("download", ["", "torch.conda"])
def test_a_file_is_kept_for_later_errands_only_if_it_arrives_whole(folder, download):
    label = (hashlib.sha256(b"two chunks").hexdigest(), download)
    agent.receive(folder, label[0], b"two chu")
    with pytest.raises(ChannelsmithError, match="wrong checksum for torch"):
        agent.seal(folder, *label, "torch")
    assert agent.claim(folder, [label]) == [label]
    agent.receive(folder, label[0], b"nks")
    agent.seal(folder, *label, "torch")
    agent.end(folder)
    later = TaskFolder.named("later")
    assert agent.claim(later, [label]) == [] and later.parcel(label[0]).read_bytes() == b"two chunks"


def test_a_long_log_comes_in_pieces_and_the_result_after_the_last(folder):
    write(folder.project / "build.log", "x" * (agent.NEWS_BYTES + 5))
    write(folder.result, "{}")
    first, second = (agent.poll(folder, 0, "build.log", offset) for offset in (0, agent.NEWS_BYTES))
    assert (len(first["log"]), first["result"]) == (agent.NEWS_BYTES, "")
    assert (second["log"], second["result"]) == (b"xxxxx", "{}")


def test_an_errand_that_nobody_asks_about_stops_and_leaves_nothing(folder):
    agent.begin(folder, {"format": 1, "lease_seconds": 0.1})
    endless = "remote_task._outcome = lambda *_: time.sleep(600); remote_task.main(pathlib.Path(sys.argv[1]))"
    program = f"import pathlib, sys, time; from channelsmith.pipeline.cluster import remote_task; {endless}"
    with Popen([sys.executable, "-c", program, folder.root], stderr=PIPE, start_new_session=True) as errand:
        assert errand.stderr.read() == b"it was told to stop\n"
    assert not folder.root.exists()
