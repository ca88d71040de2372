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

from ours import COMMAND, Ours
from peers import CondaBuild, Peer, RattlerBuild

from channelsmith.conda.platforms import host_platform
from channelsmith.plan.inputs import open_planner
from channelsmith.plan.jobs import Job
from channelsmith.project import load_project
from channelsmith.util.cache import cache_dir
from channelsmith.util.files import write_text
from channelsmith.util.yamlio import dump_yaml

OTHERS = ("conda_build_s", "rattler_build_s", "floor_s", "one_by_one_s")
# The most of each other's time, in that order.
TARGETS = {
    "noop": (0.05, None, None, None),
    "headers": (0.2, None, None, None),
    "cold": (0.5, None, 1.2, None),
    "edit": (0.15, None, 1.3, None),
    "matrix": (0.45, 0.7, None, None),
    "repack": (0.25, None, None, None),
    "modules": (None, None, None, 0.8),
}
WHOLE_CHANNEL_SECONDS = 1
FASTEST = ("--engine", "rattler-build")
PYTHONS = ("3.11", "3.12", "3.13")
QUICK_REPEATS = 3
PEERS = (CondaBuild, RattlerBuild)

Row = dict[str, Any]
Contenders = dict[str, Callable[[], float]]


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def peers_for(
    ours: Ours, jobs: Sequence[Job], *sources: str, kinds: Sequence[type[Peer]] = PEERS
) -> dict[str, Peer]:
    planner = open_planner(ours.project, sources)
    return {f"{kind.name.replace('-', '_')}_s": kind(planner, jobs, ours.folder) for kind in kinds}


def warm_peers(ours: Ours, jobs: Sequence[Job], kinds: Sequence[type[Peer]] = PEERS) -> dict[str, Peer]:
    peers = peers_for(ours, jobs, kinds=kinds)
    for peer in peers.values():
        note(f"  warming {peer.name}'s caches")
        peer.warm_up()
    return peers


def builds_of(peers: dict[str, Peer]) -> Contenders:
    return {name: peer.build for name, peer in peers.items()}


def race(repeats: int, contenders: Contenders) -> Row:
    """Medians. The order turns round each time, so that none always meets the warmer machine."""
    runs: dict[str, list[float]] = {name: [] for name in contenders}
    for repeat in range(repeats):
        for name in list(contenders)[:: -1 if repeat % 2 else 1]:
            runs[name].append(round(contenders[name](), 3))
            note(f"  {name}: {runs[name][-1]}")
    return {name: statistics.median(seconds) for name, seconds in runs.items()} | {"runs": runs}


def arguments_for(jobs: Sequence[Job]) -> list[str]:
    words = [*(job.recipe.folder.name for job in jobs), *(f"--stack={job.stack}" for job in jobs)]
    return [*dict.fromkeys(words), "--platform=linux-64"]


def from_nothing(ours: Ours, jobs: Sequence[Job], *options: str) -> Contenders:
    ours.forget(jobs)
    ours.warm_up(jobs, *arguments_for(jobs), *options)

    def build() -> float:
        ours.forget(jobs)
        return ours.build(len(jobs), *arguments_for(jobs), *options)

    return {"ours_s": build}


def noop(ours: Ours, repeats: int) -> Row:
    ours.run("build")
    peers = warm_peers(ours, ours.jobs(["nvidiacub"], ["torch16"]))
    repeats = max(repeats, QUICK_REPEATS)
    others = {name: peer.build_nothing for name, peer in peers.items()}
    row = race(repeats, {"ours_s": lambda: ours.build(0, "nvidiacub"), **others})
    return row | {"whole_channel_s": round(statistics.median(ours.build(0) for _ in range(repeats)), 3)}


def headers(ours: Ours, repeats: int) -> Row:
    jobs = ours.jobs(["nvidiacub"], ["torch16"])
    return race(max(repeats, QUICK_REPEATS), from_nothing(ours, jobs) | builds_of(warm_peers(ours, jobs)))


def cold(ours: Ours, repeats: int) -> Row:
    jobs = ours.jobs(["fcos"], ["cpu"])
    contenders = from_nothing(ours, jobs) | builds_of(warm_peers(ours, jobs))
    contenders["floor_s"] = lambda: ours.floor(jobs[0], arguments_for(jobs))
    # The same compiler does most of everyone's work here, so one run's noise would decide the row.
    return race(max(repeats, QUICK_REPEATS), contenders)


def edit(ours: Ours, repeats: int) -> Row:
    jobs = ours.jobs(["fcos"], ["cuda130"])
    source = Path(open_planner(ours.project).sources.stage(jobs[0].recipe, ours.folder / "fcos")[0]["path"])
    arguments = [*arguments_for(jobs), f"--source=fcos={source}"]
    # The unedited source is built first, from the user's own compile cache if that has it.
    ours.caches.clear()
    ours.run("build", *arguments)
    # Each warms up just before its turn, as one CUDA stack drives another's files out of memory.
    peers = {name: peer.warm_up_and_build for name, peer in peers_for(ours, jobs, f"fcos={source}").items()}
    kernels = next(source.rglob("ROIAlign_cuda.cu"))

    def build() -> float:
        with kernels.open("a") as file:
            file.write(f"__global__ void edit_{secrets.token_hex(8)}(float* x) {{ *x += 1; }}\n")
        return ours.build(1, *arguments)

    def floor() -> float:
        return ours.floor(jobs[0], arguments, only=kernels.name)

    return race(repeats, {"ours_s": build, "floor_s": floor, **peers})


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
    jobs = ours.jobs(["fcos", "chamferdist"], list(pythons))
    return race(repeats, from_nothing(ours, jobs, *FASTEST) | builds_of(warm_peers(ours, jobs)))


def repack(ours: Ours, repeats: int) -> Row:
    jobs = ours.jobs(["pytorch-upstream-cuda", "pytorch-upstream"], ["cuda130"])
    contenders = from_nothing(ours, jobs)
    return race(repeats, contenders | builds_of(warm_peers(ours, jobs, kinds=[CondaBuild])))


def write_modules(project: Path, count: int) -> None:
    """The recipe `modules`, of a source that has one C++ file for each module."""
    folder = project / "recipes/modules"
    names = [f"op{number}" for number in range(count)]
    for name in names:
        body = f'PYBIND11_MODULE({name}, m) {{ m.def("twice", [](at::Tensor x) {{ return x + x; }}); }}'
        write_text(folder / f"source/{name}.cpp", f"#include <torch/extension.h>\n{body}\n")
    write_text(
        folder / "source/setup.py",
        "from setuptools import setup\n"
        "from torch.utils.cpp_extension import BuildExtension, CppExtension\n"
        f"modules = [CppExtension(name, [name + '.cpp']) for name in {names}]\n"
        "setup(name='modules', py_modules=[], ext_modules=modules, cmdclass={'build_ext': BuildExtension})\n",
    )
    package = {"package": {"name": "modules", "version": "1"}, "source": {"path": "source"}}
    write_text(folder / "meta.yaml", dump_yaml(package | {"build": {"script": COMMAND}}))


def modules(ours: Ours, repeats: int) -> Row:
    write_modules(ours.project, len(os.sched_getaffinity(0)))
    write_stacks(ours.project, {"py312": "3.12"}, ["modules"])
    contenders = from_nothing(ours, ours.jobs(["modules"], ["py312"]))

    def one_by_one() -> float:
        with ours.with_logic("parallel_modules.py", "def build_modules_side_by_side(): pass"):
            return contenders["ours_s"]()

    return race(repeats, contenders | {"one_by_one_s": one_by_one})


ROWS = {row.__name__: row for row in (noop, headers, cold, edit, matrix, repack, modules)}


def judged(name: str, row: Row) -> Row:
    ratios = [row["ours_s"] / row[other] if other in row else None for other in OTHERS]
    met = all(most is None or ratio <= most for ratio, most in zip(ratios, TARGETS[name], strict=True))
    met &= row.get("whole_channel_s", 0) < WHOLE_CHANNEL_SECONDS
    shares = [ratio and round(ratio, 3) for ratio in ratios]
    return {"name": name, **row, "ratios": shares, "targets": TARGETS[name], "met": met}


def summary(row: Row) -> str:
    parts = [f"ours {row['ours_s']} s"]
    for other, ratio, most in zip(OTHERS, row["ratios"], row["targets"], strict=True):
        if other in row:
            target = f", at most {most}" if most else ""
            parts.append(f"{other.removesuffix('_s').replace('_', '-')} {row[other]} s ({ratio}{target})")
    return f"{row['name']}: {'; '.join(parts)}: {'met' if row['met'] else 'MISSED'}"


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
        print(summary(row))
    return 0 if all(row["met"] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
