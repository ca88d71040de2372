"""Kills, full disks and crowds: no reader sees a bad index, and nothing acknowledged is lost."""

import itertools
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from integration.channel import workers
from integration.channel.rig import over_http, served
from integration.channel.workers import NO_ROOM, exit_code_of, reading_all_the_while, start
from packages import make_package
from unit.channel.support import FORMS, check_file, from_folder, listed, prove, read_form, snapshot

from channelsmith.channel.history import history
from channelsmith.channel.index import taken_file_names
from channelsmith.channel.publish import publish
from channelsmith.channel.tokens import add_token
from channelsmith.channel.upload import upload
from channelsmith.channel.verify import verify

PLACES = ("linux-64", "noarch")


def pair(folder, name):
    """Two packages for two platforms, to be published as one change."""
    noise = {"data": random.Random(name).randbytes(50_000)}
    return [
        make_package(folder, f"{name}-lib", subdir="noarch", noarch="generic"),
        make_package(folder, f"{name}-app", depends=[f"{name}-lib"], files=noise),
    ]


def on_offer(channel):
    return {file for place in PLACES for file in listed(channel, place)}


def assert_every_index_names_only_whole_files(channel):
    for place, form in itertools.product(PLACES, FORMS):
        for file, record in read_form(from_folder(channel), place, form).items():
            check_file(from_folder(channel), place, file, record)


def assert_tidy(channel):
    assert verify(channel).findings == []
    left = {path.name for path in (channel / ".channelsmith").iterdir()}
    assert left <= {"catalog.json", "evidence", "lock", "tokens.json"}


@pytest.mark.parametrize(
    ("fault", "work"),
    [
        ("kill", workers.promote_all),
        ("full disk", workers.publish_all),
        pytest.param("kill", workers.publish_all, marks=pytest.mark.full),
        pytest.param("full disk", workers.promote_all, marks=pytest.mark.full),
    ],
)
def test_a_fault_at_every_single_step(stocked, tmp_path, fault, work):
    packages = pair(tmp_path, "new")
    if work is workers.promote_all:
        publish(packages, stocked, "staging")
    old, names, outcomes = on_offer(stocked), {package.name for package in packages}, set()
    for step in itertools.count():
        channel = shutil.copytree(stocked, tmp_path / str(step) / "ourchannel")
        code = exit_code_of(workers.with_fault, fault, step, work, packages, channel)
        if code == 0:
            break
        assert code == (-signal.SIGKILL if fault == "kill" else NO_ROOM)
        assert_every_index_names_only_whole_files(channel)
        assert_tidy(channel)
        is_done = len(history(channel)) > len(history(stocked))
        assert on_offer(channel) == (old | names if is_done else old)
        outcomes.add(is_done)
    assert outcomes == {False, True} and on_offer(channel) == old | names


@pytest.mark.parametrize("fault", ["kill", pytest.param("full disk", marks=pytest.mark.full)])
def test_a_fault_at_every_single_step_of_a_prune(stocked, tmp_path, fault):
    prove(stocked, old := tmp_path / "built/app-1.0-0.conda", "ran-cpu")
    before, outcomes = on_offer(stocked), set()
    for step in itertools.count():
        channel = shutil.copytree(stocked, tmp_path / str(step) / "ourchannel")
        code = exit_code_of(workers.with_fault, fault, step, workers.prune_all, [], channel)
        assert code in (0, -signal.SIGKILL if fault == "kill" else NO_ROOM)
        assert_every_index_names_only_whole_files(channel)
        assert_tidy(channel)
        is_done = history(channel)[-1].action == "prune"
        assert on_offer(channel) == (before - {old.name} if is_done else before)
        assert (channel / "linux-64" / old.name).exists() != is_done
        assert any(channel.glob(".channelsmith/evidence/*.json")) != is_done
        assert f"linux-64/{old.name}" in taken_file_names(channel)
        if code == 0:
            break
        outcomes.add(is_done)
    assert outcomes == {False, True} and is_done


def test_a_kill_at_every_step_of_making_a_channel(tmp_path):
    packages = pair(tmp_path, "first")
    for step in itertools.count():
        channel = tmp_path / str(step)
        code = exit_code_of(workers.with_fault, "kill", step, workers.publish_all, packages, channel)
        taken = taken_file_names(channel)
        statuses = {outcome.status for outcome in publish(packages, channel)}
        assert statuses == ({"unchanged"} if taken else {"published"})
        assert_tidy(channel)
        if code == 0:
            break
    assert step > 20


@pytest.mark.parametrize("limit", [100, 20_000])
def test_a_write_that_stops_part_way_changes_nothing(stocked, tmp_path, limit):
    before = snapshot(stocked)
    assert exit_code_of(workers.with_file_size_limit, limit, pair(tmp_path, "new"), stocked) == NO_ROOM
    assert snapshot(stocked) == before


_FILLING_A_DISK = """
mount -t tmpfs -o size=400k none "$1" && disk=$1 python=$2 && shift 2 || exit 99
for package; do "$python" -m channelsmith publish "$package" --to "$disk/ourchannel"; done
"$python" -m channelsmith verify "$disk/ourchannel"
"""


@pytest.mark.full
def test_a_disk_that_is_really_full(tmp_path):
    rng = random.Random(3)
    packages = [make_package(tmp_path, name, files={"data": rng.randbytes(250_000)}) for name in "ab"]
    packages.append(make_package(tmp_path, "small"))
    (disk := tmp_path / "disk").mkdir()
    command = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        _FILLING_A_DISK,
        "sh",
        disk,
        sys.executable,
    ]
    result = subprocess.run([*command, *packages], capture_output=True, text=True)
    assert "published" in result.stdout, f"this test needs user namespaces, to mount a tmpfs: {result.stderr}"
    assert "No space left on device" in result.stderr and "Nothing was changed" in result.stderr
    assert result.returncode == 0 and "packages: 2" in result.stdout


class Killer:
    """Runs a command over and over, and kills it at a random moment."""

    def __init__(self, work, channel):
        self.tally = Counter()
        self._work, self._channel = work, channel
        self._rng, self._window = random.Random(20261225), 0.05

    def has_done(self, kills):
        return self.tally["killed"] >= kills and self.tally["acknowledged"] >= max(kills // 10, 1)

    def attempt(self, packages):
        """Whether the command returned before it was killed."""
        ours, theirs = workers.FORKS.Pipe()
        process = start(workers.when_ready, self._work, packages, self._channel, theirs)
        assert ours.poll(60) and ours.recv()
        time.sleep(self._rng.uniform(0, self._window))
        process.kill()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
        is_acknowledged = ours.poll()
        self.tally["acknowledged" if is_acknowledged else "killed"] += 1
        self.tally["killed with a change half applied"] += (
            self._channel / ".channelsmith/work/plan.json"
        ).exists()
        # The window follows the time that the command takes, so that kills fall all over it on any machine.
        self._window *= 0.8 if is_acknowledged else 1.07 if self.tally["acknowledged"] else 1.3
        return is_acknowledged


@pytest.mark.parametrize("kills", [8, pytest.param(200, marks=pytest.mark.full)])
@pytest.mark.parametrize("work", [workers.publish_all, workers.promote_all])
def test_publishes_and_promotions_killed_at_random_while_a_client_reads(stocked, tmp_path, work, kills):
    token, killer = add_token(stocked, "reader", "read"), Killer(work, stocked)
    acknowledged, attempts = on_offer(stocked), []
    with (
        served(stocked) as server,
        reading_all_the_while(over_http(f"{server.base}/t/{token}/ourchannel")) as rounds,
    ):
        while not killer.has_done(kills):
            attempts.append(packages := pair(tmp_path / "built", f"p{len(attempts)}"))
            if work is workers.promote_all:
                publish(packages, stocked, "staging")
            if killer.attempt(packages):
                acknowledged |= {package.name for package in packages}
    assert_tidy(stocked)
    offered = on_offer(stocked)
    assert acknowledged <= offered
    assert all((lib.name in offered) == (app.name in offered) for lib, app in attempts)
    print(f"{dict(killer.tally)}; {len(rounds)} rounds of reading")


@pytest.mark.parametrize("kills", [8, pytest.param(200, marks=pytest.mark.full)])
def test_prunes_killed_at_random_while_a_client_reads(stocked, tmp_path, kills):
    token, killer = add_token(stocked, "reader", "read"), Killer(workers.prune_all, stocked)
    superseded, newest = {"app-1.0-0.conda"}, []
    with (
        served(stocked) as server,
        reading_all_the_while(over_http(f"{server.base}/t/{token}/ourchannel"), may_go=superseded) as rounds,
    ):
        for version in map(str, itertools.count()):
            if killer.has_done(kills):
                break
            superseded |= {package.name for package in newest}
            newest = [
                make_package(tmp_path / "built", "base", version, subdir="noarch", noarch="generic"),
                make_package(tmp_path / "built", "tool", version, depends=[f"base =={version}"]),
            ]
            publish(newest, stocked)
            if killer.attempt([]):
                assert not on_offer(stocked) & superseded
            assert_every_index_names_only_whole_files(stocked)
    assert_tidy(stocked)
    offered = on_offer(stocked)
    assert {package.name for package in newest} <= offered
    assert all(file.replace("tool", "base") in offered for file in offered)
    print(f"{dict(killer.tally)}; {len(rounds)} rounds of reading")


@pytest.mark.parametrize("each", [3, pytest.param(25, marks=pytest.mark.full)])
@pytest.mark.parametrize("route", ["folder", "server"])
def test_eight_publishers_at_once_while_a_client_reads(stocked, tmp_path, route, each):
    shared = make_package(tmp_path, "shared")
    batches = [
        [shared, *(make_package(tmp_path, f"p{who}", str(n)) for n in range(each))] for who in range(8)
    ]
    old, token = on_offer(stocked), add_token(stocked, "builders", "write")
    with served(stocked) as server:
        url = f"{server.base}/t/{token}/ourchannel"
        with (
            reading_all_the_while(over_http(url)),
            reading_all_the_while(from_folder(stocked)),
            ThreadPoolExecutor(8) as pool,
        ):
            if route == "folder":
                codes = pool.map(lambda batch: exit_code_of(workers.publish_each, batch, stocked), batches)
                assert list(codes) == [0] * 8
            else:
                list(pool.map(lambda batch: upload(batch, url), batches))
    assert verify(stocked).findings == []
    assert on_offer(stocked) == old | {package.name for batch in batches for package in batch}
    assert sum(event.subjects == [f"linux-64/{shared.name}"] for event in history(stocked)) == 1


def test_of_rivals_for_one_name_exactly_one_wins(stocked, tmp_path):
    rivals = [make_package(tmp_path / str(n), "rival", depends=[f"lib >={n}"]) for n in range(8)]
    publishers = [start(workers.publish_all, [rival], stocked) for rival in rivals]
    for publisher in publishers:
        publisher.join(120)
    (winner,) = (n for n, publisher in enumerate(publishers) if publisher.exitcode == 0)
    assert listed(stocked)["rival-1.0-0.conda"]["depends"] == [f"lib >={winner}"]


def test_the_next_command_clears_the_upload_of_a_killed_server(stocked):
    (orphan := stocked / ".channelsmith/incoming/0123/linux-64").mkdir(parents=True)
    (orphan / "half-1-0.conda").write_bytes(b"half")
    assert verify(stocked).findings == [] and not orphan.parent.exists()
