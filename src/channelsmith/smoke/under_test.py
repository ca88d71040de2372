"""The packages under test, and the files that the runner needs for them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from channelsmith.conda import archive
from channelsmith.plan.inputs import digest
from channelsmith.plan.jobs import Job
from channelsmith.plan.ledger import Ledger
from channelsmith.plan.recipe import SMOKE_FILE
from channelsmith.project.builtin import SHARED_FOLDER
from channelsmith.smoke.manifest import PackageDescription

PAYLOAD = Path(__file__).parent / "payload"
RUNNER_FILES = ("runner.py", "session.py", "smokekit.py", "machine.py")


@dataclass(frozen=True)
class PackageUnderTest:
    job: Job
    package: Path
    sha256: str

    @cached_property
    def check_files(self) -> dict[str, bytes]:
        folder = self.job.recipe.folder
        own = [folder / SMOKE_FILE, *sorted(folder.glob("smoke_*"))]
        shared = self.job.recipe.smoke_helpers
        return {
            f"checks/{name}/{path.name}": path.read_bytes()
            for name, paths in ((folder.name, own), (SHARED_FOLDER, shared))
            for path in paths
            if path.is_file()
        }

    @property
    def smoke_digest(self) -> str:
        return digest({name: hashlib.sha256(data).hexdigest() for name, data in self.check_files.items()})

    @cached_property
    def description(self) -> PackageDescription:
        """What the runner knows of the package; all of it is read from the package's file."""
        info = {
            member.name: json.loads(content.read())
            for member, content in archive.members(self.package, ("info",))
            if content and member.name in ("info/paths.json", "info/channelsmith.json")
        }
        return {
            "name": self.job.recipe.name,
            "recipe": self.job.name,
            "file": self.package.name,
            "sha256": self.sha256,
            "arch": None if self.job.recipe.noarch else self.job.platform.arch,
            "claims": info["info/channelsmith.json"],
            "imports": self.job.recipe.texts("test", "imports"),
            "smoke_digest": self.smoke_digest,
            # conda rewrites a file that holds a prefix as it installs it, so such a file has no fixed hash.
            "files": {
                entry["_path"]: None if "prefix_placeholder" in entry else entry.get("sha256")
                for entry in info["info/paths.json"]["paths"]
            },
        }


def packages_under_test(jobs: Sequence[Job], ledger: Ledger) -> list[PackageUnderTest]:
    """The latest package of each job that has one, and a smoke test."""
    return [
        PackageUnderTest(job, ledger.package(build), build.sha256)
        for job in jobs
        if job.recipe.smoke_file and (build := ledger.latest(job))
    ]


def runner_files(subjects: Sequence[PackageUnderTest]) -> dict[str, bytes]:
    files = {name: (PAYLOAD / name).read_bytes() for name in RUNNER_FILES}
    for subject in subjects:
        files |= subject.check_files
    return files
