"""What the gate promises, written as simply as possible. It imports nothing of the product.

It is told what was built, run, recorded and yanked, and says which promotions are allowed.
"""

from dataclasses import dataclass, field
from itertools import combinations

LEVELS = {"cpu": 1, "gpu": 2}


@dataclass(frozen=True)
class Build:
    name: str
    version: str
    number: int
    script: str
    file: str = field(repr=False)
    sha256: str = field(repr=False)

    @property
    def rank(self):
        return float(self.version), self.number


@dataclass(eq=False)
class Run:
    """One package's test. There is no time in it, as clocks count for nothing."""

    build: Build
    device: str
    is_bundle: bool
    passed: bool
    test: str
    # Our other packages that were there, by name.
    beside: dict

    @property
    def kind(self):
        return self.device, self.is_bundle


def received(known, sent):
    """A list of runs after it learns of another. A pass undoes only failures that were known before it."""
    new = [run for run in sent if run not in known]

    def is_overtaken(run, is_like):
        passes = [other for other in new if other.passed and is_like(run, other)]
        is_last = not any(is_like(run, other) for other in known[known.index(run) + 1 :])
        return is_last and any(run not in sent[: sent.index(other)] for other in passes)

    def same_kind(one, other):
        return (one.build, one.kind) == (other.build, other.kind)

    def same_setup(one, other):
        return same_kind(one, other) and (one.test, one.beside) == (other.test, other.beside)

    failures = [run for run in known if not run.passed]
    overtaken = [run for run in failures if is_overtaken(run, same_kind) or is_overtaken(run, same_setup)]
    return [run for run in known if run not in overtaken] + new + overtaken


@dataclass
class Channel:
    # What each package needs directly, by name.
    needs: dict
    # The device on which a package with a test must have passed.
    demand: str
    # The current test of each package that has one.
    tests: dict
    builds: set = field(default_factory=set)
    # Every build that was ever promoted, yanked or not.
    promoted: set = field(default_factory=set)
    yanked: set = field(default_factory=set)
    # In the order of recording.
    runs: list = field(default_factory=list)

    def below(self, name, through=None):
        """All that a package needs, at any depth. With `through`, only those names lead further down."""
        direct = self.needs[name]
        return {*direct}.union(
            *(self.below(each, through) for each in direct if through is None or each in through)
        )

    def users_get(self, adding=()):
        offered = sorted({*self.promoted, *adding} - self.yanked, key=lambda build: build.rank)
        return {build.name: build for build in offered}

    def build_of(self, name, version, script):
        """The build of a recipe as it is now, unless users get a later build of that version in its place."""
        same = [build for build in self.builds if (build.name, build.version) == (name, version)]
        own = max((build for build in same if build.script == script), key=lambda b: b.rank, default=None)
        offered = self.promoted - self.yanked
        return None if own and any(build.rank > own.rank for build in same if build in offered) else own

    def is_current(self, run, adding=()):
        """Whether it ran today's test with what users would get. A bundle speaks only for what it held."""
        users_get = self.users_get(adding)
        names = self.below(run.build.name, users_get)
        names = names & run.beside.keys() if run.is_bundle else names
        is_same_environment = all(run.beside.get(name) == users_get.get(name) for name in names)
        return run.test == self.tests[run.build.name] and is_same_environment

    def current_runs(self, build, adding=()):
        """The last of each kind."""
        runs = (run for run in self.runs if run.build == build and self.is_current(run, adding))
        return list({run.kind: run for run in runs}.values())

    def failures(self, build, adding=()):
        """A failure stands until the same kind of run passes. A stale pass undoes no current failure."""
        last = {run.kind: run for run in self.runs if run.build == build}
        return [run for run in (*last.values(), *self.current_runs(build, adding)) if not run.passed]

    def level(self, build, adding=()):
        return max((LEVELS[run.device] for run in self.current_runs(build, adding) if run.passed), default=0)

    def can_install(self, build, adding=()):
        return self.below(build.name) <= self.users_get(adding).keys()

    def fault(self, adding):
        """Why these builds may not be promoted together. None if they may."""
        for build in adding:
            if not self.can_install(build, adding):
                return f"{build} lacks a dependency"
            if self.failures(build, adding):
                return f"{build} has a standing failure"
            if build.name in self.tests and self.level(build, adding) < LEVELS[self.demand]:
                return f"{build} has no current evidence"
        users_get = self.users_get(adding)
        for user in set(users_get.values()) - set(adding):
            if user.name not in self.tests:
                continue
            for new in {users_get.get(name) for name in self.below(user.name, users_get)} & set(adding):
                if any(run.beside.get(new.name) == new for run in self.failures(user, adding)):
                    return f"{user} failed with {new}"
                if not any(run.beside.get(new.name) == new for run in self.current_runs(user, adding)):
                    return f"{user} has not passed with {new}"
                if self.level(user, adding) < min(self.level(user), LEVELS[self.demand]):
                    return f"{user} loses its level with {new}"
        return None

    def promotable(self, builds):
        """Each choice among the builds that may be promoted."""
        waiting = sorted(set(builds) - self.promoted - self.yanked, key=lambda build: build.file)
        choices = (each for size in range(len(waiting)) for each in combinations(waiting, size + 1))
        return [each for each in choices if not self.fault(each)]

    def states(self, build):
        """What `status` may call a build of the channel."""
        if build in self.yanked:
            return {"yanked"}
        if build in self.promoted:
            has_failed = any(not run.passed for run in self.current_runs(build))
            return {"test-failed" if has_failed else "promoted"}
        last = {run.kind: run for run in self.runs if run.build == build}
        if any(not run.passed for run in last.values()):
            return {"test-failed"}
        # An earlier failure counts if its dependencies are the ones that it would be promoted with.
        others = [(), *((each,) for each in self.builds)]
        others += [tuple(run.beside.values()) for run in self.runs if run.build == build]
        return {"test-failed" if self.failures(build, each) else "staged" for each in others}
