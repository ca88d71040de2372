"""How `plan` grows with the number of unchanged jobs.

    scripts/benchmark plan [--json]

Exits with 1 if the target is missed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from channelsmith.conda.record import Record
from channelsmith.plan.inputs import open_planner
from channelsmith.plan.jobs import select_jobs, with_prerequisites
from channelsmith.plan.ledger import Build
from channelsmith.plan.lock.store import Lock
from channelsmith.project.stock import create_project
from channelsmith.util.files import sha256_of, write_text
from channelsmith.util.yamlio import dump_yaml

SIZES = (100, 1000)
MOST_GROWTH = 12
REPEATS = 3


def make_project(folder: Path, size: int) -> None:
    """Copies of chamferdist on `cpu`, with its lock. `plan` opens no package, so each is a file of a line."""
    create_project(folder)
    planner = open_planner(folder)
    (model,) = select_jobs(planner.project, ["chamferdist"], ["cpu"])
    environments: dict[str, list[Record]] = planner.locks.stored(model)[1].environments
    names = [f"copy{number}" for number in range(size - len(with_prerequisites([model])) + 1)]
    for name in names:
        recipe = model.recipe.template.replace("name: chamferdist", f"name: {name}")
        write_text(folder / "recipes" / name / "meta.yaml", recipe)
    stack = {"platforms": ["linux-64"], "recipes": names, "evidence": "ran-cpu"}
    write_text(folder / "channel/channel.yaml", dump_yaml({"name": "ourchannel", "stacks": {"cpu": stack}}))
    planner = open_planner(folder)
    for job in with_prerequisites(select_jobs(planner.project)):
        if job.name.startswith("copy"):
            planner.locks.write(job, Lock(environments))
        package = planner.ledger.folder / job.subdir / f"{job.name}-1-0.conda"
        write_text(package, job.name)
        facts = {"subdir": job.subdir, "file": package.name, "sha256": sha256_of(package), "serial": 0}
        planner.ledger.note(job, Build.model_validate(facts | {"inputs": planner.inputs(job)}))


def seconds_to_plan(folder: Path, size: int) -> float:
    started = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-m", "channelsmith", "-C", folder, "plan", "--json"])
    seconds = time.perf_counter() - started
    if [job["up_to_date"] for job in json.loads(output)["jobs"]] != [True] * size:
        sys.exit(f"error: the project does not have {size} unchanged jobs")
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for size in SIZES:
            make_project(Path(scratch, str(size)), size)
        runs = [[seconds_to_plan(Path(scratch, str(size)), size) for size in SIZES] for _ in range(REPEATS)]
    few, many = (round(statistics.median(seconds), 3) for seconds in zip(*runs, strict=True))
    growth = round(many / few, 2)
    if options.json:
        print(json.dumps({"jobs": SIZES, "seconds": [few, many], "ratio": growth, "target": MOST_GROWTH}))
    else:
        print(f"{SIZES[0]} jobs: {few} s, {SIZES[1]} jobs: {many} s; ratio {growth}, target {MOST_GROWTH}")
    return 0 if growth <= MOST_GROWTH else 1


if __name__ == "__main__":
    sys.exit(main())
