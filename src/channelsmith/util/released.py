"""Keeps the import paths of earlier releases working. docs/api.md lists the current ones.

Nothing is loaded until a program asks for an old path, and what it gets is the current object itself.
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from operator import attrgetter
from types import FunctionType, ModuleType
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
    "evidence": "package.evidence",
    "explain": "diagnose.explain",
    "feedstock": "authoring.feedstock",
    "findings": "util.findings",
    "housekeeping": "util.cache_gc",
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
    "build.maker": {
        "LocalMaker": "builder.executor:LocalExecutor",
        "Maker": "builder.executor:Executor",
        "Order": "builder.executor:BuildRequest",
    },
    "build.outcome": {"looks_outside": "builder.outcome:has_external_inputs"},
    "build.receipt": {"Receipt": "builder.noop_cache:NoOpCache"},
    "cli.project": {"open_planner": "plan.inputs:open_planner"},
    "pipeline": {
        "Delivery": "pipeline.stages:PromotionResult",
        "Pipeline": "pipeline.stages:Pipeline",
        "require_passes": "pipeline.stages:require_passes",
    },
    "plan.selection": {"taken_and_left": "plan.selection:partition_jobs"},
    "smoke.subjects": {"Subject": "smoke.under_test:PackageUnderTest"},
    "smoke.tester": {"Venue": "smoke.tester:TestTarget"},
}
# Current module -> the renamed methods and attributes of its classes, as "Class.old": "new".
MEMBERS = {
    "plan.jobs": {"Job.label": "stack_tag"},
    "plan.lock.store": {"LockStore.fitting": "load_if_current"},
}
_ROOT = "channelsmith."


def _moved_to(old: str) -> str | None:
    parent, _, leaf = old.rpartition(".")
    return MOVED.get(old) or (f"{new}.{leaf}" if parent and (new := _moved_to(parent)) else None)


def _alias(cls: type, new: str) -> object:
    """A second name for a method, or one that reads and writes an attribute."""
    method = getattr(cls, new, None)
    if isinstance(method, FunctionType):
        return method
    return property(attrgetter(new), lambda self, value: setattr(self, new, value))


def _add_old_names(module: ModuleType) -> None:
    """Names are looked up on first use, so that a module imports nothing for the sake of its old names."""
    old = module.__name__.removeprefix(_ROOT)
    renamed, new = RENAMED.get(old, {}), _moved_to(old)
    current = sys.modules[_ROOT + new] if new else module

    def public_names() -> list[str]:
        own = vars(current).get("__all__") or [name for name in vars(current) if not name.startswith("_")]
        return [*own, *renamed]

    def find(name: str) -> Any:
        if name in renamed:
            place, _, attribute = renamed[name].partition(":")
            return getattr(importlib.import_module(_ROOT + place), attribute)
        if name == "__all__":
            return public_names()
        if new and not name.startswith("__") and hasattr(current, name):
            found = getattr(current, name)
            is_submodule = isinstance(found, ModuleType) and found.__name__ == f"{_ROOT}{new}.{name}"
            return importlib.import_module(f"{module.__name__}.{name}") if is_submodule else found
        raise AttributeError(f"module '{module.__name__}' has no attribute '{name}'", name=name, obj=module)

    vars(module).update(__getattr__=find, __dir__=lambda: {*vars(module), *public_names()})


class _OldPaths:
    """An import hook: the finder of the modules in the tables, and their loader."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        old = name.removeprefix(_ROOT) if name.startswith(_ROOT) else ""
        if new := _moved_to(old):
            try:
                current = importlib.import_module(_ROOT + new)
            except ModuleNotFoundError as error:
                if error.name != _ROOT + new:
                    raise
                return None
            return ModuleSpec(name, self, is_package=hasattr(current, "__path__"))  # type: ignore[arg-type]
        if (old in RENAMED or old in MEMBERS) and (spec := PathFinder.find_spec(name, path)):
            spec.loader, spec.loader_state = self, spec.loader  # type: ignore[assignment]
            return spec
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__.removeprefix(_ROOT)
        if module.__spec__ and (loader := module.__spec__.loader_state):
            module.__loader__ = module.__spec__.loader = loader
            loader.exec_module(module)
        for member, new in MEMBERS.get(name, {}).items():
            owner, _, old = member.partition(".")
            setattr(cls := getattr(module, owner), old, _alias(cls, new))
        if name in RENAMED or _moved_to(name):
            _add_old_names(module)


def install() -> None:
    sys.meta_path.insert(0, _OldPaths())
