"""A user's program, written against release b39f113. Never bring its names up to date.

Usage: old_program.py SITE, on a folder from release.open_site. It prints what each call returned, as JSON.
"""

import dataclasses
import io
import json
import shutil
import sys
from pathlib import Path

from channelsmith.add import add_recipe
from channelsmith.audit import Claims, audit_package
from channelsmith.build.builder import Builder
from channelsmith.build.outcome import looks_outside, unchanged
from channelsmith.build.receipt import Receipt
from channelsmith.check import Combination, check_combination, check_source
from channelsmith.convert import convert_package
from channelsmith.errors import ChannelsmithError, InputError
from channelsmith.explain import explain_stream, explain_text
from channelsmith.findings import Finding, errors_in
from channelsmith.installer.maker import Options, make_installer
from channelsmith.lock.resolve import lock_jobs
from channelsmith.mirror import exporting, keys
from channelsmith.mirror.importing import import_archive
from channelsmith.mirror.reading import Archive, some
from channelsmith.platforms import platform_named
from channelsmith.smoke.subjects import Subject

from channelsmith.airgap.environments import public_channel
from channelsmith.airgap.licences import limited_packages
from channelsmith.channel import amend, tokens, units
from channelsmith.channel.companions import companions_of
from channelsmith.channel.history import history
from channelsmith.channel.promote import promote
from channelsmith.channel.publish import publish
from channelsmith.channel.verify import verify
from channelsmith.cli.project import open_planner
from channelsmith.conda.solver import Solver
from channelsmith.pipeline import Pipeline, require_passes
from channelsmith.plan.jobs import select_jobs, with_prerequisites
from channelsmith.plan.selection import build_command, jobs_to_build, split_by_source, taken_and_left
from channelsmith.project import load_project, new_platform
from channelsmith.project.combinations import project_combinations
from channelsmith.project.policy import load_policy
from channelsmith.smoke.bundle import write_bundle
from channelsmith.smoke.payload.session import is_failure, summary
from channelsmith.smoke.record import read_result, record_result
from channelsmith.smoke.tester import Venue

SITE = Path(sys.argv[1])
PROJECT = SITE / "project"
CHANNEL = PROJECT / "channel/dist/ourchannel"


def plain(value):
    """For JSON, keeping apart the types that a caller uses differently."""
    if isinstance(value, Path):
        return {"path": str(value)}
    if isinstance(value, tuple):
        return {"tuple": plain(list(value))}
    if isinstance(value, list):
        return [plain(each) for each in value]
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if dataclasses.is_dataclass(value):
        return {f".{field.name}": plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return value


def attributes(value, names):
    return {name: getattr(value, name) for name in names.split()}


def ids(findings):
    return [f"{finding.severity} {finding.id}" for finding in findings]


def raised_by(function, *arguments):
    try:
        function(*arguments)
    except ChannelsmithError as error:
        return [isinstance(error, InputError), error.exit_code, bool(error.message)]


def planning():
    planner = open_planner(folder=PROJECT, sources=(), offline=False)
    jobs = with_prerequisites(select_jobs(planner.project, recipes=["app"], stacks=["stable"]))
    app, project = jobs[-1], planner.project
    status, lock = planner.status(app), planner.locks.fitting(app)
    taken, left = taken_and_left(project, planner.sources, recipes=(), stacks=(), platform=None)
    return {
        "jobs": [attributes(job, "name stack label slot subdir is_cross") for job in jobs],
        "text": [str(app), build_command(app)],
        "recipe": attributes(app.recipe, "name version pins folder compiles noarch smoke_file"),
        "shared": [app.recipe.uses_shared("answer"), app.recipe.shared_folders],
        "pins": project.pins("beta", platform_named("x86_64")),
        "status": [status.reason, status.evidence, planner.ledger.package(status.build)],
        "inputs": planner.inputs(app),
        "lock": [attributes(record, "name file channel sha256") for record in lock.records],
        "limited": [limited_packages(lock.records), public_channel("conda-forge")],
        "locked again": len(lock_jobs(project, jobs, Solver()).moved),
        "selected": [[job.slot for job in taken], left, len(split_by_source(jobs, planner.sources)[0])],
        "unchanged": [[each.built, each.package] for each in unchanged(planner, jobs)],
        "outside": looks_outside(jobs),
        "combinations": sorted(project_combinations(PROJECT)),
        "no project": raised_by(load_project, SITE),
    }


def receipts():
    Receipt(root=PROJECT, request="mine").keep({"jobs": [], "mine": 1})
    return [Receipt(PROJECT, "mine").read(), Receipt(PROJECT, "other").read()]


def diagnosing():
    combination = Combination.parse(cuda="10.2", gcc="11", pytorch="1.5")
    log = "nvcc fatal   : Unsupported gpu architecture 'compute_90'\n"
    own = Finding(id="mine", severity="error", cause="a cause", fix="a fix")
    return {
        "combination": attributes(combination, "cuda gcc pytorch python architectures"),
        "check": ids(check_combination(combination)),
        "source": ids(check_source(PROJECT / "source", combination, torch_compat=False)),
        "explain": ids(explain_text(log).findings + explain_stream(io.BytesIO(log.encode()), "x").findings),
        "own": errors_in([own, Finding("other", "warning", "", "")]),
        "units": [units.parse_size("4G"), units.format_size(2048), units.parse_duration("2d").days],
        "some": some(list("abc"), limit=3),
    }


def packages():
    package = next(CHANNEL.glob("linux-64/base-*.conda"))
    report = audit_package(package, claims=Claims(gpu_architectures=(), dependencies=[]))
    converted = convert_package(package, platform_named("ppc64le"), SITE / "converted")
    return [report.to_json(), attributes(report, "file name machines findings"), converted]


class SiteTester:
    """Answers with the result that the self-test wrote."""

    def venue(self, subjects):
        return Venue(device="cpu", is_emulated=False)

    def test(self, subjects, venue):
        self.asked = [[isinstance(each, Subject), each.job.label, venue.device] for each in subjects]
        return json.loads((SITE / "results/self-test.json").read_text())


def testing_and_promoting():
    planner = open_planner(PROJECT)
    pipeline, tester = Pipeline(planner, jobs_to_build(planner.project, stacks=["beta"])), SiteTester()
    pipeline.stage()
    waiting = {job.slot: level for job, level in pipeline.promote().waiting.items()}
    write_bundle(subjects=pipeline.subjects, device="cpu", locks=planner.locks, target=SITE / "bundle.pyz")
    result = read_result(SITE / "results/bundle.json")
    results = list(pipeline.smoke_side_by_side(tester))
    require_passes(results)
    record_result(project=planner.project, data=json.loads(json.dumps(results[0])))
    failed = {**result, "packages": [{**result["packages"][0], "refused": ["no"]}]}
    return {
        "waiting": waiting,
        "subjects": [
            attributes(each, "package sha256 smoke_digest description") for each in pipeline.subjects
        ],
        "checks": sorted(pipeline.subjects[0].check_files),
        "read": result | {"at": result["at"].isoformat()},
        "judged": [is_failure(result["packages"][0]), len(summary(result))],
        "failed": [is_failure(failed["packages"][0]), raised_by(require_passes, [failed])],
        "asked": tester.asked,
        "results": results,
        "promoted": [job.slot for job in pipeline.promote().promoted],
    }


def channel():
    converted = next(SITE.glob("converted/*/*.conda"))
    secret = tokens.add_token(CHANNEL, "new", "read")
    tokens.revoke_token(CHANNEL, "new")
    correction = amend.Correction(depends=["helper <3"])
    return {
        "publish": [
            attributes(each, "path status") for each in publish([converted], CHANNEL, label="staging")
        ],
        "promote": promote(
            CHANNEL, [f"linux-ppc64le/{converted.name}"], load_policy(PROJECT), override_reason="x"
        ),
        "yank": amend.yank(CHANNEL, ["app=1.0"], undo=True, reason="x"),
        "patch": amend.patch(CHANNEL, ["app=1.0"], correction, "x"),
        "verify": verify(CHANNEL, repair=False),
        "history": [attributes(event, "action subjects label reason") for event in history(CHANNEL)],
        "tokens": [type(secret).__name__, [[each.name, each.status] for each in tokens.list_tokens(CHANNEL)]],
        "companions": [companions_of(CHANNEL), companions_of(SITE / "mirror/ourchannel")],
    }


def air_gap():
    private, public = SITE / "keys/test-only.key", SITE / "keys/test-only.pub"
    request = exporting.Request(["trial"], SITE / "third.tar", private, since=SITE / "mirror/manifest.json")
    exported = exporting.export(open_planner(PROJECT), request)
    archive = Archive(given=exported.parts, keys={public: keys.read_public_key(public)})
    made = make_installer(load_project(PROJECT), "lab", Options(self_extracting=True))
    return {
        "exported": attributes(exported, "parts manifest_file sbom licences limited"),
        "manifest": attributes(archive.manifest, "key environments channels"),
        "base": archive.manifest.base.id,
        "imported": import_archive(archive, SITE / "mirror"),
        "installer": attributes(made, "file kind sbom licences tested needs"),
        "holds": [made.target.platform.subdir, sorted(record.file for record in made.records)],
    }


class CopyingMaker:
    """Hands back the job's earlier package."""

    def __init__(self, planner):
        self.ledger, self.orders = planner.ledger, []

    def make(self, order):
        self.orders.append([order.job.label, attributes(order, "key serial package is_crowded")])
        shutil.copyfile(self.ledger.package(self.ledger.latest(order.job)), order.package)


def building():
    (PROJECT / "source/notes.txt").write_text("Changed.\n")
    planner = open_planner(PROJECT)
    maker = CopyingMaker(planner)
    outcomes = Builder(planner, offline=False, maker=maker, jobs=1).build(
        wanted=jobs_to_build(planner.project)
    )
    return [maker.orders, [[each.job.name, each.built, each.package] for each in outcomes]]


def authoring():
    stock, source = SITE / "stock", SITE / "tiny"
    source.mkdir()
    (source / "tiny.py").write_text("")
    (source / "setup.py").write_text(
        'from setuptools import setup\nsetup(name="tiny", version="1", license="MIT", py_modules=["tiny"])\n'
    )
    added = add_recipe(load_project(stock), str(source), stacks=["cpu"], offline=True)
    extension = added.draft.extension
    return {
        "added": [added.folder, [target.stack for target in added.choice.targets], added.choice.left_out],
        "extension": [extension.name, extension.version, extension.terms.spdx, extension.native.kind],
        "draft": [added.draft.needs_compat, [each.spec for each in added.draft.run]],
        "platform": bool(new_platform.add_platform(load_project(stock), platform_named("aarch64"))),
    }


# Later steps use what earlier ones left.
STEPS = (
    planning,
    receipts,
    diagnosing,
    packages,
    testing_and_promoting,
    channel,
    air_gap,
    building,
    authoring,
)
print(json.dumps({step.__name__: plain(step()) for step in STEPS}))
