"""Every command of the guide to installing without internet, on a cluster that has nothing."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from packages import make_package
from projects import CHECKOUT, stock_project

from channelsmith.channel.index import published_records
from channelsmith.channel.publish import publish
from channelsmith.conda import archive
from channelsmith.project import load_project
from channelsmith.util.cache import cache_dir

PAGE = CHECKOUT / "docs/how-to/install-without-internet.md"
PLACES = ("the connected machine", "the login node", "a compute node")
ROUTES = ("The installer route", "The mirror route")
DONE = "-- the block is done --"


@dataclass(frozen=True)
class Block:
    route: str
    heading: str
    place: str
    commands: str


def blocks():
    route = heading = ""
    for found in re.finditer(
        r"^(#{2,3}) ([^\n]+)$|^```\w*\n([^\n]*)\n(.*?)^```$", PAGE.read_text(), re.M | re.S
    ):
        if found[1]:
            route, heading = found[2] if found[1] == "##" else route, found[2]
        else:
            yield Block(route, heading, found[3].removeprefix("# On "), found[4])


def test_no_command_on_the_page_is_left_unrun():
    found = list(blocks())
    assert len(found) == PAGE.read_text().count("```") // 2
    assert {block.route for block in found} == set(ROUTES)
    assert {block.place for block in found} == set(PLACES)


@contextmanager
def shell(wrapper, env, cwd):
    """A bash that lasts from block to block, and ends at the first command that fails."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*wrapper, "bash", "-e"], env=env, cwd=cwd, text=True, **pipes) as process:

        def run(commands):
            print(f"{{\n{commands}\n}} </dev/null; echo; echo '{DONE}'", file=process.stdin, flush=True)
            output = ""
            while (line := process.stdout.readline()) != f"{DONE}\n":
                assert line, f"This failed:\n{commands}\n{output[-6000:]}"
                output += line
            print(commands, output, flush=True)
            return output

        yield run


def cut_off(*hidden):
    """No root, no route out, and no sight of `hidden`. What the shell leaves running ends with it."""
    assert shutil.which("ip"), "This test needs ip, from iproute2, and user namespaces."
    steps = [f"{shutil.which('ip')} link set lo up"]
    steps += [shlex.join(["mount", "-t", "tmpfs", "none", str(folder)]) for folder in hidden]
    script = "\n".join([*steps, 'exec unshare --map-user=1000 --map-group=1000 "$@"'])
    namespaces = ["--map-root-user", "--net", "--mount", "--pid", "--fork", "--kill-child"]
    return ["unshare", *namespaces, "sh", "-ec", script, "-"]


@pytest.fixture
def project(channelsmith, tmp_path):
    """A copy of the checkout's, since the walk publishes and records."""
    channel = load_project(CHECKOUT).channel
    if all(record.name != "pytorch3d" for record in published_records(channel)):
        channelsmith("-C", CHECKOUT, "run", "--stack", "torch16")
    project = load_project(stock_project(tmp_path / "project"))

    def copy(source, target):
        Path(target).symlink_to(source) if source.endswith(".conda") else shutil.copy(source, target)

    for name in (channel.name, "builds"):
        shutil.copytree(channel.parent / name, project.dist / name, copy_function=copy)
    yield project
    # Gigabytes, which pytest would keep for three runs.
    shutil.rmtree(tmp_path)


@pytest.fixture
def walk(project, tmp_path):
    """Runs the blocks of a route, and yields each heading with what its blocks printed."""
    for name in ("media", "admin", "home", "tmp"):
        (tmp_path / name).mkdir()
    both = {"MEDIA": str(tmp_path / "media")}
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    connected = os.environ | both | {"PATH": path}
    cluster = both | {"PATH": "/usr/bin:/bin", "HOME": tmp_path / "home", "TMPDIR": tmp_path / "tmp"}
    with (
        shell([], connected, project.root) as admin,
        shell(cut_off(cache_dir(), CHECKOUT), cluster, tmp_path / "home") as user,
    ):
        user('[ "$(id -u)" = 1000 ]; [ -z "$(ls -A ~)$(command -v conda channelsmith)" ]')
        user('[ "$(grep -c : /proc/net/dev)" = "$(grep -cE "lo:|tunl0:|sit0:" /proc/net/dev)" ]')

        def run(route):
            found = [block for block in blocks() if block.route == route]
            for heading in dict.fromkeys(block.heading for block in found):
                yield (
                    heading,
                    "".join(
                        # The admin's real home has the settings that reach the registries, and gets no key.
                        admin(block.commands.replace("~/", f"{tmp_path}/admin/"))
                        if block.place == PLACES[0]
                        else user(block.commands)
                        for block in found
                        if block.heading == heading
                    ),
                )

        yield run


@pytest.mark.full
def test_the_installer_route(walk, project, tmp_path):
    dict(walk(ROUTES[0]))
    result = json.loads((tmp_path / "media/self-test-result.json").read_text())
    (outcome,) = (each for each in result["packages"] if each["name"] == "pytorch3d")
    assert outcome["checks"] and all(check["passed"] for check in outcome["checks"])


@pytest.mark.full
def test_the_mirror_route(walk, project, tmp_path):
    home, media, steps = tmp_path / "home", tmp_path / "media", walk(ROUTES[1])

    def through(last):
        return next(output for heading, output in steps if heading == last)

    def installed(name):
        (record,) = home.glob(f"envs/work/conda-meta/{name}-[0-9]*.json")
        return json.loads(record.read_text())

    fingerprint = re.search(r"Fingerprint: (\w+)", through("Export"))[1]
    assert len(list(media.glob("first.tar.*"))) > 1
    assert fingerprint in through("Install channelsmith and conda")

    assert "nearest: [2, 2, 0]" in through("Use it")
    ours = {record.sha256 for record in published_records(project.channel)}
    assert {installed("pytorch3d")["sha256"], installed("nvidiacub")["sha256"]} <= ours
    assert re.match(r"http://127.0.0.1:8080/.*conda-forge/", installed("cudatoolkit")["url"])

    newer = make_package(tmp_path / "built", "nvidiacub", "99", "any_h0_0")
    publish([newer], project.channel)
    through("Update")
    with tarfile.open(media / "second.tar") as update:
        large = [name for name in update.getnames() if name.endswith((*archive.SUFFIXES, ".whl", ".gz"))]
    assert large == [f"ourchannel/linux-64/{newer.name}"]
    assert installed("nvidiacub")["fn"] == newer.name

    through("Rebuild")
    assert next(steps, None) is None
    (fcos,) = home.glob("project/channel/dist/builds/linux-64/fcos-*.conda")
    assert any(re.search(r"fcos_core/_C\..*\.so$", member.name) for member, _ in archive.members(fcos))
