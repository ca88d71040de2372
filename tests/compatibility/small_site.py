"""The history that a release plays through to make site.tar.xz. write_fixtures.py calls this.

project/    two stacks, built and run; `beta` waits in staging for a result from another machine
upstream/   a stand-in for conda-forge, so that nothing is downloaded
keys/       a key pair and tokens that protect nothing but these fixtures
media/      a mirror archive, and an update on top of it
mirror/     the first archive, imported
results/    what a smoke bundle and an installer's self-test wrote
"""

import hashlib
import io
import json
import shutil
import tarfile

PROJECT = {
    "conda_build_config.yaml": """\
stack: [stable, beta]
python: ["3.11", "3.11"]
answer: ["42", "43"]
zip_keys:
  - [stack, python, answer]
""",
    "channel/channel.yaml": """\
format: 1
name: ourchannel
stacks:
  stable: {platforms: [linux-64], recipes: [app], evidence: ran-cpu, default: true}
  beta: {platforms: [linux-64], recipes: [app], evidence: ran-cpu, label: beta}
support: [base]
environments:
  lab: {stack: stable, packages: [app]}
  trial: {stack: beta, packages: [app]}
""",
    "recipes/_shared/answer/write.sh": 'echo "$answer" >"$PREFIX/answer.txt"\n',
    "recipes/_shared/smoke/expected.py": "ANSWERS = (42, 43)\n",
    "recipes/base/meta.yaml": """\
package: {name: base, version: "1.0"}
build:
  script: echo base >"$PREFIX/base.txt"
about: {license: MIT}
""",
    "recipes/app/meta.yaml": """\
package: {name: app, version: "1.0"}
source: {path: ../../source}
build:
  script:
    - bash {{ RECIPE_DIR }}/../_shared/answer/write.sh
    - cp notes.txt "$PREFIX/"
requirements:
  host: [base, helper]
  run: [base, helper, python]
about: {license: MIT}
""",
    "recipes/app/smoke.py": """\
from expected import ANSWERS
from smokekit import check


@check("cpu")
def answer(smoke):
    found = int(smoke.file("answer.txt").read_text())
    smoke.compare("answer", found, min(ANSWERS, key=lambda each: abs(each - found)))
""",
    "source/notes.txt": "The source of app.\n",
}
# Name -> version, and its one file. This Python calls the machine's own.
UPSTREAM = {
    "helper": ("1.0", "share/helper.txt", "helper\n"),
    "pip": ("1.0", "share/pip.txt", "conda adds pip to every Python\n"),
    "python": ("3.11.0", "bin/python", '#!/bin/sh\nexec /usr/bin/python3 "$@"\n'),
}


def write_upstream(channel):
    records = {}
    for subdir in ("linux-64", "noarch"):
        (channel / subdir).mkdir(parents=True)
    for name, (version, path, text) in UPSTREAM.items():
        index = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": []}
        index |= {"subdir": "linux-64", "license": "MIT"}
        entry = {"_path": path, "path_type": "hardlink", "size_in_bytes": len(text)}
        paths = {"paths_version": 1, "paths": [entry | {"sha256": hashlib.sha256(text.encode()).hexdigest()}]}
        files = {"info/index.json": json.dumps(index), "info/paths.json": json.dumps(paths)}
        package = channel / "linux-64" / f"{name}-{version}-0.tar.bz2"
        with tarfile.open(package, "w:bz2") as archive:
            for member_name, content in (files | {"info/files": f"{path}\n", path: text}).items():
                member = tarfile.TarInfo(member_name)
                member.size, member.mode = len(content), 0o755 if member_name.startswith("bin/") else 0o644
                archive.addfile(member, io.BytesIO(content.encode()))
        data = package.read_bytes()
        hashes = {kind: hashlib.new(kind, data).hexdigest() for kind in ("md5", "sha256")}
        records[package.name] = index | hashes | {"size": len(data)}
    for subdir, packages in (("linux-64", records), ("noarch", {})):
        repodata = {"info": {"subdir": subdir}, "packages": packages, "packages.conda": {}}
        (channel / subdir / "repodata.json").write_text(json.dumps(repodata))


def play(release, site):
    """Returns each token's secret, which the channel itself does not keep."""
    project, key = site / "project", site / "keys/test-only"
    channel = project / "channel/dist/ourchannel"
    for name, text in PROJECT.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    for name in ("keys", "media", "results"):
        (site / name).mkdir()
    write_upstream(site / "upstream/conda-forge")

    def command(*arguments):
        return release.command("-C", project, *arguments)

    def export(name, *more):
        command(
            "mirror", "export", "lab", "--key", f"{key}.key", "--output", site / f"media/{name}.tar", *more
        )

    command("run")
    command("mirror", "keygen", key)
    export("first")
    command("mirror", "import", site / "media/first.tar", "--key", f"{key}.pub", "--to", site / "mirror")

    recipe = project / "recipes/app/meta.yaml"
    recipe.write_text(recipe.read_text().replace('"1.0"', '"1.1"'))
    command("run")
    command("yank", "app=1.0", "--channel", channel, "--reason", "1.1 replaces it")
    command("patch", "app=1.1", "--channel", channel, "--depends", "helper <2", "--reason", "2 breaks it")
    export("update", "--since", site / "media/first.manifest.json")

    scopes = {"reader": "read", "uploader": "write", "leaver": "read"}
    tokens = {
        name: command("token", "add", name, "--channel", channel, "--scope", scope)["token"]
        for name, scope in scopes.items()
    }
    command("token", "revoke", "leaver", "--channel", channel)

    built = command("build", "--stack", "beta")["jobs"]
    command("publish", *(job["package"] for job in built), "--to", channel, "--label", "staging")
    bundle, installer, prefix = (release.scratch / name for name in ("bundle.pyz", "trial.sh", "trial"))
    command("smoke", "--stack", "beta", "--bundle", bundle)
    release.execute(release.python, bundle, "--output", site / "results/bundle.json")
    command("installer", "trial", "--self-extracting", "--staging", "--output", installer)
    release.execute("sh", installer, "-b", "-p", prefix)
    release.execute(prefix / "bin/self-test", "--output", site / "results/self-test.json")

    # Logs name the folders of the machine that built.
    shutil.rmtree(project / "channel/dist/logs")
    return tokens
