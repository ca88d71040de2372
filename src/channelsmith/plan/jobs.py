"""The graph of jobs: which recipe is built for which stack and platform, after which others."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from channelsmith.conda.platforms import Platform, host_platform, platform_named
from channelsmith.package.build_string import ANY_STACK
from channelsmith.plan.failures import Failure, Step
from channelsmith.plan.recipe import Recipe
from channelsmith.plan.render import render_recipe
from channelsmith.plan.requirements import required_name
from channelsmith.project import CONFIG_FILE, RECIPE_FILES, Project
from channelsmith.util.errors import ChannelsmithError, InputError, suggest
from channelsmith.util.files import read_text

_KINDS = ("build", "host", "run", "test")


@dataclass(eq=False)
class Job:
    """One recipe, to be built for one stack and one platform."""

    recipe: Recipe
    stack: str
    platform: Platform
    # Our own packages among the recipe's requirements, by kind of requirement.
    needs: dict[str, list["Job"]] = field(default_factory=dict)
    converted_from: "Job | None" = None

    @property
    def name(self) -> str:
        return self.recipe.folder.name

    @property
    def stack_tag(self) -> str:
        """How the package's build string starts: the stack's name, or "any"."""
        return ANY_STACK if self.recipe.options.any_stack else self.stack

    @property
    def subdir(self) -> str:
        return "noarch" if self.recipe.noarch else self.platform.subdir

    @property
    def slot(self) -> str:
        """Names the job's lock, log and builds. Stacks that share a package share its slot."""
        version = f"-{self.recipe.version}" if self.stack_tag == ANY_STACK else ""
        return f"{self.stack_tag}/{self.name}{version}-{self.subdir}"

    @property
    def identity(self) -> str:
        """Tells the job from all others of its project, whatever its recipe says."""
        return job_identity(self.name, self.stack, self.platform.subdir)

    def failure(self, step: Step, error: ChannelsmithError) -> Failure:
        return Failure(self.name, self.recipe.version, self.stack, self.platform.subdir, step, error)

    @property
    def build_platform(self) -> Platform:
        return self.platform if self.recipe.is_native else host_platform()

    @property
    def is_cross(self) -> bool:
        return self.platform != self.build_platform and not self.recipe.noarch

    @property
    def tested_by_engine(self) -> bool:
        return self.recipe.tested_by_engine and not self.is_cross

    @property
    def prerequisites(self) -> list["Job"]:
        needed = [other for needs in self.needs.values() for other in needs]
        return [self.converted_from, *needed] if self.converted_from else needed

    def installed_with(self, *kinds: str) -> list["Job"]:
        """Our own packages that get installed with these kinds of requirement, such as "host"."""
        found = {job.slot: job for kind in kinds for job in self.needs.get(kind, ())}
        for job in list(found.values()):
            found |= {other.slot: other for other in job.installed_with("run")}
        return list(found.values())

    def __str__(self) -> str:
        return f"{self.name} {self.recipe.version} [{self.stack}, {self.platform.subdir}]"


def job_identity(recipe: str, stack: str, platform: str) -> str:
    return f"{platform}/{stack}/{recipe}"


def with_prerequisites(jobs: Iterable[Job]) -> list[Job]:
    """The jobs and all that they need, each after what it needs."""
    ordered: dict[Job, None] = {}

    def visit(job: Job) -> None:
        if job not in ordered:
            for other in job.prerequisites:
                visit(other)
            ordered[job] = None

    for job in jobs:
        visit(job)
    return list(ordered)


def run_requirements(job: Job) -> list[str]:
    """All that the job's package needs at run time, including what our host packages export."""
    exported = [spec for other in job.needs.get("host", ()) for spec in other.recipe.run_exports]
    return [*job.recipe.requirements("run"), *exported]


class _Graph:
    def __init__(self, project: Project, *, tolerant: bool) -> None:
        """If `tolerant`, a recipe that cannot be rendered fails only the jobs that need it."""
        self._project = project
        self._tolerant = tolerant
        self._folders = set(project.recipe_names())
        self._recipes: dict[tuple[str, str, str], Recipe] = {}
        self._jobs: dict[tuple[str, str, str], Job] = {}
        self._slots: dict[str, Job] = {}
        self._listed: dict[tuple[str, str], dict[str, str]] = {}
        self._unrendered: dict[tuple[str, str], list[str]] = {}
        self._path: list[tuple[str, str, str]] = []

    def recipe(self, name: str, stack: str, platform: Platform) -> Recipe:
        key = (name, stack, platform.subdir)
        if key not in self._recipes:
            self._recipes[key] = render_recipe(self._project, name, stack, platform)
        return self._recipes[key]

    def job(self, name: str, stack: str, platform: Platform) -> Job:
        key = (name, stack, platform.subdir)
        if key in self._path:
            circle = [step[0] for step in self._path[self._path.index(key) :]]
            raise InputError(f"these recipes need each other: {' -> '.join([*circle, name])}")
        if key not in self._jobs:
            self._path.append(key)
            try:
                self._jobs[key] = self._new_job(name, stack, platform)
            finally:
                self._path.pop()
        return self._jobs[key]

    def _new_job(self, name: str, stack: str, platform: Platform) -> Job:
        job = Job(self.recipe(name, stack, platform), stack, platform)
        if job.is_cross and job.recipe.options.convertible:
            job.converted_from = self.job(name, stack, host_platform())
        for kind in _KINDS:
            runs_on = job.build_platform if kind == "build" else platform
            specs = run_requirements(job) if kind == "run" else job.recipe.requirements(kind)
            providers = dict.fromkeys(self._provider(required_name(spec), stack, runs_on) for spec in specs)
            job.needs[kind] = [self.job(folder, stack, runs_on) for folder in providers if folder]
        twin = self._slots.setdefault(job.slot, job)
        if twin.recipe.meta != job.recipe.meta:
            raise InputError(
                f"{name} would give one package for both {twin} and {job}, but renders differently for them",
                "Remove any_stack or noarch from the recipe, or what it takes from the stack or platform.",
            )
        return job

    def _provider(self, package: str, stack: str, platform: Platform) -> str | None:
        """The recipe that makes a package: named after it, or among the stack's own."""
        config = self._project.config
        by_name = package.replace(f"{config.name}-", "channel-", 1)
        named = [folder for folder in (package, by_name) if folder in self._folders]
        if folder := self._folders_by_package(named, stack, platform).get(package):
            return folder
        if (key := (stack, platform.subdir)) not in self._listed:
            listed = config.stacks[stack].recipes
            usable = [name for name in listed if not self._tolerant or self._renders(name, stack, platform)]
            self._listed[key] = self._folders_by_package(usable, stack, platform)
            self._unrendered[key] = [name for name in listed if name not in usable]
        for name in self._unrendered[key]:
            # If it is the one that makes the package, another channel's must not stand in.
            if re.search(rf"\bname\W+{re.escape(package)}(?![\w.-])", self._text_of(name)):
                return name
        return self._listed[key].get(package)

    def _renders(self, name: str, stack: str, platform: Platform) -> bool:
        try:
            self.recipe(name, stack, platform)
        except InputError:
            return False
        return True

    def _text_of(self, name: str) -> str:
        files = (self._project.recipe_folder(name) / file for file in RECIPE_FILES)
        return "".join(read_text(file, strict=False) for file in files if file.is_file())

    def _folders_by_package(self, folders: Sequence[str], stack: str, platform: Platform) -> dict[str, str]:
        """For each package that the folders make, the first that does."""
        recipes = ((folder, self.recipe(folder, stack, platform)) for folder in reversed(folders))
        return {recipe.name: folder for folder, recipe in recipes if not recipe.skipped}


def select_jobs(
    project: Project,
    recipes: Sequence[str] = (),
    stacks: Sequence[str] = (),
    platform: str | None = None,
    *,
    broken: list[Failure] | None = None,
) -> list[Job]:
    """The jobs that channel.yaml lists, narrowed by the filters. A named recipe may be a prerequisite.

    With `broken`, a job with a faulty recipe is added to that list, and raises no error.
    """
    for asked, known, what in (
        (recipes, project.recipe_names(), "recipe"),
        (stacks, project.config.stacks, "stack"),
    ):
        for name in asked:
            if name not in known:
                raise InputError(f"unknown {what} '{name}'", suggest(name, known))
    only = platform_named(platform).subdir if platform else None
    failures = None if broken is None else list[Failure]()
    jobs = list(_listed_jobs(project, stacks, only, failures))
    failures = [each for each in failures or () if each.recipe in recipes or not recipes]
    if recipes:
        jobs = [
            job
            for job in with_prerequisites(jobs)
            if job.name in recipes and only in (None, job.platform.subdir)
        ]
    found = {job.name for job in jobs} | {each.recipe for each in failures}
    unmatched = [name for name in recipes if name not in found]
    if unmatched or not found:
        words = [f"the recipe {name}" for name in unmatched] + [f"the stack {name}" for name in stacks]
        raise InputError(
            f"there is no job for {' and '.join([*words, *filter(None, [only])]) or 'any stack'}",
            f"Each stack's recipes and platforms stand in {CONFIG_FILE}; 'channelsmith plan' lists the jobs.",
        )
    if broken is not None:
        broken += failures
    return jobs


def all_jobs(project: Project) -> list[Job]:
    """Every job of every stack, with those that they need. Jobs with a faulty recipe are left out."""
    return with_prerequisites(_listed_jobs(project, (), None, []))


def _listed_jobs(
    project: Project, stacks: Sequence[str], subdir: str | None, broken: list[Failure] | None
) -> Iterator[Job]:
    graph = _Graph(project, tolerant=broken is not None)
    listed = [
        (name, stack, target)
        for stack, config in project.config.stacks.items()
        if stack in stacks or not stacks
        for name in config.recipes
        for target in map(platform_named, dict.fromkeys([*config.platforms, *config.also_for.get(name, ())]))
        if subdir in (None, target.subdir)
    ]
    for name, stack, target in listed:
        try:
            if not graph.recipe(name, stack, target).skipped:
                yield graph.job(name, stack, target)
        except InputError as error:
            if broken is None:
                raise
            broken.append(Failure(name, "", stack, target.subdir, "plan", error))
