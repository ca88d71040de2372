"""Works out everything that can change a job's package, and from that whether the job is up to date."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from channelsmith.package.build_string import ANY_STACK
from channelsmith.package.evidence import Level
from channelsmith.plan.build_logic import expand_commands
from channelsmith.plan.cross.parts import DebianLocks, parts_of
from channelsmith.plan.jobs import Job, run_requirements
from channelsmith.plan.ledger import Build, Ledger
from channelsmith.plan.lock.store import LockStore
from channelsmith.plan.recipe import SMOKE_FILE
from channelsmith.plan.requirements import required_name
from channelsmith.plan.sources import Sources, parse_overrides
from channelsmith.project import Project, load_project, variants
from channelsmith.project.copies import suggest_upgrade
from channelsmith.project.variants import Pins
from channelsmith.util.errors import InputError
from channelsmith.util.tree import portable_content, tree_files

KEY_LENGTH = 8
_NOT_BUILD_INPUTS = ("meta.yaml", SMOKE_FILE, variants.FILE_NAME)


def digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


def key_of(inputs: Mapping[str, str]) -> str:
    """The short hash of a job's inputs that stands in its package's build string."""
    return digest(inputs)[:KEY_LENGTH]


def recipe_files(job: Job) -> dict[str, bytes]:
    """What the build sees of the recipe's folder, beside the rendered meta.yaml."""
    recipe = job.recipe
    files = {}
    for path in tree_files(recipe.folder):
        name = str(path.relative_to(recipe.folder))
        if name not in _NOT_BUILD_INPUTS and not name.startswith("smoke_"):
            files[name] = portable_content(path)
            if recipe.logic.calls and path.match("*.sh") and path.parent == recipe.folder:
                files[name] = os.fsencode(expand_commands(os.fsdecode(files[name]), recipe.python))
    return files


def shared_files(job: Job) -> dict[str, bytes]:
    """The build logic that the job uses, by path under _shared."""
    return {name: portable_content(path) for name, path in job.recipe.logic.files.items()}


def script_pins(job: Job) -> Pins:
    """The pins that the build gets as variables: those that its scripts mention."""
    if job.stack_tag == ANY_STACK:
        return {}
    scripts = b"\n".join([*recipe_files(job).values(), *shared_files(job).values()]).decode(errors="replace")
    words = {"stack", "python", *re.findall(r"\w+", scripts + str(job.recipe.section("build")))}
    return {key: value for key, value in job.recipe.pins.items() if key in words}


def claims_of(job: Job) -> dict[str, Any]:
    """What the package promises about CUDA, Python and PyTorch. The audit and smoke tests check it."""
    stack, is_pinned = job.recipe.stack, job.stack_tag != ANY_STACK
    needs = set(map(required_name, run_requirements(job))) if is_pinned else set()
    cuda = stack.cuda_version if is_pinned and job.recipe.compiles_cuda else None
    uses_torch = stack.pytorch_package in needs
    return {
        "stack": job.stack_tag,
        "recipe": job.name,
        "cuda": cuda,
        "gpu_architectures": list(stack.gpu_architectures) if cuda else [],
        "cxx11_abi": stack.cxx11_abi if uses_torch else None,
        "python": stack.python if "python" in needs else None,
        "pytorch": stack.pytorch_version if uses_torch else None,
    }


@dataclass(frozen=True)
class Status:
    """Whether a job is up to date, with its latest build and the evidence that this has earned."""

    build: Build | None
    # Why the job would be built; empty if it is up to date.
    reason: str
    evidence: Level


class Planner:
    """Compares each job's present inputs with those of its latest build."""

    def __init__(self, project: Project, sources: Sources) -> None:
        self.project = project
        self.sources = sources
        self.ledger = Ledger(project)
        self.locks = LockStore(project)
        self._inputs: dict[Job, dict[str, str]] = {}

    def inputs(self, job: Job) -> dict[str, str] | None:
        """A digest for each kind of input, or None while the job or one that it needs has no current lock."""
        if job not in self._inputs:
            if (inputs := self._digests(job.converted_from or job)) is None:
                return None
            self._inputs[job] = inputs
        return self._inputs[job]

    def key(self, job: Job) -> str | None:
        """The key of the job's present inputs. None if they cannot be worked out."""
        try:
            inputs = self.inputs(job)
        except InputError:
            return None
        return key_of(inputs) if inputs else None

    def _digests(self, job: Job) -> dict[str, str] | None:
        lock = self.locks.load_if_current(job)
        needed = {other.slot: self.inputs(other) for other in job.installed_with("build", "host")}
        debian = [DebianLocks(self.project, job.stack).load_if_current(part) for part in parts_of(job)]
        if lock is None or None in needed.values() or None in debian:
            return None
        debian_files = {"debian": [file.sha256 for part in debian for file in part or ()]} if debian else {}

        def hashed(files: dict[str, bytes]) -> dict[str, str]:
            return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}

        site_cuda = self.project.config.stacks[job.stack].cuda_home if job.recipe.compiles_cuda else None
        meta = {name: part for name, part in job.recipe.meta.items() if name != "source"}
        parts = {
            "recipe": [meta, hashed(recipe_files(job)), job.subdir],
            "source": self.sources.identity(job.recipe),
            "shared build logic": hashed(shared_files(job)),
            "pins": [script_pins(job), claims_of(job), site_cuda, job.recipe.pins.get("stack_weight")]
            if job.stack_tag != ANY_STACK
            else [],
            "lock": lock.build_identity() | debian_files,
            "dependency": needed,
        }
        return {name: digest(part) for name, part in parts.items()}

    def status(self, job: Job) -> Status:
        build = self.ledger.latest(job)
        if build is None:
            return Status(None, "its package is gone" if self.ledger.last(job) else "never built", "rendered")
        evidence = self.project.evidence.level(build.sha256)
        inputs = self.inputs(job)
        if inputs is None:
            return Status(build, "its requirements changed, so it must be locked again", evidence)
        changed = [name for name, value in inputs.items() if build.inputs.get(name) != value]
        if changed:
            return Status(build, f"changed: {', '.join(changed)}", evidence)
        if job.converted_from:
            origin = self.ledger.latest(job.converted_from)
            if origin is None or origin.file != build.file:
                return Status(build, "the package that it was converted from changed", evidence)
        return Status(build, "", evidence)


def open_planner(folder: Path, sources: tuple[str, ...] = (), *, offline: bool = False) -> Planner:
    """A planner for the project in `folder`. Each of `sources` is NAME=PATH, as --source takes it."""
    project = load_project(folder)
    suggest_upgrade(project)
    return Planner(project, Sources(parse_overrides(sources, project.recipe_names()), offline=offline))
