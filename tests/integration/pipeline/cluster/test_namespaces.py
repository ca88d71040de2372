"""Workers on a network of their own, which see neither the project nor each other's cache."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from clusters import (
    HOLD,
    is_alive,
    matrix_project,
    one_job_project,
    processes_of_held_build,
    python_mirror,
    tls_variables,
    wait_until,
)
from projects import built_by, edit, jobs_of, write

from channelsmith.channel.index import published_records
from channelsmith.conda import archive
from channelsmith.util.files import sha256_of

pytestmark = pytest.mark.full


def nodes_for(network, hub, project, *names):
    caches = {name: hub.cache(name) for name in (*names, "client")}
    return [network.node([project, *(caches[other] for other in caches if other != name)]) for name in names]


def test_two_workers_build_and_test_a_matrix_and_one_is_killed_half_way(network, hub, tmp_path, channelsmith):
    project = matrix_project(tmp_path / "project")
    records = python_mirror(tmp_path / "mirror")
    mirror = ["-m", "http.server", "--bind", hub.host, "--directory", tmp_path / "mirror", "8000"]
    hub.start("mirror", sys.executable, *mirror)
    hub.env = tls_variables(tmp_path / "tls") | {"CONDA_CHANNEL_ALIAS": f"http://{hub.host}:8000"}
    hub.scheduler("tls")
    # The survivor starts with nothing, so it must be sent the locked packages.
    hub.seed("client", records)
    hub.seed("doomed", records)
    first, second = nodes_for(network, hub, project, "doomed", "survivor")
    assert subprocess.check_output(
        [*first["inside"], "ls", project, hub.cache("survivor")], text=True
    ).split() == sorted([f"{project}:", f"{hub.cache('survivor')}:"])
    doomed = hub.worker("doomed", env={"HOLD": "doomed"}, **first)
    hub.worker("survivor", **second)

    client = hub.channelsmith(project, "run")
    processes = processes_of_held_build(doomed)
    doomed.kill()
    result = hub.finish(client)
    print(result.stderr)

    assert not any(map(is_alive, processes))
    assert built_by(result) == ["squares", "squares", "table", "table"]
    assert re.search(r"table \[\w+\]: on the worker doomed", result.stderr)
    [stack] = re.findall(
        r"lost the build of squares 1.0 \[(\w+), linux-64\] on the worker doomed", result.stderr
    )
    assert f"squares [{stack}]: on the worker survivor" in result.stderr
    planned = jobs_of(channelsmith("-C", project, "plan", "--json"))
    assert [job["evidence"] for job in planned.values() if job["recipe"] == "squares"] == ["ran-cpu"] * 2
    assert len(published_records(project / "channel/dist/ourchannel")) == 4
    assert "squares" in (project / "channel/dist/logs/new/install-linux-64.log").read_text()
    assert not any((hub.cache("client") / part).exists() for part in ("build", "store"))
    # Each file once: as many were sent as the survivor holds, less the packages that it built.
    sent = sum(map(int, re.findall(r"sent (\d+) of \d+ files to survivor", result.stderr)))
    held = [*hub.cache("survivor").glob("downloads/*/*"), *hub.cache("survivor").glob("cluster/files/*")]
    assert sent == len(held) - 3 > 20

    again = hub.run(project, "run")
    assert built_by(again) == [] and "on the worker" not in again.stderr


def test_a_job_moves_on_from_a_worker_whose_cable_is_pulled(network, hub, tmp_path):
    project = one_job_project(tmp_path / "project", f'{HOLD}; echo made >"$PREFIX/thing.txt"')
    first, second = nodes_for(network, hub, project, "unplugged", "late")
    hub.scheduler()
    unplugged = hub.worker("unplugged", env={"HOLD": "unplugged"}, **first)
    client = hub.channelsmith(project, "build")
    processes = processes_of_held_build(unplugged)
    hub.worker("late", **second)
    network.unplug(first)
    result = hub.finish(client)
    assert built_by(result) == ["thing"] and "on the worker late" in result.stderr
    assert f"{hub.address} has no TLS" in result.stderr
    wait_until(lambda: not any(map(is_alive, processes)), "the cut-off build has stopped")


def peak_bytes(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024


def test_gigabytes_are_sent_in_bounded_memory_and_only_once(network, hub, tmp_path):
    project = one_job_project(tmp_path / "project", 'sha256sum <weights.bin >"$PREFIX/thing.txt"')
    weights = write(tmp_path / "project/weights.bin", "")
    with weights.open("wb") as stream:
        for block in range(2048):
            stream.seek(block * 2**20)
            stream.write(str(block).encode())
        stream.truncate(2 * 2**30)
    edit(project / "recipes/thing/meta.yaml", "build:", "source: {path: ../../weights.bin}\nbuild:")
    hub.env = tls_variables(tmp_path / "tls")
    scheduler = hub.scheduler("tls")
    worker = hub.worker("node", **nodes_for(network, hub, project, "node")[0])
    client = hub.channelsmith(project, "build")
    wait_until(lambda: "sent" in hub.log("client").read_text() or client.poll() is not None, "it has arrived")
    peaks = [peak_bytes(process) for process in (client, scheduler, worker)]
    first = hub.finish(client)
    print(first.stderr, peaks)
    assert max(peaks) < 400e6
    [job] = jobs_of(first).values()

    files = {
        member.name: content.read() for member, content in archive.members(Path(job["package"])) if content
    }
    assert files["thing.txt"].startswith(sha256_of(weights).encode())

    edit(project / "recipes/thing/meta.yaml", "sha256sum <weights.bin", "echo again")
    second = hub.run(project, "build")
    assert built_by(second) == ["thing"] and re.search(r"sent 1 of 2 files to node: 0\.0 MB", second.stderr)
    [kept] = [path for path in hub.cache("node").glob("cluster/files/*") if path.stat().st_size > 2**30]
    kept.unlink()
