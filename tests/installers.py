"""Tiny projects with an environment, and sites to install it at."""

import json
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import crafted
from packages import make_package
from projects import small_project, write

from channelsmith.channel.publish import publish
from channelsmith.project import load_project

PLACEHOLDER = ("/build/place" + "_placehold" * 25)[:255].encode()
# The site's own programs, and no conda.
SYSTEM_PATH = "/usr/bin:/bin"


def package(folder, name, files, *, build="old_0", **index):
    """Files under bin/ are programs, and those that hold the placeholder are listed so."""
    made = make_package(folder, name, build=build, files=files, **index)
    listed = json.loads(crafted.files_of(made)["info/paths.json"])
    for entry in listed["paths"]:
        if PLACEHOLDER in (data := files[entry["_path"]]):
            mode = "binary" if b"\0" in data else "text"
            entry |= {"prefix_placeholder": PLACEHOLDER.decode(), "file_mode": mode}
    programs = {path: data for path, data in files.items() if path.startswith("bin/")}
    members = [crafted.member(path, data=data, mode=0o755) for path, data in programs.items()]
    paths = crafted.member("info/paths.json", data=json.dumps(listed).encode())
    return crafted.edit(made, paths, *members, without=["info/paths.json", *programs])


def project_with(folder, packages, environment="{stack: old, packages: app}", label=None):
    small_project(folder)
    with (folder / "channel/channel.yaml").open("a") as config:
        config.write(f"environments:\n  demo: {environment}\n")
    publish(packages, load_project(folder).channel, label)
    return folder


def demo_packages(folder):
    """`app` needs a driver. Each way of holding the prefix is there, and a link script that can be failed."""
    table = b"\0first\0" + PLACEHOLDER + b"/etc:" + PLACEHOLDER + b"/share\0last\0"
    base = {
        "lib/table.bin": table,
        "etc/conda/activate.d/base.sh": b'export BASE_HOME="$CONDA_PREFIX/lib"\n',
        "bin/.base-post-link.sh": b'echo "$PKG_NAME $PKG_VERSION" >"$PREFIX/linked.txt"\n',
    }
    app = {
        "bin/app": b"#!/bin/sh\necho " + PLACEHOLDER + b"\n",
        "bin/.app-post-link.sh": b'cat "$PREFIX/linked.txt" >"$PREFIX/after.txt" || exit\n'
        b"if command -v site-hook; then site-hook; fi\n",
    }
    return [
        package(folder, "base", base, license="LicenseRef-NVIDIA-End-User-License-Agreement"),
        package(folder, "app", app, depends=["base", "__cuda >=12", "__glibc >=2.20"], license="MIT"),
    ]


DEMO = "{stack: old, packages: app, cuda: 12.4, glibc: 2.28, version: 1.10}"


@dataclass
class Site:
    """A user with an empty home and no conda. If `cut_off`: not root, and with no route out."""

    folder: Path
    cut_off: bool = False

    def __post_init__(self):
        for name in ("home", "tmp", "programs"):
            (self.folder / name).mkdir(parents=True)

    @property
    def prefix(self):
        return self.folder / "sw" / "env"

    def program(self, name, text):
        write(self.folder / "programs" / name, f"#!/bin/sh\n{text}\n").chmod(0o755)

    def start(self, *command, mounts=(), env=None, **options):
        """`mounts` are (folder, options) of file systems that only the command sees; they need `cut_off`."""
        if self.cut_off:
            steps = [shlex.join(["mount", "-t", "tmpfs", "-o", how, "none", str(at)]) for at, how in mounts]
            script = "\n".join([*steps, 'exec unshare --map-user=1000 --map-group=1000 "$@"'])
            command = ("unshare", "--map-root-user", "--net", "--mount", "sh", "-ec", script, "-", *command)
        variables = {
            "PATH": f"{self.folder / 'programs'}:{SYSTEM_PATH}",
            "HOME": self.folder / "home",
            "TMPDIR": self.folder / "tmp",
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(
            command, env=variables | (env or {}), cwd=self.folder, text=True, **pipes, **options
        )

    def run(self, *command, expect=0, typed="", **options):
        child = self.start(*command, **options)
        output = child.communicate(typed)[0]
        assert not output.startswith("unshare:"), f"This test needs user namespaces. {output}"
        assert child.returncode == expect, output
        return output

    def install(self, installer, *more, prefix=None, **options):
        return self.run("sh", installer, "-b", "-p", prefix or self.prefix, *more, **options)

    def written(self):
        ours = {self.folder / name for name in ("home", "tmp", "programs")}
        return sorted(set(self.folder.rglob("*")) - ours - set(self.folder.glob("programs/*")))
