"""The conda environments that a stack needs: those of its jobs, and those that its pins alone imply."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from channelsmith.conda.record import Record
from channelsmith.conda.solver import Solver
from channelsmith.conda.specs import spec_name
from channelsmith.pipeline.readiness.workload import Workload
from channelsmith.plan.lock.request import Request, requests_of, stacks_virtual_packages
from channelsmith.plan.lock.resolve import solve_request
from channelsmith.plan.requirements import compiler_specs, nvcc_spec
from channelsmith.project.stack import CUDATOOLKIT_DEV
from channelsmith.project.variants import pin

PYTHON, PYTORCH, TORCHVISION, NVCC = "Python", "PyTorch", "torchvision", "nvcc"
COMPILERS = ("C compiler", "C++ compiler", "sysroot")


@dataclass(frozen=True)
class Environment:
    # What it is for, as in "the host environment of fcos".
    title: str
    # The project's recipe that needs it. Empty if it is the stack itself that does.
    user: str
    platform: str
    specs: list[str]
    channels: list[str]
    virtual: dict[str, str]
    # Whether `build` or `run` would fail without it, if they are given no recipe's name.
    is_required: bool
    request: Request | None = None
    locked: list[Record] | None = None

    @property
    def wanted(self) -> list[str]:
        """What it asks of other channels, for itself and for the project's packages in it."""
        ours = self.request.ours if self.request else []
        specs = [*self.specs, *(spec for index in ours for spec in index["depends"])]
        own_names = {index["name"] for index in ours}
        return [spec for spec in specs if not spec.startswith("__") and spec_name(spec) not in own_names]

    def solve(self, solver: Solver, without: Collection[str]) -> list[Record]:
        """Solves it as if nothing asked for the specs in `without`. Raises UnsolvableError."""

        def kept(specs: list[str]) -> list[str]:
            return [spec for spec in specs if spec not in without]

        if not self.request:
            return solver.solve(kept(self.specs), self.channels, self.platform, self.virtual)
        ours = [index | {"depends": kept(index["depends"])} for index in self.request.ours]
        return solve_request(replace(self.request, specs=kept(self.specs), ours=ours), solver)


def is_nvcc(spec: str) -> bool:
    return spec_name(spec).startswith(("cuda-nvcc", CUDATOOLKIT_DEV))


def pinned_specs(work: Workload) -> dict[str, str]:
    """The specs that the stack's pins ask of its channels, by what each is for."""
    stack = work.stack
    if stack.is_debian or not work.is_whole_stack:
        return {}
    specs = {PYTHON: f"python {stack.python}.*"} if stack.python else {}
    made_here = {None, *work.project.recipe_names()}
    if stack.pytorch_package not in made_here and stack.pytorch_version:
        specs[PYTORCH] = (
            f"{stack.pytorch_package} {stack.pytorch_version} {stack.pins.get('pytorch_build', '*')}"
        )
    package, version = (pin(stack.pins, f"torchvision_{key}") for key in ("package", "version"))
    if package not in made_here and version:
        specs[TORCHVISION] = f"{package} {version}.*"
    is_pinned = (pin(stack.pins, "c_compiler_version"), stack.gcc, stack.glibc)
    for role, spec, version in zip(COMPILERS, compiler_specs(stack), is_pinned, strict=True):
        specs[role] = spec if version else ""
    if stack.has_cuda and stack.cuda_provider and stack.cuda_version:
        specs[NVCC] = nvcc_spec(stack, is_cross=any(job.is_cross for job in work.jobs))
    return {role: spec for role, spec in specs.items() if spec}


def environments_of(work: Workload) -> list[Environment]:
    """The stack's own come first, so that a fault of its PyTorch is not blamed on each recipe."""
    of_jobs = list(_of_jobs(work))
    return [*_of_pins(work, of_jobs), *of_jobs]


def _of_jobs(work: Workload) -> Iterator[Environment]:
    for job in work.jobs:
        lock = work.planner.locks.load_if_current(job)
        for name, request in requests_of(work.project, job).items():
            # Only `build` works offline, and it installs no more than the engine does.
            if request.specs and (request.is_used or not work.offline):
                yield Environment(
                    f"the {name} environment of {job.title}",
                    "" if work.project.is_builtin(job.name) else job.name,
                    request.platform,
                    request.specs,
                    request.channels,
                    request.virtual,
                    job in work.taken,
                    request,
                    lock.environments.get(name, []) if lock and request.is_used else None,
                )


def _of_pins(work: Workload, of_jobs: list[Environment]) -> Iterator[Environment]:
    """A stack without recipes, or whose recipes cannot be rendered, still needs these."""
    if work.offline and work.jobs and work.config.recipes:
        # The jobs' locks say all that is needed, and the indexes may not be at hand.
        return
    specs, stack = pinned_specs(work), work.stack
    for title, platform, roles in (
        ("PyTorch", work.subdir, (PYTORCH, PYTHON)),
        ("torchvision", work.subdir, (TORCHVISION, PYTORCH, PYTHON)),
        ("compilers", work.build_platform.subdir, (*COMPILERS, NVCC)),
    ):
        is_optional = roles[0] == TORCHVISION
        listed = [specs[role] for role in roles if role in specs]
        locked = {r.name for each in of_jobs if each.platform == platform for r in each.locked or ()}
        if set(map(spec_name, listed)) <= locked or (is_optional and (work.offline or roles[0] not in specs)):
            continue
        channels, virtual = work.project.dependency_channels(stack.name), stacks_virtual_packages(stack)
        yield Environment(f"the stack's {title}", "", platform, listed, channels, virtual, not is_optional)
