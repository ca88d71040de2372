"""Adding a platform to one stack, which is then cross-built with conda's compilers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from channelsmith.authoring.add.changes import Changes
from channelsmith.authoring.new_platform import additions_for_stack
from channelsmith.authoring.stand_ins import StandIn, StandIns
from channelsmith.conda.platforms import Platform, host_platform
from channelsmith.conda.solver import Solver
from channelsmith.diagnose.check.report import check_combination
from channelsmith.plan.failures import Failure
from channelsmith.plan.graph import Graph
from channelsmith.plan.jobs import DEVEL_RECIPE, Job, select_jobs, with_prerequisites
from channelsmith.plan.lock.request import Request, requests_of
from channelsmith.plan.lock.resolve import why_unsolvable
from channelsmith.plan.requirements import compiler_specs, nvcc_spec
from channelsmith.plan.wheels.lock import PYTORCH, wheel_lock_path
from channelsmith.plan.wheels.locking import lock_wheels
from channelsmith.project import CONFIG_FILE, Project
from channelsmith.project.combinations import combination_of
from channelsmith.project.stack import Stack
from channelsmith.util.errors import ChannelsmithError, InputError, suggest
from channelsmith.util.progress import step

_NO_SUCH_RELEASE = ("cuda-lacks-platform", "pytorch-lacks-platform")


@dataclass(frozen=True)
class AddedPlatform:
    changes: list[str]
    stand_ins: list[StandIn]
    # Why a recipe of the stack cannot be built or installed there.
    notes: list[str]


def add_platform_to_stack(project: Project, platform: Platform, name: str) -> AddedPlatform:
    """Changes nothing if the stack's PyTorch, CUDA or compilers do not exist for the platform."""
    project.config.require_stacks()
    if name not in project.config.stacks:
        raise InputError(f"unknown stack '{name}'", suggest(name, project.config.stacks))
    stack, solver = project.stack(name, platform), Solver()
    try:
        with Changes.of(project) as changes:
            _require_releases(stack)
            additions = additions_for_stack(project, platform, name)
            changes.add_items([(("stacks", *keys), platform.subdir) for keys, _ in additions])
            if stack.is_debian:
                return AddedPlatform([reason for _, reason in additions], [], [])
            with step(f"Looking for what {name} needs on {platform.subdir}"):
                stand_ins, notes = _complete(changes, stack, solver)
    except InputError:
        raise
    except ChannelsmithError as error:
        problem = f"the stack {name} cannot have {platform.subdir}: {error.message}"
        raise ChannelsmithError(problem, f"Nothing was changed. {error.advice}".strip()) from error
    repacks = (
        f"no channel has {each.name} there, so recipes/{each.folder} repacks {each.wheel.file}"
        for each in stand_ins
    )
    return AddedPlatform([*(reason for _, reason in additions), *repacks], stand_ins, notes)


def _require_releases(stack: Stack) -> None:
    if stack.is_debian and stack.platform == host_platform():
        raise ChannelsmithError("Debian's toolchain builds only for other processors than this machine's")
    found = [each for each in check_combination(combination_of(stack)) if each.id in _NO_SUCH_RELEASE]
    if found:
        raise ChannelsmithError(" ".join(each.cause for each in found), " ".join(each.fix for each in found))


def _complete(changes: Changes, stack: Stack, solver: Solver) -> tuple[list[StandIn], list[str]]:
    """Locks PyTorch's wheels and writes the stand-ins. Raises if the stack itself lacks something."""
    project = changes.project()
    if stack.pytorch_package == PYTORCH:
        changes.expect(wheel_lock_path(project, stack.name, stack.platform))
        lock_wheels(project, [job.recipe for job in with_prerequisites([_devel(project, stack)])])
    project, stand_ins, notes = changes.project(), StandIns(changes, stack, solver), list[str]()
    stand_ins.supply(requests_of(project, _devel(project, stack))["test"])
    _list(changes, stack, stand_ins.written)
    _require_toolchain(changes.project(), stack, solver)
    for job, _, request in _environments(changes.project(), stack, []):
        try:
            if request.platform == stack.platform.subdir:
                stand_ins.supply(request)
        except ChannelsmithError as error:
            notes.append(f"{job.title}: {error.message}")
    _list(changes, stack, stand_ins.written)
    broken: list[Failure] = []
    for job, kind, request in _environments(changes.project(), stack, broken):
        if reason := why_unsolvable(request, solver):
            notes.append(f"{job.title} cannot be {'installed' if kind == 'test' else 'built'}: {reason}")
    notes += (f"{each.recipe} cannot be built: {each.error.message}" for each in broken)
    return stand_ins.written, list(dict.fromkeys(notes))


def _devel(project: Project, stack: Stack) -> Job:
    """It needs the stack's Python and PyTorch, and nothing of any recipe's."""
    graph = Graph(project, tolerant=True)
    job = graph.jobs(DEVEL_RECIPE, stack.name, stack.platform)[0]
    graph.link_aliases(stack.name, stack.platform)
    return job


def _list(changes: Changes, stack: Stack, stand_ins: Sequence[StandIn]) -> None:
    if stand_ins:
        # An empty list stands for that recipe, which the other platforms must keep.
        implied = [] if changes.project().config.stacks[stack.name].recipes else [DEVEL_RECIPE]
        changes.list_recipes([*implied, *(each.folder for each in stand_ins)], [stack.name])


def _require_toolchain(project: Project, stack: Stack, solver: Solver) -> None:
    devel, config = _devel(project, stack), project.config.stacks[stack.name]
    requests = requests_of(project, devel)
    advice = f"If another channel has it, name that in stacks.{stack.name}.extra_channels, in {CONFIG_FILE}."
    if reason := why_unsolvable(requests["test"], solver):
        raise ChannelsmithError(reason, f"{advice} {config.hint}".strip())
    nvcc = nvcc_spec(stack, is_cross=devel.is_cross) if stack.has_cuda else ""
    specs = list(filter(None, [*compiler_specs(stack), nvcc]))
    if reason := why_unsolvable(requests["build"].asking(specs), solver):
        native = f"To build on a {stack.platform.subdir} machine, set stacks.{stack.name}.native."
        raise ChannelsmithError(reason, f"{advice} {native}" if devel.is_cross else advice)


def _environments(
    project: Project, stack: Stack, broken: list[Failure]
) -> Iterator[tuple[Job, str, Request]]:
    jobs = select_jobs(project, (), [stack.name], stack.platform.subdir, broken=broken)
    for job in with_prerequisites(jobs):
        if job.main is job and job.platform == stack.platform and not job.converted_from:
            yield from ((job, each.kind, each) for each in requests_of(project, job).values())
