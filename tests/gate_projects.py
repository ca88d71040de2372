"""A small project that goes through the real planner, builder, gate and channel in a fraction of a second.

Only conda-build and conda are stood in for. tests/integration/pipeline/test_gate.py uses the real ones.
"""

import json
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from packages import make_package
from projects import write

from channelsmith.builder.engine_recipe import final_meta
from channelsmith.channel.client_settings import ServedChannel
from channelsmith.channel.destination import StoreDestination
from channelsmith.conda import archive
from channelsmith.pipeline.run import run_project
from channelsmith.pipeline.stages import Pipeline
from channelsmith.pipeline.status import project_status
from channelsmith.plan.inputs import open_planner
from channelsmith.plan.jobs import select_jobs
from channelsmith.plan.lock.request import expected_index
from channelsmith.smoke.tester import TestTarget
from channelsmith.util.errors import ChannelsmithError


class Site:
    """`hello` has a test and needs `base`, which has none. `other` has a test and needs nothing."""

    def __init__(self, folder, evidence="ran-cpu", extra=""):
        self.folder = folder
        self.channel = folder / "channel/dist/ourchannel"
        self.built, self.tested = [], []
        # Decides each test from the package's file name and those of its dependencies.
        self.passes = lambda file, dependencies: True
        self.clock = timedelta()
        write(folder / "conda_build_config.yaml", "stack: [only]\n")
        self.configure(evidence, extra)
        for name in ("base", "hello", "other"):
            self.edit(name, "first")
        for name in ("hello", "other"):
            self.edit_test(name, "first")

    def configure(self, evidence, extra=""):
        stack = f"{{platforms: [linux-64], recipes: [hello, other], evidence: {evidence}}}"
        write(
            self.folder / "channel/channel.yaml",
            f"name: ourchannel\nstacks: {{only: {stack}}}\nsupport: [base]\n{extra}",
        )

    def edit(self, name, script, version="1.0", number=0):
        run = "[base]" if name == "hello" else "[]"
        write(
            self.folder / f"recipes/{name}/meta.yaml",
            f"package: {{name: {name}, version: '{version}'}}\n"
            f"build: {{number: {number}, script: {script}}}\nrequirements: {{run: {run}}}\n",
        )

    def edit_test(self, name, text):
        write(self.folder / f"recipes/{name}/smoke.py", f"# {text}\n")

    @contextmanager
    def stand_ins(self):
        site = self

        class Executor:
            def __init__(self, planner, **_):
                self.project = planner.project

            def make(self, order):
                job = order.job
                if job.recipe.texts("build", "script") == ["broken"]:
                    raise ChannelsmithError(f"the build of {job} failed:\nno such command", "See the log.")
                site.built.append(job.name)
                build = final_meta(self.project, job, order.key, order.serial)["build"]
                index = expected_index(job) | {"build": build["string"], "build_number": order.serial}
                order.package.parent.mkdir(parents=True, exist_ok=True)
                assert make_package(order.package.parent, **index) == order.package

        class Tester:
            def __init__(self, *_):
                pass

            def venue(self, subjects):
                return TestTarget("cpu")

            def test(self, subjects, venue):
                site.tested += [each.package.name for each in subjects]
                return site.result(subjects, "cpu", "installed")

        @contextmanager
        def served(_):
            yield ServedChannel("ourchannel", "http://127.0.0.1:1", "")

        with ExitStack() as stack:
            stack.enter_context(patch("channelsmith.pipeline.workers.LocalExecutor", Executor))
            stack.enter_context(patch("channelsmith.pipeline.run.LocalTester", Tester))
            stack.enter_context(patch.object(StoreDestination, "served", served))
            yield

    def result(self, subjects, device, runtime):
        """What the runner would report."""
        self.clock += timedelta(milliseconds=1)
        packages, installed = [], {}
        for each in subjects:
            pins = dict(each.dependencies or ())
            passed = self.passes(each.package.name, list(pins))
            check = {"name": "greeting", "passed": passed, "max_error": float(not passed), "tolerance": 0.0}
            identity = {"file": each.package.name, "sha256": each.sha256, "smoke_digest": each.smoke_digest}
            packages.append(
                identity | {"checks": [check], "where": {"gpu": "V100"} if device == "gpu" else {}}
            )
            installed |= {
                archive.stem_of(each.package.with_name(f)).rsplit("-", 2)[0]: h for f, h in pins.items()
            }
        at = (datetime.now(UTC) + self.clock).isoformat()
        result = {"format": 1, "at": at, "device": device, "runtime": runtime, "emulated": False}
        return result | {"packages": packages} | ({"installed": installed} if runtime == "installed" else {})

    def run(self, *recipes, **options):
        self.built.clear()
        self.tested.clear()
        with self.stand_ins():
            return run_project(self.folder, recipes, **options)

    def bundle_result(self, name, device="cpu"):
        """The result file of a bundle of the recipe's package and test as they are now."""
        planner = open_planner(self.folder)
        subjects = Pipeline(planner, select_jobs(planner.project, [name])).subjects
        result = self.result(subjects, device, "site")
        return write(self.folder / f"results/{self.clock.total_seconds()}.json", json.dumps(result))

    def status(self, name, **options):
        (status,) = project_status(self.folder, [name], **options)
        return status

    def released(self, channel=None):
        """The build number of what users get, by name."""
        index = (channel or self.channel) / "linux-64/repodata.json"
        records = json.loads(index.read_text())["packages.conda"].values() if index.exists() else ()
        return {
            each["name"]: each["build_number"] for each in sorted(records, key=lambda r: r["build_number"])
        }
