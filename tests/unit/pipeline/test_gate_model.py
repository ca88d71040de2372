"""Random days in the life of a channel, on which the gate must agree with the model in tests/gate_model.py.

Two clones of one project share a channel. It is the own channel of `owner`; `ci` reaches it with `run --to`.
"""

import inspect
import json
import shlex
import tempfile
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
from gate_model import Build, Channel, Run, received
from gate_projects import Site, listed
from hypothesis import HealthCheck, Phase, note, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from channelsmith.channel.amend import yank
from channelsmith.pipeline.build import build_project
from channelsmith.pipeline.promote import promote_packages
from channelsmith.pipeline.smoke import record_bundle_result, smoke_project
from channelsmith.pipeline.status import project_status
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import sha256_of

# `base` has no test. The others have one.
NEEDS = {"core": [], "base": ["core"], "hello": ["base"], "other": ["core"]}
TESTED = ["core", "hello", "other"]
MOST_STEPS = 12

# How often people take each step.
WEIGHTS = {
    "edit_and_run": 8, "run": 3, "run_bundle": 6, "record_bundle": 3, "promote": 5, "yank_or_undo": 3,
    "edit_test": 3, "edit_recipe": 2, "change_version": 1, "shift_clock": 2, "build": 1, "smoke": 2,
    "follow_advice": 4,
}  # fmt: skip
# What each argument of a step is drawn from.
ARGUMENTS = {
    "who": ["owner", "owner", "ci"],
    "where": ["owner", "ci", "."],
    "name": ["core", *NEEDS],
    "tested": TESTED,
    "recipes": [[], [], [], ["core"], ["hello"], ["other"], ["core", "hello"], ["core", "other"]],
    "script": ["first", "second", "third"] * 3 + ["broken"],
    "device": ["cpu", "gpu"],
    # The packages whose test fails this time. "hello!" is only those builds of hello that were promoted.
    "failing": [()] * 5 + [("core",), ("hello",), ("other",), ("hello!",), ("hello!", "other!")],
    "hours": [-48, -1, 1, 48],
    "is_named": [False, True],
    "is_late": [False, False, True],
    "choice": [0, 0, 1, 1, 2, 3, 4, 5],
    "picks": [[0], [0], [1], [2], [0, 1], [0, 2], [0, 1, 2], [0, 1, 2, 3]],
}


class Clone:
    """A real project, and the model's view of it."""

    def __init__(self, folder, demand):
        self.site = Site(folder, f"ran-{demand}", needs=NEEDS)
        self.recipes = dict.fromkeys(NEEDS, ("1.0", "first"))
        self.tests = dict.fromkeys(TESTED, "first")
        # The build of each recipe that it holds, and the runs that it knows of.
        self.holds, self.runs = {}, []
        # The recipes whose last attempt here gave no package, and those whose package could not be installed.
        self.unbuilt, self.uninstalled = set(), set()


class Days(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.builds, self.bundles = {}, []

    def teardown(self):
        self.scratch.cleanup()

    @initialize(random=st.randoms(use_true_random=True))
    def start(self, random):
        self.random, (demand, device) = random, random.choices(ARGUMENTS["device"], k=2)
        note(f"the stack needs ran-{demand}, and the first run is on the {device}")
        self.clones = {name: Clone(Path(self.scratch.name, name), demand) for name in ("owner", "ci")}
        self.owner = self.clones["owner"]
        self.folder = self.owner.site.channel
        self.model = Channel(NEEDS, demand, dict(self.owner.tests))
        self.owner.runs = self.model.runs
        self.run("owner", [], device, ())

    @rule()
    def step(self):
        """There is time for few histories, and Hypothesis would spend those on its simplest choices."""
        (name,) = self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))
        action = getattr(self, name)
        arguments = {
            each: self.random.choice(ARGUMENTS[each]) for each in inspect.signature(action).parameters
        }
        note(f"{name} {arguments}")
        action(**arguments)

    # What the stand-ins tell the model.

    def prepare(self, clone, device="cpu", failing=()):
        def passes(file, _):
            name = file.rsplit("-", 2)[0]
            is_promoted = any(build.file == file for build in self.model.promoted)
            return name not in failing and not (is_promoted and f"{name}!" in failing)

        def on_build(package, script):
            name, version, string = package.stem.rsplit("-", 2)
            build = Build(name, version, int(string.split("_")[-1]), script, package.name, sha256_of(package))
            self.builds[build.sha256] = clone.holds[name] = build

        site, results = clone.site, []
        site.has_gpu, site.passes, site.on_build = device == "gpu", passes, on_build
        site.on_test = lambda result: results.extend(self.runs_in(result, clone))
        return results

    def runs_in(self, result, clone):
        packages = {self.builds[each["sha256"]]: each["checks"][0]["passed"] for each in result["packages"]}
        is_bundle = result["runtime"] == "site"
        present = packages if is_bundle else map(self.builds.get, result["installed"].values())
        beside = {build.name: build for build in present}
        return [
            Run(build, result["device"], is_bundle, passed, clone.tests[build.name], beside)
            for build, passed in packages.items()
        ]

    def listed(self, label=""):
        return {self.builds[each["sha256"]] for each in listed(self.folder / label).values()}

    def pick(self, builds, choice):
        """The recent builds are the interesting ones."""
        recent = [build for build in reversed(self.builds.values()) if build in builds]
        return recent[choice % len(recent)]

    def with_prerequisites(self, recipes):
        return {each for name in recipes or NEEDS for each in (name, *self.model.below(name))}

    # The invariants.

    @invariant()
    def check_promotions(self):
        """Nothing is promoted without its evidence, and only a yank takes anything from users."""
        model, now = self.model, self.listed()
        assert now >= model.promoted - model.yanked and not now & model.yanked
        new = now - model.promoted
        assert not (fault := model.fault(new)), f"promoted though {fault}"
        model.promoted |= new

    def check_status(self, clone, statuses=None):
        self.check_promotions()
        # `status` judges by the clone's own tests, and by results that it has yet to send.
        model = replace(self.model, tests=clone.tests, runs=received(self.model.runs, clone.runs))
        statuses = statuses or self.statuses(clone)
        for each in statuses:
            assert each.state in self.expected_states(model, clone, each.recipe), each
            assert each.reason and (each.next or each.state == "promoted"), each
        return {each.recipe: each for each in statuses}

    def statuses(self, clone):
        with clone.site.stand_ins():
            statuses = project_status(clone.site.folder, channel=self.folder)
        assert {each.recipe for each in statuses} == set(NEEDS)
        return statuses

    def expected_states(self, model, clone, name):
        recipe, held = clone.recipes[name], clone.holds.get(name)
        if build := model.build_of(name, *recipe):
            is_waiting = build not in model.promoted | model.yanked
            return model.states(build) | (
                {"test-failed"} if is_waiting and name in clone.uninstalled else set()
            )
        others = [build for build in model.builds if build.name == name]
        if held and (held.version, held.script) == recipe:
            state = "built" if all(held.number > build.number for build in others) else "outdated"
        else:
            state = "outdated" if held or others else "not-built"
        states = {state, "test-failed"} if state == "built" and name in clone.uninstalled else {state}
        if recipe[1] == "broken" and (name, recipe) in clone.unbuilt:
            return {"build-failed"}
        # The channel remembers a failed build until one succeeds.
        has_failed = any(name == each for other in self.clones.values() for each, _ in other.unbuilt)
        return states | {"build-failed"} if has_failed else states

    # What people do.

    def edit_recipe(self, who, name, script):
        """There are few scripts, so that many edits are reverts."""
        self.edit(self.clones[who], name, self.clones[who].recipes[name][0], script)

    def change_version(self, who, name):
        version, script = self.clones[who].recipes[name]
        self.edit(self.clones[who], name, "2.0" if version == "1.0" else "1.0", script)

    def edit(self, clone, name, version, script):
        clone.recipes[name] = version, script
        clone.site.edit(name, script, version)

    def edit_test(self, who, tested):
        clone = self.clones[who]
        clone.tests[tested] = "second" if clone.tests[tested] == "first" else "first"
        clone.site.edit_test(tested, clone.tests[tested])
        self.check_status(clone)

    def shift_clock(self, who, hours):
        self.clones[who].site.clock += timedelta(hours=hours)

    def build(self, who, name):
        clone = self.clones[who]
        self.prepare(clone)
        try:
            with clone.site.stand_ins():
                build_project(clone.site.folder, [name])
        except ChannelsmithError:
            broken = [each for each in NEEDS if clone.recipes[each][1] == "broken"]
            first = next(each for each in broken if each in self.with_prerequisites([name]))
            clone.unbuilt.add((first, clone.recipes[first]))
        self.check_status(clone)

    def run(self, who, recipes, device, failing):
        clone, model = self.clones[who], self.model
        results = self.prepare(clone, device, failing)
        outcome = clone.site.run(*recipes, to=self.folder)
        model.builds |= self.listed("label/staging")
        model.tests = dict(clone.tests)
        self.exchange_runs(clone)
        self.learn(clone, results)
        model.runs[:] = received(model.runs, clone.runs)

        taken = self.with_prerequisites(recipes)
        own = {name: build for name in taken if (build := model.build_of(name, *clone.recipes[name]))}
        clone.holds |= own
        for name in taken - own.keys():
            assert any(clone.recipes[each][1] == "broken" for each in self.with_prerequisites([name]))
            clone.unbuilt.add((name, clone.recipes[name]))
        clone.unbuilt -= {each for each in clone.unbuilt if each[0] in own}
        clone.uninstalled = clone.uninstalled - taken | {
            each.recipe for each in outcome.failures if each.step == "install"
        }
        assert model.yanked or not any(each.step == "install" for each in outcome.failures)

        before = set(model.promoted)
        self.check_status(clone, outcome.statuses)
        assert model.promoted - before <= set(own.values())
        assert not (left := model.promotable(own.values())), f"held back: {left}"

    def exchange_runs(self, clone):
        """A run sends what the clone has recorded, and then learns what the channel has."""
        model = self.model
        superseded = model.promoted - model.yanked - set(model.users_get().values())
        shared = model.builds - superseded | {model.build_of(n, *each) for n, each in clone.recipes.items()}
        model.runs[:] = received(model.runs, [run for run in clone.runs if run.build in shared])
        clone.runs[:] = received(clone.runs, [run for run in model.runs if run.build in shared])

    def learn(self, clone, runs):
        clone.runs += [run for run in runs if run not in clone.runs]

    def edit_and_run(self, who, name, script, device, failing, is_named):
        self.edit_recipe(who, name, script)
        self.run(who, [name] if is_named else [], device, failing)

    def smoke(self, who, recipes, device, failing):
        clone = self.clones[who]
        results = self.prepare(clone, device, failing)
        # It refuses if nothing is built, or nothing can be installed.
        with clone.site.stand_ins(), suppress(ChannelsmithError):
            smoke_project(clone.site.folder, recipes, device=device)
        if clone is self.owner:
            self.model.builds |= self.listed("label/staging")
            self.model.tests = dict(clone.tests)
        if self.model.yanked:
            clone.uninstalled |= set(recipes or TESTED) - {run.build.name for run in results}
        self.learn(clone, results)
        self.check_status(clone)

    def run_bundle(self, who, recipes, device, failing, is_late):
        clone = self.clones[who]
        if not clone.holds.keys() & set(recipes or TESTED):
            return
        self.prepare(clone, device, failing)
        file = clone.site.bundle_result(" ".join(recipes), device)
        self.bundles.append((clone, file, self.runs_in(json.loads(file.read_text()), clone)))
        if not is_late:
            self.record_bundle(0)

    def record_bundle(self, choice):
        """Any of them, however old, and whether or not it was recorded before."""
        if not self.bundles:
            return
        clone, file, runs = self.bundles[-1 - choice % len(self.bundles)]
        known = {*clone.holds.values(), *(self.model.builds if clone is self.owner else ())}
        try:
            with clone.site.stand_ins():
                report = record_bundle_result(clone.site.folder, file)
        except ChannelsmithError as error:
            assert "no package of this project" in error.message and {run.build for run in runs} - known
        else:
            assert report.passed == all(
                run.passed and run.test == clone.tests[run.build.name] for run in runs
            )
            self.learn(clone, runs)
        if clone is self.owner:
            self.model.tests = dict(clone.tests)
        self.check_status(clone)

    def yank_or_undo(self, choice, who):
        is_undo = self.model.yanked and choice % 2
        self.toggle_yank(self.pick(self.model.yanked if is_undo else self.model.builds, choice))
        self.check_status(self.clones[who])

    def toggle_yank(self, build):
        yank(self.folder, [build.file], undo=build in self.model.yanked)
        self.model.yanked ^= {build}

    def promote(self, picks, where):
        model = self.model
        if not (waiting := model.builds - model.promoted - model.yanked):
            return
        chosen = {self.pick(waiting, each) for each in picks}
        # The channel is in the owner's project, so that project's tests are the current ones.
        model.tests = dict(self.owner.tests)
        fault = model.fault(chosen)
        try:
            with self.owner.site.stand_ins():
                promote_packages(Path(self.scratch.name, where), self.folder, [each.file for each in chosen])
        except ChannelsmithError as error:
            assert fault, f"refused, though it has its evidence: {error.message}"
            assert not chosen & self.listed()
        else:
            assert chosen <= self.listed()
        self.check_promotions()

    def follow_advice(self, who, name, device):
        """With tests that pass, the commands that `status` gives get a package to users."""
        clone = self.clones[who]
        for each, (version, script) in list(clone.recipes.items()):
            if script == "broken":
                self.edit(clone, each, version, "fixed")
        for _ in range(MOST_STEPS):
            status = self.check_status(clone)[name]
            note(f"    {status.state}: {status.reason} -> {status.next}")
            # What to do about a released package that fails is the keeper's choice.
            if status.state == "promoted" or "Users still get it" in status.reason:
                assert self.model.build_of(name, *clone.recipes[name]) in self.listed()
                return
            self.obey(
                who, shlex.split(status.next)[3:], "gpu" if "machine with a GPU" in status.reason else device
            )
        raise AssertionError(f"the advice leads nowhere: {status}")

    def obey(self, who, words, device):
        verb, *arguments = words
        if verb == "yank":
            (file,) = (Path(each).name for each in arguments if each.endswith(".conda"))
            (build,) = (each for each in self.model.builds if each.file == file)
            assert ("--undo" in words) == (build in self.model.yanked)
            self.toggle_yank(build)
            return
        recipes = arguments[: arguments.index("--stack")]
        device = words[words.index("--device") + 1] if "--device" in words else device
        if verb == "run":
            assert ("--to" in words) == (who == "ci")
            self.run(who, recipes, device, ())
            return
        assert verb == "smoke" and "--bundle" in words
        count = len(self.clones[who].runs)
        self.run_bundle(who, recipes, device, (), is_late=False)
        assert len(self.clones[who].runs) > count, "the command tested nothing"


def live_through(first_seed, histories, steps):
    options = settings(
        max_examples=histories,
        stateful_step_count=steps,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        # Shrinking would take many minutes.
        phases=[Phase.generate],
    )
    run_state_machine_as_test(seed(first_seed)(lambda: Days()), settings=options)


def test_the_gate_agrees_with_the_model():
    live_through(1, histories=12, steps=25)


@pytest.mark.full
@pytest.mark.parametrize("first_seed", [2, 3])
def test_the_gate_agrees_with_the_model_on_many_long_histories(first_seed):
    live_through(first_seed, histories=30, steps=40)
