"""A small project that goes through the real planner, builder, gate and channel in a fraction of a second.

Only conda-build and conda are stood in for. tests/integration/pipeline/test_gate.py uses the real ones.
"""

import json
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

from packages import make_package
from projects import write

from channelsmith.builder.engine_recipe import final_meta
from channelsmith.channel.client_settings import ServedChannel
from channelsmith.conda import archive
from channelsmith.pipeline.run import run_project
from channelsmith.pipeline.smoke import bundle_project
from channelsmith.pipeline.status import project_status
from channelsmith.plan.lock.request import expected_index
from channelsmith.smoke.tester import TestTarget
from channelsmith.util.errors import ChannelsmithError

NEEDS = {"base": [], "hello": ["base"], "other": []}


def listed(label):
    """What a client finds in the folder of a channel or of a label, by file name."""
    index = label / "linux-64/repodata.json"
    return json.loads(index.read_text())["packages.conda"] if index.exists() else {}


def rank(record):
    return float(record["version"]), record["build_number"]


class Site:
    """A project whose recipes are the keys of `needs`. All but `base` have a test."""

    def __init__(self, folder, evidence="ran-cpu", extra="", needs=NEEDS):
        self.folder, self.needs = folder, needs
        self.with_test = [name for name in needs if name != "base"]
        self.channel = folder / "channel/dist/ourchannel"
        self.built, self.tested = [], []
        # Decides each test from the package's file name and those of its dependencies.
        self.passes = lambda file, dependencies: True
        self.clock = timedelta()
        self.has_gpu = False
        # Each package file that is built, with its recipe's script, and each result of an installed test.
        self.on_build, self.on_test = (lambda package, script: None), (lambda result: None)
        write(folder / "conda_build_config.yaml", "stack: [only]\n")
        self.configure(evidence, extra)
        for name in needs:
            self.edit(name, "first")
        for name in self.with_test:
            self.edit_test(name, "first")

    def configure(self, evidence, extra=""):
        stack = f"{{platforms: [linux-64], recipes: [{', '.join(self.with_test)}], evidence: {evidence}}}"
        write(
            self.folder / "channel/channel.yaml",
            f"name: ourchannel\nstacks: {{only: {stack}}}\nsupport: [base]\n{extra}",
        )

    def edit(self, name, script, version="1.0", number=0):
        run = json.dumps(self.needs[name])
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
                # As with a real compiler, two clones do not make the same bytes.
                files = {f"share/{job.name}/origin.txt": site.folder.name.encode()}
                assert make_package(order.package.parent, files=files, **index) == order.package
                site.on_build(order.package, *job.recipe.texts("build", "script"))

        class Tester:
            def __init__(self, project, channel, device):
                self.channel, self.device = Path(channel.base_url), device

            def venue(self, subjects):
                return TestTarget(self.device or ("gpu" if site.has_gpu else "cpu"))

            def test(self, subjects, venue):
                subjects = [site.solved(each, self.channel) for each in subjects]
                site.tested += [each.package.name for each in subjects]
                site.on_test(result := site.result(subjects, venue.device, "installed"))
                return result

        def served(folder):
            return nullcontext(ServedChannel("ourchannel", str(folder), ""))

        stand_ins = {
            "pipeline.workers.LocalExecutor": Executor,
            "pipeline.run.LocalTester": Tester,
            "pipeline.stages.LocalTester": Tester,
            "pipeline.smoke.served": lambda project: served(project.channel),
            "pipeline.smoke.gpu_name": lambda: "V100" if site.has_gpu else None,
            "pipeline.smoke.write_bundle": lambda *_: None,
            "channel.destination.StoreDestination.served": lambda self: served(self.location),
            # No other channel has packages of these names.
            "project.Project.dependency_channels": lambda *_: [],
        }

        with ExitStack() as stack:
            for name, stand_in in stand_ins.items():
                stack.enter_context(patch(f"channelsmith.{name}", stand_in))
            yield

    def solved(self, subject, channel):
        """As conda would: a dependency that is not pinned is the newest that staging lists."""
        pins = {file.rsplit("-", 2)[0]: (file, sha256) for file, sha256 in subject.dependencies}
        staged = sorted(listed(channel / "label/staging").items(), key=lambda item: rank(item[1]))
        newest = {record["name"]: (file, record["sha256"]) for file, record in staged}
        names = [*self.needs[subject.job.name]]
        for name in names:
            if name not in newest:
                raise ChannelsmithError(f"conda could not install {subject.package.name}: no {name} is found")
            names += self.needs[name]
        return replace(subject, dependencies=tuple({(newest | pins)[name] for name in names}))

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

    def bundle_result(self, names, device="cpu"):
        """The result file of a bundle of these recipes' packages and tests as they are now."""
        with self.stand_ins():
            subjects = bundle_project(self.folder, self.folder / "smoke.pyz", names.split())
        result = self.result(subjects, device, "site")
        return write(self.folder / f"results/{result['at']}.json", json.dumps(result))

    def status(self, name, **options):
        (status,) = project_status(self.folder, [name], **options)
        return status

    def released(self, channel=None):
        """The build number of what users get, by name."""
        records = sorted(listed(channel or self.channel).values(), key=rank)
        return {each["name"]: each["build_number"] for each in records}
