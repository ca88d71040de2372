"""Keeps the import paths of earlier releases working. docs/api.md lists the current ones.

Nothing is loaded until a program asks for an old path, and what it gets is the current object itself.
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

# Old module or package -> where it is now. The modules inside a package went with it.
MOVED = {
    "add": "authoring.add",
    "audit": "package.audit",
    "build": "builder",
    "build.maker": "builder.executor",
    "build.receipt": "builder.noop_cache",
    "cache": "util.cache",
    "channel.units": "util.units",
    "check": "diagnose.check",
    "cluster": "pipeline.cluster",
    "convert": "package.convert",
    "doctor": "diagnose.doctor",
    "errors": "util.errors",
    "explain": "diagnose.explain",
    "feedstock": "authoring.feedstock",
    "findings": "util.findings",
    "housekeeping": "builder.cache_gc",
    "installer": "airgap.installer",
    "lint": "authoring.lint",
    "lock": "plan.lock",
    "mirror": "airgap.mirror",
    "platforms": "conda.platforms",
    "progress": "util.progress",
    "project.new_platform": "authoring.new_platform",
    "redact": "util.redact",
    "server": "channel.server",
    "smoke.subjects": "smoke.under_test",
    "sources": "plan.sources",
}
# Old module -> the names that were renamed or went to another module, each as "module:name".
RENAMED = {
    "build.maker": {"LocalMaker": "builder.executor:LocalExecutor", "Maker": "builder.executor:Executor"},
    "build.outcome": {"looks_outside": "builder.outcome:has_external_inputs"},
    "build.receipt": {"Receipt": "builder.noop_cache:NoOpCache"},
    "cli.project": {"open_planner": "plan.inputs:open_planner"},
    "pipeline": {"Pipeline": "pipeline.stages:Pipeline", "require_passes": "pipeline.stages:require_passes"},
    "plan.selection": {"taken_and_left": "plan.selection:partition_jobs"},
    "smoke.subjects": {"Subject": "smoke.under_test:PackageUnderTest"},
}
_ROOT = "channelsmith."


def _moved_to(old: str) -> str | None:
    parent, _, leaf = old.rpartition(".")
    return MOVED.get(old) or (f"{new}.{leaf}" if parent and (new := _moved_to(parent)) else None)


class _OldPaths:
    """An import hook: the finder of the modules in the tables, and their loader."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        old = name.removeprefix(_ROOT) if name.startswith(_ROOT) else ""
        if new := _moved_to(old):
            try:
                importlib.import_module(_ROOT + new)
            except ModuleNotFoundError as error:
                if error.name != _ROOT + new:
                    raise
                return None
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        if old in RENAMED and (spec := PathFinder.find_spec(name, path)):
            spec.loader, spec.loader_state = self, spec.loader  # type: ignore[assignment]
            return spec
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.removeprefix(_ROOT)
        renamed, new = RENAMED.get(old, {}), _moved_to(old)

        def find(name: str) -> Any:
            if name in renamed:
                place, _, current = renamed[name].partition(":")
                return getattr(importlib.import_module(_ROOT + place), current)
            if new and (name == "__all__" or not name.startswith("__")):
                found = getattr(sys.modules[_ROOT + new], name)
                is_submodule = getattr(found, "__name__", "") == f"{_ROOT}{new}.{name}"
                return importlib.import_module(f"{module.__name__}.{name}") if is_submodule else found
            raise AttributeError(f"module '{module.__name__}' has no attribute '{name}'")

        if module.__spec__ and (loader := module.__spec__.loader_state):
            module.__loader__ = module.__spec__.loader = loader
            loader.exec_module(module)
        vars(module)["__getattr__"] = find


def install() -> None:
    sys.meta_path.insert(0, _OldPaths())
