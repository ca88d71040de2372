"""Has a release write the fixtures that the compatibility tests open.

    git worktree add ../release b39f113 && ../release/scripts/setup
    python tests/compatibility/write_fixtures.py ../release [PART...]

The parts are api and stock; without any, it writes all. They go to fixtures/<commit>, which must
already hold names.txt: the Python names that the release offered.
"""

import argparse
import json
import os
import subprocess
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


class Release:
    """A checkout that is set up. Nothing is written into it."""

    def __init__(self, checkout, scratch):
        self.python = checkout / ".venv/bin/python"
        self.scratch = scratch
        self.env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONPATH": str(HERE)}
        commit = self.execute("git", "-C", checkout, "rev-parse", "--short=7", "HEAD").strip()
        self.fixtures = HERE / "fixtures" / commit

    def execute(self, *command):
        return subprocess.check_output(list(map(str, command)), text=True, env=self.env, cwd=self.scratch)

    def command(self, *arguments):
        return json.loads(self.execute(self.python, "-m", "channelsmith", *arguments, "--json"))

    def call(self, function, argument):
        """What a function of surface.py returns under the release."""
        code = f"import json, surface; print(json.dumps(surface.{function}({argument!r})))"
        return json.loads(self.execute(self.python, "-c", code))


def write_tables(path, tables):
    """JSON with one entry a line, which keeps it small and its diffs readable."""
    blocks = (
        f' "{title}": {{\n'
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in table.items())
        + "\n }"
        for title, table in tables.items()
    )
    path.write_text("{\n" + ",\n".join(blocks) + "\n}\n")


def pack(folder, target):
    """The folder's content, with no owner and no time."""

    def anonymous(member):
        return member.replace(deep=False, uid=0, gid=0, uname="", gname="", mtime=0)

    with tarfile.open(target, "w:xz") as archive:
        for path in sorted(folder.iterdir()):
            archive.add(path, path.name, filter=anonymous)


def write_api(release):
    names = (release.fixtures / "names.txt").read_text().split()
    write_tables(release.fixtures / "api.json", release.call("describe_api", names))


def write_stock(release):
    project = release.scratch / "stock"
    release.command("init", project)
    pack(project, release.fixtures / "stock-project.tar.xz")
    jobs = release.command("-C", project, "plan")["jobs"]
    pins = {f"{job['stack']} {job['platform']}": job["pins"] for job in reversed(jobs)}
    for job in jobs:
        common = pins[f"{job['stack']} {job['platform']}"]
        assert common.keys() <= job["pins"].keys()
        job["pins"] = {key: value for key, value in job["pins"].items() if common.get(key) != value}
    tables = {
        "pins": dict(sorted(pins.items())),
        # Each job keeps only the pins that differ from its stack's.
        "plan": {f"{job['recipe']} {job['stack']} {job['platform']}": job for job in jobs},
        "inputs": release.call("describe_inputs", str(project)),
    }
    write_tables(release.fixtures / "stock-project.json", tables)


PARTS = {"api": write_api, "stock": write_stock}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown part {min(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        release = Release(options.checkout.resolve(), Path(scratch))
        for part in options.parts or PARTS:
            PARTS[part](release)


if __name__ == "__main__":
    main()
