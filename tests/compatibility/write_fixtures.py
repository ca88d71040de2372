"""Has a release write the fixtures that the compatibility tests open.

    git worktree add ../release b39f113
    ../release/scripts/channelsmith -C ../release build nvidiacub
    .venv/bin/python tests/compatibility/write_fixtures.py ../release [PART...]

The build sets the release up and puts conda-build into the cache. The script itself runs with no network
and under a made-up host name, for which it needs user namespaces and the program `ip`.

The parts are api, stock, site and answers; without any, it writes all. They go to fixtures/<commit>, which
must already hold names.txt: the Python names that the release offered.
"""

import argparse
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import small_site
from release import COMMANDS, OLD_PROGRAM, answer_of, conda_settings, open_site

from channelsmith.util.cache import cache_dir

HERE = Path(__file__).resolve().parent
HOST = "build-host"


class Release:
    """A checkout that is set up. Nothing is written into it."""

    def __init__(self, checkout, scratch):
        self.checkout = checkout
        self.python = checkout / ".venv/bin/python"
        self.scratch = scratch
        self.site = scratch / "site"
        self.env = {
            "PATH": os.defpath,
            "HOME": str(scratch),
            "USER": "admin",
            **conda_settings(self.site),
            "CHANNELSMITH_CACHE": str(scratch / "cache"),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        # Only the tools are shared, so that no stand-in package gets into the real cache.
        (scratch / "cache").mkdir()
        (scratch / "cache/tools").symlink_to(cache_dir("tools"))
        commit = self.execute("git", "-C", checkout, "rev-parse", "--short=7", "HEAD").strip()
        self.fixtures = HERE / "fixtures" / commit

    def execute(self, *command, cwd=None):
        command = list(map(str, command))
        return subprocess.check_output(command, text=True, env=self.env, cwd=cwd or self.scratch)

    def command(self, *arguments):
        return json.loads(self.execute(self.python, "-m", "channelsmith", *arguments, "--json"))

    def call(self, function, argument):
        """What a function of surface.py returns under the release."""
        imports = f"import json, sys; sys.path.append({str(HERE)!r}); import surface"
        code = f"{imports}; print(json.dumps(surface.{function}({argument!r})))"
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


def finding_ids(release):
    """The release has no one list of them."""
    source = release.checkout / "src/channelsmith"
    places = {
        "check, explain and doctor": (release.checkout / "docs/findings.md", r"^\| `([\w-]+)` \|"),
        "audit": (source / "audit/findings.yaml", r"^([\w-]+):"),
        "lint": (source / "lint.py", r'"(lint-[\w-]+)"'),
        "verify": (source / "channel/verify.py", r'Finding\("([\w-]+)"'),
    }
    return {
        commands: sorted(set(re.findall(pattern, path.read_text(), re.MULTILINE)))
        for commands, (path, pattern) in places.items()
    }


def write_api(release):
    names = (release.fixtures / "names.txt").read_text().split()
    tables = release.call("describe_api", names) | {"findings": finding_ids(release)}
    write_tables(release.fixtures / "api.json", tables)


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
        "smoke digests": release.call("describe_smoke_digests", str(project)),
    }
    write_tables(release.fixtures / "stock-project.json", tables)


def write_site(release):
    tokens = small_site.play(release, release.site)
    (release.site / "keys/tokens.json").write_text(json.dumps(tokens))
    pack(release.site, release.fixtures / "site.tar.xz")


def write_answers(release):
    def fresh_site():
        shutil.rmtree(release.site, ignore_errors=True)
        return open_site(release.site, release.fixtures)

    def answer(*arguments):
        return answer_of(release.execute(release.python, *arguments, cwd=release.site), release.site)

    fresh_site()
    commands = {command: answer("-m", "channelsmith", *command.split(), "--json") for command in COMMANDS}
    program = answer(OLD_PROGRAM, fresh_site())
    write_tables(release.fixtures / "answers.json", {"commands": commands, "program": program})


PARTS = {"api": write_api, "stock": write_stock, "site": write_site, "answers": write_answers}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown part {min(unknown)}")
    if not options.isolated:
        unshare = ["unshare", "--map-root-user", "--net", "--uts"]
        os.execvp("unshare", [*unshare, sys.executable, *sys.argv, "--isolated"])
    socket.sethostname(HOST)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        release = Release(options.checkout.resolve(), Path(scratch))
        for part in options.parts or PARTS:
            PARTS[part](release)


if __name__ == "__main__":
    main()
