"""Solving the environments of jobs that have no current lock."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from channelsmith.conda.record import Record
from channelsmith.conda.solver import Solver, UnsolvableError, write_index
from channelsmith.conda.specs import spec_name
from channelsmith.plan.cross.parts import parts_of
from channelsmith.plan.cross.toolchain import CrossTools
from channelsmith.plan.graph import may_make
from channelsmith.plan.jobs import Job, with_prerequisites
from channelsmith.plan.lock.exports import exported_specs, exported_to_ours
from channelsmith.plan.lock.request import Request, requests_of, with_offers
from channelsmith.plan.lock.store import Lock, LockStore
from channelsmith.plan.wheels.locking import require_wheel_locks
from channelsmith.project import CONFIG_FILE, Project
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.progress import log

SOLVER_LINES = 20


class UnlockedJobsError(ChannelsmithError):
    """Some jobs' requirements are missing or in conflict. The other jobs have been locked."""

    jobs: Sequence[Job] = ()


@dataclass
class LockReport:
    """What locking changed, and what it could not solve."""

    # For each job that was solved, the packages that moved, in words.
    moved: dict[Job, list[str]] = field(default_factory=dict)
    # For each stack, what no channel offers.
    missing: dict[str, dict[str, None]] = field(default_factory=dict)
    conflicts: list[str] = field(default_factory=list)
    unlocked: list[Job] = field(default_factory=list)

    def problems(self, project: Project) -> list[str]:
        lines = list(self.conflicts)
        for stack, specs in self.missing.items():
            config = project.config.stacks[stack]
            channels = ", ".join(project.dependency_channels(stack))
            ours = {spec: own_recipe_for(project, stack, *_parts_of(spec)) for spec in specs}
            lines += filter(None, ours.values())
            if not (specs := {spec: None for spec, advice in ours.items() if not advice}):
                continue
            lines += [
                f"the stack {stack} needs packages that its channels ({channels}) do not serve:",
                *(f"  {spec}" for spec in specs),
                f"Name the channels that hold them in stacks.{stack}.extra_channels, in {CONFIG_FILE}.",
                *filter(None, [config.hint]),
            ]
        return lines

    def raise_problems(self, project: Project) -> None:
        if lines := self.problems(project):
            error = UnlockedJobsError("\n".join(lines))
            error.jobs = self.unlocked
            raise error


def _parts_of(missing: str) -> tuple[str, str]:
    """`missing` is "SPEC (PLATFORM)"."""
    spec, _, platform = missing.removesuffix(")").rpartition(" (")
    return spec, platform


def own_recipe_for(project: Project, stack: str, spec: str, platform: str) -> str | None:
    """Why a recipe of the project did not supply a package, if one should."""
    package = spec_name(spec)
    recipe = next((name for name in project.own_recipe_names() if may_make(project, name, package)), None)
    if recipe is None:
        return None
    needed = f"the stack {stack} needs {spec}, which the project's recipe {recipe} should make"
    if recipe == package or recipe in project.config.stacks[stack].recipes:
        return f"{needed}, but on {stack} and {platform} that recipe skips it or names it otherwise."
    return f"{needed}. Add {recipe} to stacks.{stack}.recipes, in {CONFIG_FILE}."


def lock_jobs(project: Project, jobs: Sequence[Job], solver: Solver, *, update: bool = False) -> LockReport:
    """Locks each job that has no current lock, keeping as many earlier choices as it can.

    With `update`, every job moves to the newest packages.
    """
    require_wheel_locks(project, [job.recipe for job in jobs])
    store = LockStore(project)
    report = LockReport()
    cross = CrossTools(project, offline=solver.offline)
    # What a stack's other jobs use already: choosing it again saves downloads.
    in_use: dict[str, list[Record]] = {}
    waiting = list({job.main.slot: job.main for job in jobs if not job.converted_from}.values())
    for job in waiting:
        lock = store.load_if_current(job)
        if lock is None or (update and store.path(job).exists()):
            log.info("Locking %s", job)
            before = store.stored(job)[1]
            kept = Lock({}) if update else before
            lock = _solve_job(project, job, solver, kept, in_use.get(job.stack, []), report)
            if lock is None:
                report.unlocked.append(job)
                continue
            store.write(job, lock)
            report.moved[job] = _differences(before, lock)
            if job.indirect_names():
                known = {each.slot for each in waiting}
                needed = (each for each in with_prerequisites(job.aliases) if each.slot not in known)
                waiting += [each for each in needed if each.main is each and not each.converted_from]
        in_use.setdefault(job.stack, []).extend(lock.records)
        cross.lock(job, parts_of(job), update=update)
    return report


def _solve_job(
    project: Project, job: Job, solver: Solver, kept: Lock, in_use: list[Record], report: LockReport
) -> Lock | None:
    solved: dict[str, list[Record]] = {}
    missing: list[str] = []
    conflicts: list[str] = []
    indirect: dict[str, set[str]] = {}
    job.set_indirect({})
    requests = requests_of(project, job)
    for name, request in requests.items():
        earlier = [record for records in solved.values() for record in records]
        own = {
            each.kind: solved.get(key, []) for key, each in requests.items() if each.stage is request.stage
        }
        if request.is_used and request.specs:
            indirect_specs = exported_to_ours(request, LockStore(project), solver)
            request = request.asking([*request.specs, *exported_specs(request, own, solver), *indirect_specs])
        try:
            preferred = [*in_use, *earlier, *kept.environments.get(name, ())]
            solved[name], ours = _solve(with_offers(request), solver, preferred)
            # What the test needs, whatever installs the package may need too.
            key = request.stage.name_in_lock("run" if request.kind == "test" else request.kind)
            indirect.setdefault(key, set()).update(ours - {index["name"] for index in request.ours})
        except UnsolvableError as error:
            if absent := _missing(request, solver):
                missing += absent
            else:
                conflicts.append(f"the {name} requirements of {job} conflict:\n{first_lines(error.message)}")
    needed = [name for name, request in requests.items() if request.is_used]
    if all(name in solved for name in needed):
        if missing or conflicts:
            reason = conflicts[0] if conflicts else f"no channel serves {', '.join(missing)}"
            log.warning("%s can be built, but will not install from these channels: %s", job, reason)
        job.set_indirect(indirect)
        return Lock({kind: solved[kind] for kind in needed})
    if missing:
        report.missing.setdefault(job.stack, {}).update(dict.fromkeys(missing))
    elif job.stack not in report.missing:
        report.conflicts += conflicts
    return None


def solve_request(request: Request, solver: Solver, preferred: Iterable[Record] = ()) -> list[Record]:
    """The packages of other channels for an environment. Raises UnsolvableError."""
    return _solve(with_offers(request), solver, preferred)[0]


def why_unsolvable(request: Request, solver: Solver) -> str | None:
    try:
        solve_request(request, solver)
    except UnsolvableError as error:
        absent = dict.fromkeys(_missing(request, solver))
        return f"no channel serves {', '.join(absent)}" if absent else first_lines(error.message)
    return None


def solve_installed(project: Project, job: Job, others: Sequence[str], solver: Solver) -> list[Record]:
    """What other channels give when the job's package is installed with `others`. Raises UnsolvableError."""
    request = requests_of(project, job)[job.name_in_lock("test")]
    locked = LockStore(project).stored(job)[1].records
    return solve_request(replace(request, specs=[*request.specs, *others]), solver, locked)


def first_lines(message: str) -> str:
    lines = message.splitlines()
    return "\n".join(lines[:SOLVER_LINES] + ["..."] * (len(lines) > SOLVER_LINES))


def _solve(request: Request, solver: Solver, preferred: Iterable[Record]) -> tuple[list[Record], set[str]]:
    """The packages of other channels, and the names of ours."""
    if not request.specs:
        return [], set()
    own_names = {index["name"] for index in request.ours}
    by_name = {
        record.name: record
        for record in preferred
        if record.subdir in (request.platform, "noarch")
        and record.channel in request.channels
        and record.name not in own_names
    }
    with tempfile.TemporaryDirectory() as folder:
        ours = [Record(folder, i["subdir"], f"{i['name']}-{i['version']}-0.conda", i) for i in request.ours]
        write_index(Path(folder), [request.platform], ours)
        channels = [folder, *request.channels]
        records = solver.solve(request.specs, channels, request.platform, request.virtual, by_name.values())
    others = [record for record in records if record.channel != folder]
    return others, {record.name for record in records if record.channel == folder}


def _missing(request: Request, solver: Solver) -> list[str]:
    own_names = {index["name"] for index in request.ours}
    specs = [*request.specs, *(spec for index in request.ours for spec in index["depends"])]
    return [
        f"{spec} ({request.platform})"
        for spec in specs
        if not spec.startswith("__")
        and spec_name(spec) not in own_names
        and not solver.offers(spec, request.channels, request.platform)
    ]


def _differences(before: Lock, after: Lock) -> list[str]:
    old, new = ({(r.subdir, r.name): r.file for r in lock.records} for lock in (before, after))
    return [
        f"{old.get(key, '(new)')} -> {new.get(key, '(dropped)')}"
        for key in sorted(old.keys() | new.keys())
        if old and old.get(key) != new.get(key)
    ]
