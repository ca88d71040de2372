"""Which of a channel's packages users get, and which of them get installed together."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any

import rattler

from channelsmith.channel.catalog import Catalog
from channelsmith.channel.layout import MAIN, checked_label
from channelsmith.channel.rules import Policy, RecipeRules, Rules, slot_of
from channelsmith.channel.selection import matching
from channelsmith.conda.specs import spec_name
from channelsmith.package.evidence import LEVELS, Level


def rank(record: Mapping[str, Any]) -> tuple[rattler.Version, int]:
    """Of the builds of one stack, solvers take the one that ranks highest."""
    return rattler.Version(record["version"]), record["build_number"]


class Releases:
    """A catalog, read by the channel's own rules. Packages are named by their "subdir/file".

    `policy` speaks for stacks that those rules do not know. For others it can only demand more.
    """

    def __init__(self, catalog: Catalog, policy: Policy | None = None, to_label: str | None = None) -> None:
        self.catalog = catalog
        self._rules = catalog.rules or Rules()
        self._policy = policy or self._rules
        self._to_label = to_label
        self._matches: dict[str, list[str]] = {}

    def record(self, path: str) -> dict[str, Any]:
        return self.catalog.packages[path].record

    def _identity(self, path: str) -> tuple[str, str]:
        return self.record(path)["name"], self.record(path)["build"]

    def _authority(self, path: str) -> Policy:
        return self._rules if self._rules.stack_of(*self._identity(path)) else self._policy

    def stack(self, path: str) -> str | None:
        return self._authority(path).stack_of(*self._identity(path))

    def recipe(self, path: str) -> RecipeRules | None:
        """None for a package that no project has described."""
        return self._rules.recipes.get(slot_of(self.record(path)))

    def required(self, path: str) -> Level:
        if (recipe := self.recipe(path)) and recipe.is_builtin:
            return "audited"
        demands = (
            each.required_evidence(*self._identity(path)) for each in (self._authority(path), self._policy)
        )
        return max(demands, key=LEVELS.index)

    def destination(self, path: str) -> str:
        """The label that a promotion lists it under."""
        return checked_label(self._to_label or self._authority(path).label_of(*self._identity(path)))

    def dependency_channels(self, path: str) -> list[str]:
        # The caller's policy goes first here, as it may hold addresses with tokens.
        knows = self._policy.stack_of(*self._identity(path)) or not self.stack(path)
        return (self._policy if knows else self._rules).dependency_channels(*self._identity(path))

    def is_released(self, path: str) -> bool:
        entry = self.catalog.packages[path]
        return not entry.yanked and bool({MAIN, self.destination(path)} & set(entry.labels))

    def newest(self, paths: Iterable[str]) -> list[str]:
        """The highest ranking of each job's packages."""
        slots = defaultdict(list)
        for path in paths:
            slots[slot_of(self.record(path))].append(path)
        return [max(group, key=lambda path: (rank(self.record(path)), path)) for group in slots.values()]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for path, entry in self.catalog.packages.items():
            names[entry.record["name"]].append(path)
        return names

    def candidates(self, spec: str, user: str, subdir: str) -> list[str]:
        """Our unyanked packages that could meet a dependency of `user` on that platform, released or not."""
        if spec not in self._matches:
            entries = {path: self.catalog.packages[path] for path in self._by_name.get(spec_name(spec), ())}
            self._matches[spec] = [path for path in matching(spec, entries) if not entries[path].yanked]
        stack = self.stack(user)
        return [
            path
            for path in self._matches[spec]
            if self.record(path)["subdir"] in (subdir, "noarch")
            and (not stack or self.stack(path) in (None, stack))
        ]

    def platforms(self, path: str) -> list[str]:
        """Where it can be installed. A noarch package may get other dependencies on each platform."""
        own = self.record(path)["subdir"]
        return [own] if own != "noarch" else self._platforms or [own]

    @cached_property
    def _platforms(self) -> list[str]:
        return self.catalog.subdirs()[1:]

    def dependencies(self, path: str, subdir: str, adding: Collection[str] = ()) -> dict[str, str | None]:
        """Our packages that users get with it once `adding` are promoted, by name, at any depth.

        A name stands for None if the channel has such a package, but would give users none that fits.
        """
        label = self.destination(path)

        def labels(other: str) -> set[str]:
            promoted = [self.destination(other)] if other in adding else []
            return {*self.catalog.packages[other].labels, *promoted} & {label, MAIN}

        found: dict[str, str | None] = {}
        specs: dict[str, list[str]] = defaultdict(list)
        waiting = list(self.catalog.packages[path].indexed["depends"])
        while waiting:
            spec = waiting.pop(0)
            name = spec_name(spec)
            if name not in self._by_name or name == self.record(path)["name"] or spec in specs[name]:
                continue
            specs[name].append(spec)
            fitting = set.intersection(*({*self.candidates(each, path, subdir)} for each in specs[name]))
            # A stack's own label is used in front of the main channel.
            found[name] = best = max(
                filter(labels, fitting),
                key=lambda other: (label in labels(other), rank(self.record(other)), other),
                default=None,
            )
            waiting += self.catalog.packages[best].indexed["depends"] if best else ()
        return found

    def staged_only(self, path: str, name: str, subdir: str) -> str | None:
        """The build of ours that `path` was made to be installed with, if users do not get it yet."""
        specs = [spec for spec in self.catalog.packages[path].indexed["depends"] if spec_name(spec) == name]
        builds = [
            other for spec in specs for other in self.candidates(spec, path, subdir) if self.recipe(other)
        ]
        return max(builds, key=lambda other: (rank(self.record(other)), other), default=None)

    @cached_property
    def tested_releases(self) -> list[str]:
        """The newest released package of each job that has a smoke test."""
        packages = self.catalog.packages
        tested = (path for path in packages if (recipe := self.recipe(path)) and recipe.test)
        return self.newest(filter(self.is_released, tested))
