"""A miniature exporting machine: a project, its channel, a local conda-forge, and a key."""

import json
from pathlib import Path

from packages import make_package
from projects import small_project, write

from channelsmith.airgap.mirror import keys
from channelsmith.airgap.mirror.exporting import Request, export
from channelsmith.airgap.mirror.importing import import_archive
from channelsmith.airgap.mirror.reading import Archive
from channelsmith.channel.inspection import inspect_package
from channelsmith.channel.publish import publish
from channelsmith.conda.record import Record
from channelsmith.conda.solver import write_index
from channelsmith.package.evidence import EvidenceStore, Proof
from channelsmith.plan.inputs import open_planner
from channelsmith.util.files import sha256_of


class Exporter:
    """`app` needs `lib`. That `lib` needs `zlib` is only in the index, like a conda-forge repodata patch."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        self.project = small_project(folder / "project")
        self.channel = self.project / "channel/dist/ourchannel"
        self.forge = folder / "upstream/conda-forge"
        self.key, self.public = keys.make_key_pair(folder / "site")
        self._forge_records = {}
        with (self.project / "channel/channel.yaml").open("a") as config:
            config.write("environments:\n  lab: {stack: old, packages: [app]}\n")
        condarc = write(folder / "condarc", f"custom_channels: {{conda-forge: {self.forge.parent.as_uri()}}}")
        monkeypatch.setenv("CONDARC", str(condarc))
        self.add_to_forge("zlib", subdir="noarch", noarch="generic", license="Zlib")
        self.add_to_forge("lib", license="LicenseRef-NVIDIA-EULA", patch={"depends": ["zlib"]})
        self.add_to_forge("unrelated")
        self.add_to_forge("app", "9.0")
        self.publish("1.0")

    def add_to_forge(self, name, version="1.0", patch=None, subdir="linux-64", **index):
        package = make_package(self.forge / subdir, name, version, subdir=subdir, **index)
        record = Record("", subdir, package.name, inspect_package(package) | (patch or {}))
        self._forge_records[package.name] = record
        write_index(self.forge, ["linux-64"], self._forge_records.values())

    def publish(self, version, label=None, **index):
        package = make_package(
            self.folder / "built", "app", version, "old_h0_0", **{"depends": ["lib"]} | index
        )
        publish([package], self.channel, label)
        EvidenceStore(self.channel).add(sha256_of(package), package.name, Proof(level="ran-cpu"))
        return package

    def export(self, name="full", sources=(), **options):
        request = Request(["lab"], self.folder / "media" / f"{name}.tar", self.key, **options)
        return export(open_planner(self.project, sources), request)

    def open(self, *parts):
        return Archive(parts, {self.public: keys.read_public_key(self.public)})

    def deliver(self, exported, site):
        return import_archive(self.open(*exported.parts), site)


def index_of(channel, subdir="linux-64"):
    index = json.loads(Path(channel, subdir, "repodata.json").read_text())
    return index["packages"] | index["packages.conda"]


def state_of(folder):
    """Every name below the folder, with each file's content and time."""
    paths = (path for path in folder.rglob("*") if not path.name.endswith("lock"))
    return {path: path.is_file() and (sha256_of(path), path.stat().st_mtime_ns) for path in paths}


def flip(path, position, bits=1):
    with path.open("r+b") as stream:
        stream.seek(position)
        (byte,) = stream.read(1)
        stream.seek(position)
        stream.write(bytes([byte ^ bits]))
