"""The gate: decides from the evidence which staged packages users may get, and says why not.

`run`, `promote`, `status` and the web page all ask this one class. docs/reference/gate.md has its rules.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, cached_property
from typing import Literal

from channelsmith.channel.releases import Releases
from channelsmith.package.evidence import LEVELS, Evidence, Level, Proof, latest_of_each_kind, level_of, meets

Cause = Literal["failed", "no-test", "untested", "stale", "dependency", "dependant", "unsolvable"]


@dataclass(frozen=True)
class Objection:
    """Why a package may not be promoted. `reason` continues a sentence that starts with its name."""

    cause: Cause
    reason: str
    # The evidence that is lacking.
    needs: Level
    # The package that it waits for, as "subdir/file".
    other: str | None = None
    failure: Proof | None = None


def _file(path: str) -> str:
    return path.partition("/")[2]


class Gate:
    """Judges packages by their "subdir/file". `adding` are those that would be promoted together."""

    def __init__(self, releases: Releases, evidence: Callable[[str], Evidence | None]) -> None:
        self.releases = releases
        self._packages = releases.catalog.packages
        self._evidence = cache(evidence)

    def proofs(self, path: str) -> list[Proof]:
        evidence = self._evidence(self._packages[path].sha256)
        return evidence.proofs if evidence else []

    def staleness(self, path: str, proof: Proof, adding: Collection[str] = ()) -> str | None:
        """Why a proof does not describe what users would get. None if it is current."""
        if self._ran_another_test(path, proof):
            return "its smoke test has changed since"
        if not proof.level.startswith("ran-"):
            return None
        reasons = [
            self._other_dependency(path, proof, each, adding) for each in self.releases.platforms(path)
        ]
        return reasons[0] if all(reasons) else None

    def _ran_another_test(self, path: str, proof: Proof) -> bool:
        recipe = self.releases.recipe(path)
        return proof.level.startswith("ran-") and recipe is not None and recipe.test != proof.test

    def _other_dependency(self, path: str, proof: Proof, subdir: str, adding: Collection[str]) -> str | None:
        for name, expected in self.releases.dependencies(path, subdir, adding).items():
            used = self._used(proof, name, expected)
            # A bundle runs on the site's own PyTorch and libraries, so only what it held counts.
            if used == (expected and self._packages[expected].sha256) or (
                proof.runtime == "site" and not used
            ):
                continue
            ran_with = self._paths.get(used or "")
            tested = _file(ran_with) if ran_with else f"another {name}"
            return (
                f"it ran with {tested}, and users would get {_file(expected) if expected else 'none of ours'}"
            )
        return None

    def _used(self, proof: Proof, name: str, expected: str | None) -> str | None:
        """The sha256 of our package of that name which was installed for the run."""
        if proof.installed_with is not None:
            return proof.installed_with.get(name)
        # Format 1 did not record it. Such a run installed the newest build that was staged by then.
        if expected and proof.runtime == "installed" and _is_before(self._staged_at.get(expected), proof.at):
            return self._packages[expected].sha256
        return None

    @cached_property
    def _paths(self) -> dict[str, str]:
        return {entry.sha256: path for path, entry in self._packages.items()}

    @cached_property
    def _staged_at(self) -> dict[str, str]:
        events = (event for event in reversed(self.releases.catalog.log) if event.action == "publish")
        return {path: event.at for event in events for path in event.subjects}

    def current(self, path: str, adding: Collection[str] = ()) -> list[Proof]:
        """The latest run of each kind among those that describe what users would get."""
        return latest_of_each_kind(
            each for each in self.proofs(path) if not self.staleness(path, each, adding)
        )

    def failures(self, path: str, adding: Collection[str] = ()) -> list[Proof]:
        """Those that stand: no later run of the same kind has passed, or none that is current."""
        latest = [*self.current(path, adding), *latest_of_each_kind(self.proofs(path))]
        return [proof for proof in latest if not proof.passed]

    def own_objection(self, path: str, adding: Collection[str] = ()) -> Objection | None:
        """What is wrong with the package's own evidence."""
        required = self.releases.required(path)
        if failures := self.failures(path, adding):
            return Objection("failed", f"failed {failures[0].description}", required, failure=failures[0])
        if not meets(level := level_of(self.current(path, adding)), required):
            return self._lack(path, level, required, adding)
        for subdir in self.releases.platforms(path)[:1]:
            for name, expected in self.releases.dependencies(path, subdir, adding).items():
                if not expected and (other := self.releases.staged_only(path, name, subdir)):
                    reason = f"needs {_file(other)}, which is not promoted"
                    return Objection("dependency", reason, self.releases.required(other), other)
        return None

    def _lack(self, path: str, level: Level, required: Level, adding: Collection[str]) -> Objection:
        stack, recipe = self.releases.stack(path), self.releases.recipe(path)
        lack = f"has evidence '{level}', and {f'stack {stack}' if stack else 'it'} needs '{required}'"
        if recipe and not recipe.test and required.startswith("ran-"):
            return Objection("no-test", f"{lack}, but recipes/{recipe.recipe} has no smoke.py", required)
        for proof in reversed(self.proofs(path)):
            if meets(level_of([proof]), required) and (why := self.staleness(path, proof, adding)):
                if other := self._held_dependency(path, proof, adding):
                    reason = f"was tested with {_file(other)}, which is not promoted"
                    return Objection("dependency", reason, self.releases.required(other), other)
                return Objection("stale", f"has stale evidence '{proof.level}': {why}", required)
        if any(proof.level == required and not proof.compared for proof in self.current(path, adding)):
            return Objection("no-test", f"{lack}, but its smoke.py has no check for that device", required)
        return Objection("untested", lack, required)

    def _held_dependency(self, path: str, proof: Proof, adding: Collection[str]) -> str | None:
        """The staged package whose promotion would make a proof current."""
        held = [other for other in self._ran_with(proof) if other not in adding and other != path]
        held = [each for each in held if not (self.releases.is_released(each) or self._packages[each].yanked)]
        if self.staleness(path, proof, {*adding, *held}):
            return None
        subdir = self.releases.platforms(path)[0]
        needed = self.releases.dependencies(path, subdir, {*adding, *held}).values()
        return next((other for other in held if other in needed), None)

    def _ran_with(self, proof: Proof) -> list[str]:
        return [self._paths[each] for each in (proof.installed_with or {}).values() if each in self._paths]

    def dependants(self, adding: Collection[str]) -> dict[str, list[str]]:
        """For each of `adding`, the released packages with a test that users would then get it with."""
        found: dict[str, list[str]] = {}
        # A package that one of `adding` supersedes is no longer what users get.
        for user in filter(
            self.releases.is_released, self.releases.newest([*self.releases.tested_releases, *adding])
        ):
            for path in self._needs(user, adding).intersection(adding):
                found.setdefault(path, []).append(user)
        return found

    def dependant_objection(self, path: str, user: str, adding: Collection[str]) -> Objection | None:
        """Whether a released package that needs `path` has passed with it, and keeps its evidence."""
        required, runs = self.releases.required(user), self.current(user, adding)
        name, subdir = (self.releases.record(path)[key] for key in ("name", "subdir"))
        sha256 = self._packages[path].sha256
        with_it = [proof for proof in runs if self._used(proof, name, path) == sha256]
        # A noarch package is tested on one platform, and that has to do for the others.
        if self.releases.record(user)["subdir"] == "noarch" != subdir and not with_it:
            with_it = [proof for proof in runs if self._other_dependency(user, proof, subdir, adding)]
        lead = f"is needed by the released {_file(user)}, which"
        if failure := next((proof for proof in with_it if not proof.passed), None):
            return Objection(
                "dependant", f"{lead} failed {failure.description} with it", required, user, failure
            )
        had = min(required, level_of(self.current(user)), key=LEVELS.index)
        if not with_it:
            return Objection("dependant", f"{lead} has not been tested with it", had, user)
        if not meets(level_of(runs), had):
            return Objection("dependant", f"{lead} has no evidence '{had}' with it", had, user)
        return None

    def objections(self, adding: Collection[str]) -> dict[str, Objection]:
        """What speaks against promoting all of `adding` at once."""
        adding, found = set(adding), {}
        dependants = self.dependants(adding)
        for path in sorted(adding):
            others = (self.dependant_objection(path, user, adding) for user in dependants.get(path, ()))
            if objection := self.own_objection(path, adding) or next(filter(None, others), None):
                found[path] = objection
        return found

    def held_back(self, paths: Iterable[str]) -> dict[str, Objection]:
        """Those of `paths` that must wait, so that all the others can be promoted together."""
        wanted = set(paths)
        hopeful = {path for path in wanted if self.may_pass(path)}
        going = self._without_objectionable(hopeful)
        # A package may have been dropped over a dependency that was dropped later.
        while more := next(self._additions(going, hopeful - going), None):
            going |= more
        return {path: self._reason(path, going) for path in sorted(wanted - going)}

    def may_pass(self, path: str) -> bool:
        """Whether the package could pass with some set of dependencies."""
        proofs = self.proofs(path)
        same_test = [proof for proof in proofs if not self._ran_another_test(path, proof)]
        best = max((level_of([proof]) for proof in same_test), key=LEVELS.index, default=level_of([]))
        has_failure = any(not proof.passed for proof in latest_of_each_kind(proofs))
        return not has_failure and meets(best, self.releases.required(path))

    def _without_objectionable(self, paths: set[str]) -> set[str]:
        """Dependencies are dropped first, as their users may have evidence with the released ones."""
        while found := self.objections(paths):
            lowest = {path for path in found if not self._needs(path, paths) & found.keys()}
            paths = paths - (lowest or set(found))
        return paths

    def _needs(self, path: str, adding: Collection[str]) -> set[str]:
        subdirs = self.releases.platforms(path)
        found = (self.releases.dependencies(path, each, adding).values() for each in subdirs)
        return {other for others in found for other in others if other}

    def _additions(self, going: set[str], dropped: set[str]) -> Iterator[set[str]]:
        for path in sorted(dropped):
            tested_with = [{*self._ran_with(proof)} & dropped for proof in self.proofs(path) if proof.passed]
            for others in dict.fromkeys(map(frozenset, [set(), *tested_with])):
                if not self.objections(going | others | {path}):
                    yield {path, *others}

    def _reason(self, path: str, going: set[str]) -> Objection:
        found = self.objections(going | {path})
        if path in found:
            return found[path]
        other, objection = next(iter(found.items()))
        return Objection(
            "dependant", f"is needed by {_file(other)}, which then {objection.reason}", objection.needs, other
        )


def _is_before(staged: str | None, tested: str) -> bool:
    try:
        # The time of a test is cut to whole seconds.
        return datetime.fromisoformat(staged or "") < datetime.fromisoformat(tested) + timedelta(seconds=1)
    except (ValueError, TypeError, OverflowError):
        return False
