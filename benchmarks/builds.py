"""Building with channelsmith, beside conda-build and rattler-build on the same recipes, sources and cores.

    scripts/benchmark [--json] [--only ROW]...

Exits with 1 if a target is missed. docs/reference/performance.md has the method.
"""

import argparse
import json
import os
import secrets
import shutil
import statistics
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from peers import CondaBuild, Peer, RattlerBuild, timed

from channelsmith.conda.platforms import host_platform
from channelsmith.plan.inputs import open_planner
from channelsmith.plan.jobs import Job, select_jobs
from channelsmith.project import load_project
from channelsmith.project.stock import create_project, stock_folder
from channelsmith.util.cache import cache_dir
from channelsmith.util.files import link_or_copy, write_text
from channelsmith.util.yamlio import dump_yaml

# The most of conda-build's time, and of rattler-build's.
TARGETS = {
    "noop": (0.05, None),
    "headers": (0.35, None),
    "cold": (0.6, 1.0),
    "edit": (0.2, 0.35),
    "matrix": (0.5, 0.8),
}
WHOLE_CHANNEL_SECONDS = 1
FASTEST = ("--engine", "rattler-build")
PYTHONS = ("3.11", "3.12", "3.13")
QUICK_REPEATS = 3

Row = dict[str, Any]


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Ours:
    """A scratch project, with an empty compile cache of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.project = folder, folder / "project"
        self._compiled = folder / "compiled"
        self.caches = {
            "CCACHE_DIR": str(self._compiled / "objects"),
            "CHANNELSMITH_HEADER_CACHE": str(self._compiled / "headers"),
        }
        create_project(self.project)
        # What the checkout has built already, PyTorch's repacks above all, need not be built again.
        builds = Path("channel/dist/builds")
        for path in (stock_folder() / builds).rglob("*.*"):
            if path.is_file():
                link_or_copy(path, self.project / path.relative_to(stock_folder()))

    def run(self, *arguments: object) -> float:
        env = os.environ | self.caches | {"CCACHE_REMOTE_STORAGE": ""}
        command = [sys.executable, "-m", "channelsmith", "-C", self.project, *arguments]
        return timed(command, self.folder / "log", env)

    def build(self, expected: int, *arguments: object) -> float:
        seconds = self.run("build", *arguments)
        lines = (self.folder / "log").read_text().splitlines()
        if (built := sum(line.startswith("built ") for line in lines)) != expected:
            sys.exit(f"error: channelsmith built {built} packages, not {expected}")
        return seconds

    def forget(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            (self.project / f"channel/dist/builds/ledger/{job.slot}.json").unlink(missing_ok=True)
        shutil.rmtree(self._compiled, ignore_errors=True)

    def warm_up(self, jobs: Sequence[Job], *arguments: object) -> None:
        """Build what the jobs need, and download and unpack their environments, but compile nothing."""
        script = self.project / "recipes/_shared/extension/build_extension.py"
        # An empty file in place of the built-in one.
        write_text(script, "")
        self.run("build", *arguments)
        script.unlink()
        self.forget(jobs)

    def jobs(self, recipes: Sequence[str], stacks: Sequence[str]) -> list[Job]:
        return select_jobs(load_project(self.project), recipes, stacks, host_platform().subdir)

    def peers(self, jobs: Sequence[Job], *sources: str) -> list[Peer]:
        planner = open_planner(self.project, sources)
        peers = [kind(planner, jobs, self.folder) for kind in (CondaBuild, RattlerBuild)]
        for peer in peers:
            note(f"  warming {peer.name}'s caches")
            peer.warm_up()
        return peers


def race(repeats: int, ours: Callable[[], float], peers: Sequence[Callable[[], float]]) -> Row:
    """Medians. The order turns round each time, so that none always meets the warmer machine."""
    contenders = dict(zip(("ours_s", "conda_build_s", "rattler_build_s"), (ours, *peers), strict=True))
    runs: dict[str, list[float]] = {name: [] for name in contenders}
    for repeat in range(repeats):
        for name in list(contenders)[:: -1 if repeat % 2 else 1]:
            runs[name].append(round(contenders[name](), 3))
            note(f"  {name}: {runs[name][-1]}")
    return {name: statistics.median(seconds) for name, seconds in runs.items()} | {"runs": runs}


def from_nothing(ours: Ours, repeats: int, recipes: list[str], stacks: list[str], *options: str) -> Row:
    jobs = ours.jobs(recipes, stacks)
    arguments = [*recipes, *(f"--stack={stack}" for stack in stacks), "--platform=linux-64", *options]
    ours.forget(jobs)
    ours.warm_up(jobs, *arguments)

    def build() -> float:
        ours.forget(jobs)
        return ours.build(len(jobs), *arguments)

    return race(repeats, build, [peer.build for peer in ours.peers(jobs)])


def noop(ours: Ours, repeats: int) -> Row:
    ours.run("build")
    peers = ours.peers(ours.jobs(["nvidiacub"], ["torch16"]))
    repeats = max(repeats, QUICK_REPEATS)
    row = race(repeats, lambda: ours.build(0, "nvidiacub"), [peer.build_nothing for peer in peers])
    return row | {"whole_channel_s": round(statistics.median(ours.build(0) for _ in range(repeats)), 3)}


def headers(ours: Ours, repeats: int) -> Row:
    return from_nothing(ours, max(repeats, QUICK_REPEATS), ["nvidiacub"], ["torch16"])


def cold(ours: Ours, repeats: int) -> Row:
    # The same compiler does most of everyone's work here, so one run's noise would decide the row.
    return from_nothing(ours, max(repeats, QUICK_REPEATS), ["fcos"], ["cpu"], *FASTEST)


def edit(ours: Ours, repeats: int) -> Row:
    jobs = ours.jobs(["fcos"], ["cuda130"])
    source = Path(open_planner(ours.project).sources.stage(jobs[0].recipe, ours.folder / "fcos")[0]["path"])
    arguments = ["fcos", "--stack=cuda130", f"--source=fcos={source}", *FASTEST]
    # The unedited source is built first, from the user's own compile cache if that has it.
    ours.caches.clear()
    ours.run("build", *arguments)
    peers = ours.peers(jobs, f"fcos={source}")
    kernels = next(source.rglob("ROIAlign_cuda.cu"))

    def build() -> float:
        with kernels.open("a") as file:
            file.write(f"__global__ void edit_{secrets.token_hex(8)}(float* x) {{ *x += 1; }}\n")
        return ours.build(1, *arguments)

    return race(repeats, build, [peer.build for peer in peers])


def write_stacks(project: Path, pythons: dict[str, str], recipes: list[str]) -> None:
    """In place of the project's own: each is `cpu`, with another Python."""
    pins = load_project(project).pins("cpu", host_platform())
    table = {key: [value] for key, value in pins.items()}
    table |= {"stack": list(pythons), "python": list(pythons.values())}
    (project / "conda_build_config.yaml").write_text(dump_yaml(table | {"zip_keys": [["stack", "python"]]}))
    stack = {"platforms": ["linux-64"], "recipes": recipes, "evidence": "ran-cpu"}
    config = {"name": "ourchannel", "stacks": dict.fromkeys(pythons, stack)}
    (project / "channel/channel.yaml").write_text(dump_yaml(config))


def matrix(ours: Ours, repeats: int) -> Row:
    pythons = {f"py{python.replace('.', '')}": python for python in PYTHONS}
    write_stacks(ours.project, pythons, ["fcos", "chamferdist"])
    return from_nothing(ours, repeats, ["fcos", "chamferdist"], list(pythons), *FASTEST)


ROWS = {row.__name__: row for row in (noop, headers, cold, edit, matrix)}


def judged(name: str, row: Row) -> Row:
    ratios = [row["ours_s"] / row[peer] for peer in ("conda_build_s", "rattler_build_s")]
    met = all(most is None or ratio <= most for ratio, most in zip(ratios, TARGETS[name], strict=True))
    met &= row.get("whole_channel_s", 0) < WHOLE_CHANNEL_SECONDS
    shares = [round(ratio, 3) for ratio in ratios]
    return {"name": name, **row, "ratios": shares, "targets": TARGETS[name], "met": met}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--only", choices=ROWS, action="append")
    parser.add_argument("--repeats", type=int, choices=range(1, 11), default=1, metavar="1..10")
    options = parser.parse_args()
    rows = []
    for name in options.only or ROWS:
        note(f"{name}:")
        # On the cache's file system, so that every contender can link its packages into place.
        folder = cache_dir("benchmark") / name
        shutil.rmtree(folder, ignore_errors=True)
        rows.append(judged(name, ROWS[name](Ours(folder), options.repeats)))
        # The logs stay, for whoever wants to know where the time went.
        shutil.rmtree(folder / "compiled", ignore_errors=True)
    if options.json:
        print(json.dumps({"cores": len(os.sched_getaffinity(0)), "rows": rows}, indent=2))
    for row in () if options.json else rows:
        times = "ours {ours_s} s, conda-build {conda_build_s} s, rattler-build {rattler_build_s} s"
        verdict = "met" if row["met"] else "MISSED"
        print(f"{row['name']}: {times.format_map(row)}; {row['ratios']} for {row['targets']}: {verdict}")
    return 0 if all(row["met"] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
