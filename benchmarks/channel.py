"""The channel against its peers, side by side: indexing against conda-index, and serving against nginx.

    .venv/bin/python benchmarks/channel.py [--json] [--only index|serve]

Exits with 1 if a target is missed. The serving half needs wrk (apt-get install wrk).
"""

import argparse
import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import psutil

from channelsmith.channel.publish import publish
from channelsmith.channel.tokens import add_token
from channelsmith.conda.tools import build_tools

# The tests' packages and servers serve here too.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from integration.channel.rig import free_ports, make_large_package, nginx_running, served
from packages import make_package

PACKAGES = 10_000
NAMES = 1_000
CONNECTIONS = 200
PACKAGE_MEGABYTES = 50
LOAD_SECONDS = 15
INDEX_TARGET = 0.6
SERVE_TARGET = 0.5

# wrk's summary rounds its numbers, and leaves out the errors that it had none of.
WRK_REPORT = """
done = function(summary)
  local e = summary.errors
  io.write(string.format("RESULT %d %d %d %d\\n", summary.bytes, summary.duration, summary.requests,
    e.connect + e.read + e.write + e.status + e.timeout))
end
"""


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def seconds_of(command: Sequence[object]) -> float:
    started = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - started


def interleaved(repeats: int, contenders: dict[str, Callable[[int], Any]]) -> dict[str, list[Any]]:
    """Each goes first in turn, so that neither always meets the warmer or the busier machine."""
    results: dict[str, list[Any]] = {name: [] for name in contenders}
    for repeat in range(repeats):
        for name in list(contenders)[:: -1 if repeat % 2 else 1]:
            results[name].append(contenders[name](repeat))
            note(f"  {name}: {results[name][-1]}")
    return results


def indexed_hashes(channel: Path) -> dict[str, str]:
    index = json.loads((channel / "linux-64" / "repodata.json").read_text())
    return {file: record["sha256"] for file, record in index["packages.conda"].items()}


def measure_index(scratch: Path, repeats: int) -> dict[str, Any]:
    """Whole commands, start-up included. conda-index has its cache warm, and writes JSON and zstd only."""
    note(f"Making and indexing {PACKAGES} packages, for each tool")
    ours, theirs = scratch / "ourchannel", scratch / "theirs"
    depends = [
        "python >=3.12,<3.13.0a0",
        "libgcc >=14",
        "libstdcxx >=14",
        "numpy >=1.26,<3",
        "__glibc >=2.17",
    ]
    packages = [
        make_package(theirs / "linux-64", f"p{number % NAMES}", f"1.{number // NAMES}", depends=depends)
        for number in range(PACKAGES)
    ]
    publish(packages, ours)
    conda_index = [build_tools() / "bin/python", "-m", "conda_index", "--zst", theirs]
    seconds_of(conda_index)
    additions = [make_package(scratch, "added", str(repeat), depends=depends) for repeat in range(repeats)]

    def with_ours(repeat: int) -> float:
        return round(
            seconds_of([sys.executable, "-m", "channelsmith", "publish", additions[repeat], "--to", ours]), 3
        )

    def with_theirs(repeat: int) -> float:
        shutil.copy(additions[repeat], theirs / "linux-64")
        return round(seconds_of(conda_index), 3)

    seconds = interleaved(repeats, {"channelsmith": with_ours, "conda-index": with_theirs})
    hashes = indexed_hashes(ours)
    if len(hashes) != PACKAGES + repeats or hashes != indexed_hashes(theirs):
        sys.exit("error: the two indexes do not list the same packages")
    ratio = statistics.median(seconds["channelsmith"]) / statistics.median(seconds["conda-index"])
    return {
        "case": f"add 1 package to {PACKAGES}",
        "unit": "s",
        "runs": seconds,
        "ratio": round(ratio, 3),
        "target": f"at most {INDEX_TARGET}",
        "met": ratio <= INDEX_TARGET,
    }


def load(url: str, script: Path, server_pid: int) -> dict[str, Any]:
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{LOAD_SECONDS}s", "-s", str(script)]
    # wrk's default would count every download that takes over 2 s as an error.
    command += ["--timeout", "120s", url]
    server = psutil.Process(server_pid)
    cpu_before = sum(server.cpu_times()[:2])
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    cpu_seconds = sum(server.cpu_times()[:2]) - cpu_before
    size, microseconds, downloads, errors = map(int, re.findall(r"\d+", output.partition("RESULT")[2]))
    return {
        "rate": round(size / microseconds),
        "downloads": downloads,
        "errors": errors,
        # Other work on the machine sways this far less than it does the rate.
        "cpu": round(cpu_seconds / max(size, 1) * 1e9, 3),
    }


def measure_serving(scratch: Path, repeats: int) -> dict[str, Any]:
    """One process each. Ours checks a token on every request; nginx, with sendfile, checks nothing."""
    note(f"Serving {PACKAGE_MEGABYTES} MiB to {CONNECTIONS} connections")
    channel, script, (port,) = scratch / "served", scratch / "report.lua", free_ports(1)
    path = publish([make_large_package(scratch, PACKAGE_MEGABYTES)], channel)[0].path
    token = add_token(channel, "benchmark", "read")
    script.write_text(WRK_REPORT)
    static = f'sendfile on; tcp_nopush on; server {{ listen 127.0.0.1:{port}; root "{channel}"; }}'
    with served(channel) as server, nginx_running(scratch / "nginx", static, port) as nginx:
        runs = interleaved(
            repeats,
            {
                "channelsmith": lambda _: load(
                    f"{server.base}/t/{token}/{channel.name}/{path}", script, server.process.pid
                ),
                "nginx": lambda _: load(f"http://127.0.0.1:{port}/{path}", script, nginx.pid),
            },
        )
    rates, downloads, errors, cpu = (
        {name: [run[key] for run in results] for name, results in runs.items()}
        for key in ("rate", "downloads", "errors", "cpu")
    )
    ratio = statistics.median(rates["channelsmith"]) / statistics.median(rates["nginx"])
    return {
        "case": f"{CONNECTIONS} connections on {PACKAGE_MEGABYTES} MiB",
        "unit": "MB/s",
        "runs": rates,
        "downloads": downloads,
        "errors": errors,
        "server_cpu_seconds_per_gb": cpu,
        "ratio": round(ratio, 3),
        "target": f"at least {SERVE_TARGET}, with no error",
        "met": ratio >= SERVE_TARGET and not any(errors["channelsmith"]) and all(downloads["channelsmith"]),
    }


def main() -> int:
    cases = {"index": measure_index, "serve": measure_serving}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--only", choices=cases)
    parser.add_argument("--repeats", type=int, choices=range(1, 11), default=3, metavar="1..10")
    options = parser.parse_args()
    if options.only != "index" and not shutil.which("wrk"):
        parser.error("the serving benchmark needs wrk: apt-get install wrk, or give --only index")
    results = []
    for name in [options.only] if options.only else cases:
        with tempfile.TemporaryDirectory(prefix="channelsmith-benchmark-") as scratch:
            before = os.getloadavg()[0]
            result = cases[name](Path(scratch), options.repeats)
        results.append({"name": name, **result, "load": [round(before, 2), round(os.getloadavg()[0], 2)]})
    machine = {"cores": os.cpu_count(), "python": platform.python_version(), "niceness": os.nice(0)}
    if options.json:
        print(json.dumps({"machine": machine, "results": results}, indent=2))
    else:
        for result in results:
            medians = (
                f"{name} {statistics.median(runs):g} {result['unit']}"
                for name, runs in result["runs"].items()
            )
            print(f"{result['case']}: {', '.join(medians)}")
            verdict = "met" if result["met"] else "MISSED"
            print(f"  ratio {result['ratio']}, target {result['target']}: {verdict} (load {result['load']})")
    return 0 if all(result["met"] for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
