"""The packages under test, and the files that the runner needs for them."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import cast

from pydantic import TypeAdapter, ValidationError

from channelsmith.conda import archive
from channelsmith.package.audit.kernels import package_kernels
from channelsmith.package.metadata import CLAIMS_FILE, PackageMetadata, read_metadata
from channelsmith.plan.inputs import digest
from channelsmith.plan.jobs import Job
from channelsmith.plan.ledger import Ledger
from channelsmith.plan.own_tests import STORED_SUITE
from channelsmith.plan.recipe import SMOKE_FILE
from channelsmith.project.builtin import LOGIC, SHARED_FOLDER
from channelsmith.smoke.manifest import PackageDescription, RuntimeClaims
from channelsmith.smoke.payload.own_tests import OBSERVING
from channelsmith.util.errors import InputError
from channelsmith.util.tree import tree_files

PAYLOAD = Path(__file__).parent / "payload"
RUNNER_FILES = (
    "runner.py",
    "session.py",
    "smokekit.py",
    "machine.py",
    "own_tests.py",
    "verdict.py",
    *OBSERVING,
)


@dataclass(frozen=True)
class PackageUnderTest:
    """A package file, and the job whose recipe has its smoke test."""

    job: Job
    package: Path
    sha256: str
    # The file name and sha256 of each of our packages to install with it. None: the project's latest builds.
    dependencies: tuple[tuple[str, str], ...] | None = None

    @cached_property
    def check_files(self) -> dict[str, bytes]:
        return _check_files(self.job)

    @property
    def smoke_digest(self) -> str:
        """Identifies the test's files. Evidence with another digest is stale."""
        return smoke_digest_of(self.job)

    @property
    def needs_dependencies(self) -> bool:
        """Whether a bundle has to bring them. Most checks of a smoke.py are written to do without."""
        recipe = self.job.recipe
        only_loads = bool(recipe.smoke_file and not recipe.has_smoke_checks)
        return recipe.has_own_tests or only_loads or recipe.options.smoke_needs_dependencies

    @cached_property
    def description(self) -> PackageDescription:
        """What the runner is told about the package."""
        metadata = read_metadata(self.package)
        others = [each.recipe.name for each in self.job.outputs if each is not self.job]
        description: PackageDescription = {
            "name": self.job.recipe.name,
            "recipe": self.job.name,
            "file": self.package.name,
            "sha256": self.sha256,
            "arch": None if self.job.recipe.noarch else self.job.platform.arch,
            "claims": _runtime_claims(metadata),
            "imports": self.job.recipe.texts("test", "imports"),
            "smoke_digest": self.smoke_digest,
            # conda rewrites a file that holds a prefix as it installs it, so such a file has no fixed hash.
            "files": {
                entry["_path"]: None if "prefix_placeholder" in entry else entry.get("sha256")
                for entry in metadata.path_entries()
            },
        }
        if others:
            description["other_outputs"] = others
        recipe = self.job.recipe
        if suite := recipe.suite:
            description["suite"] = {
                "tests": suite.tests,
                "arguments": suite.arguments or [],
                "minutes": suite.minutes,
                "network": suite.network,
                "skip": [each.model_dump() for each in suite.skip or ()],
                "known_failures": [each.model_dump() for each in suite.known_failures or ()],
            }
        if recipe.test_commands:
            description["commands"] = "\n".join(recipe.test_commands)
        if recipe.stack.has_cuda and (kernels := package_kernels(self.package)):
            description["kernels"] = kernels
        elif recipe.stack.has_cuda and not self.job.compiles_cuda:
            description["is_cpu_only"] = True
        return description

    def suite_files(self) -> dict[str, bytes]:
        """What its own tests find in their working folder, by path in the runner's."""
        recipe = self.job.recipe
        if not recipe.has_own_tests:
            return {}
        listed = (
            path
            for pattern in recipe.texts("test", "files")
            for path in recipe.folder.glob(_relative(pattern))
        )
        own = [
            file
            for path in (*listed, *recipe.test_scripts)
            for file in (path, *tree_files(path))
            if file.is_file()
        ]
        files = {
            member.name.removeprefix(STORED_SUITE): content.read()
            for member, content in archive.members(self.package, ("info",))
            if content and member.name.startswith(STORED_SUITE)
        } | {os.path.relpath(file, recipe.folder): file.read_bytes() for file in own}
        return {
            f"suites/{recipe.name}/{name}": data
            for name, data in files.items()
            if ".." not in name.split("/")
        }


def _relative(pattern: str) -> str:
    return os.path.normpath(pattern).lstrip("/").removesuffix(".") or "*"


def described_together(packages: Sequence[PackageUnderTest]) -> list[PackageDescription]:
    """A recipe's test may launch the kernels of all its outputs."""
    descriptions = []
    for package in packages:
        outputs = (each.description for each in packages if each.job in package.job.outputs)
        kernels = sorted({name for each in outputs for name in each.get("kernels", ())})
        descriptions.append(package.description | {"kernels": kernels} if kernels else package.description)
    return descriptions


def _check_files(job: Job) -> dict[str, bytes]:
    folder = job.recipe.folder
    own = [folder / SMOKE_FILE, *sorted(folder.glob("smoke_*"))]
    commands = "\n".join(job.recipe.test_commands).encode()
    return ({f"checks/{folder.name}/{job.recipe.name}.sh": commands} if commands else {}) | {
        f"checks/{name}/{path.name}": path.read_bytes()
        for name, paths in ((folder.name, own), (SHARED_FOLDER, job.recipe.smoke_helpers))
        for path in paths
        if path.is_file()
    }


def smoke_digest_of(job: Job) -> str:
    """The digest of the job's smoke test as it is now."""
    recipe, files = job.recipe, _check_files(job)
    if recipe.has_smoke_checks:
        # Only a cross-build runs these beside its checks, and another command makes it another package.
        files.pop(f"checks/{recipe.folder.name}/{recipe.name}.sh", None)
    return digest({name: hashlib.sha256(data).hexdigest() for name, data in files.items()})


def _runtime_claims(metadata: PackageMetadata) -> RuntimeClaims:
    try:
        claims = metadata.document(CLAIMS_FILE)
        TypeAdapter(RuntimeClaims).validate_python(claims)
        # Validation drops the keys that the runner does not need, and `description` has always had them.
        return cast(RuntimeClaims, claims)
    except ValidationError as error:
        raise InputError(
            f"{metadata.package} cannot be smoke-tested: its {CLAIMS_FILE} is missing or damaged",
            "Only a package that channelsmith built says which Python and PyTorch it is for.",
        ) from error


def tested_with(job: Job) -> list[Job]:
    """All that is installed for a job's smoke test. A recipe has one test, so that needs all its outputs."""
    return list(dict.fromkeys(other for each in job.outputs for other in (each, *each.installed_with("run"))))


def packages_under_test(jobs: Sequence[Job], ledger: Ledger) -> list[PackageUnderTest]:
    """The latest package of each job that has been built and has a smoke test."""
    return [
        PackageUnderTest(job, ledger.package(build), build.sha256)
        for job in jobs
        if job.recipe.has_test and (build := ledger.latest(job))
    ]


def runner_files(packages: Sequence[PackageUnderTest]) -> dict[str, bytes]:
    """The runner and the packages' tests, by their path in the runner's folder."""
    files = {name: (PAYLOAD / name).read_bytes() for name in RUNNER_FILES}
    files["net_namespace.py"] = (LOGIC / "backend/net_namespace.py").read_bytes()
    for package in packages:
        files |= package.check_files | package.suite_files()
    return files
