"""Links rendered recipes into jobs: which of the project's recipes makes each package that another needs."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from channelsmith.conda.platforms import Platform, host_platform
from channelsmith.conda.specs import parse_spec
from channelsmith.plan.aliases import (
    ALIAS_RECIPES,
    allows_alias,
    indirect_names,
    other_name,
    require_own_labels,
)
from channelsmith.plan.job import KINDS, Job, run_requirements
from channelsmith.plan.recipe import Recipe
from channelsmith.plan.render import render_recipes
from channelsmith.plan.requirements import required_name, solvable
from channelsmith.project import RECIPE_FILES, Project
from channelsmith.util.errors import InputError
from channelsmith.util.files import read_text

# A recipe's folder, a stack and a platform.
_Place = tuple[str, str, str]


def may_make(project: Project, recipe: str, package: str) -> bool:
    """Whether a recipe's folder or text names that package as its own, whatever it renders to."""
    files = (project.recipe_folder(recipe) / file for file in RECIPE_FILES)
    text = "".join(read_text(file, strict=False) for file in files if file.is_file())
    return recipe == package or bool(re.search(rf"\bname\W+{re.escape(package)}(?![\w.-])", text))


class Graph:
    """Makes each job once, with those that it needs."""

    def __init__(self, project: Project, *, tolerant: bool) -> None:
        """If `tolerant`, a recipe that cannot be rendered fails only the jobs that need it."""
        self._project = project
        self._tolerant = tolerant
        self._folders = set(project.recipe_names())
        self._recipes: dict[_Place, list[Recipe]] = {}
        self._jobs: dict[_Place, list[Job]] = {}
        self._slots: dict[str, Job] = {}
        self._listed: dict[tuple[str, str], dict[str, str]] = {}
        self._unrendered: dict[tuple[str, str], list[str]] = {}
        self._path: list[_Place] = []

    def _variants(self, name: str, stack: str, platform: Platform) -> list[Recipe]:
        place = (name, stack, platform.subdir)
        if place not in self._recipes:
            variants = render_recipes(self._project, name, stack, platform)
            self._recipes[place] = [recipe for recipe in variants if not recipe.skipped]
        return self._recipes[place]

    def jobs(self, name: str, stack: str, platform: Platform) -> list[Job]:
        """A job for each output of each variant. None if the recipe is skipped there."""
        place = (name, stack, platform.subdir)
        if place in self._path:
            circle = [step[0] for step in self._path[self._path.index(place) :]]
            raise InputError(f"these recipes need each other: {' -> '.join([*circle, name])}")
        if place not in self._jobs:
            self._path.append(place)
            try:
                variants = self._variants(name, stack, platform)
                self._jobs[place] = [job for each in variants for job in self._new(each, stack, platform)]
            finally:
                self._path.pop()
        return self._jobs[place]

    def _new(self, recipe: Recipe, stack: str, platform: Platform) -> list[Job]:
        stages = [Job(stage, stack, platform) for stage in recipe.stages]
        for job in stages:
            job.stages = stages
        outputs = stages[0].outputs
        if stages[0].is_cross and recipe.options.convertible:
            origins = self.jobs(recipe.folder.name, stack, host_platform())
            by_package = {(each.variant, each.recipe.name): each for each in origins}
            for job in outputs:
                job.converted_from = by_package.get((job.variant, job.recipe.name))
                if not job.converted_from:
                    raise InputError(f"{job} is convertible, but is not built for {host_platform().subdir}")
        for job in stages:
            for kind in KINDS:
                specs = run_requirements(job) if kind == "run" else job.recipe.requirements(kind)
                by_name: dict[str, list[str]] = {}
                for spec in specs:
                    by_name.setdefault(required_name(spec), []).append(spec)
                providers = (self._provider(job, kind, *each) for each in by_name.items())
                job.needs[kind] = [other for other in providers if other and other is not job]
        main = stages[0].main
        twin = self._slots.setdefault(main.slot, main)
        if twin.recipe.whole.meta != recipe.meta:
            raise InputError(
                f"{main.name} would give one package for both {twin} and {main}, "
                "but renders differently for them",
                "Remove any_stack or noarch from the recipe, or what it takes from the stack or platform.",
            )
        return outputs

    def link_aliases(self, stack: str, platform: Platform) -> None:
        """Comes after the stack's other jobs, as the aliases need some of those that they are offered to."""
        if not (aliases := self._aliases(stack, platform)):
            return
        made = (job for jobs in self._jobs.values() for job in jobs if job.main is job)
        jobs = [job for job in made if (job.stack_tag, job.platform) == (stack, platform)]
        for stage in (stage for job in jobs for stage in job.stages):
            stage.aliases = aliases
        for job in jobs:
            job.set_indirect(indirect_names(self._project.locks / f"{job.slot}.json"))

    def _aliases(self, stack: str, platform: Platform) -> list[Job]:
        """PyTorch's, and the stack's recipes that stand in for a channel's package.

        Only a PyTorch that we build has any, as another channel's may need that channel's `pytorch`.
        """
        config, aliases = self._project.config, list[Job]()
        for name, recipes in ALIAS_RECIPES.items():
            package = other_name(self._project.pins(stack, platform), name)
            folder = package and self._folder_of(package, stack, platform)
            builds = (
                [job for job in self.jobs(folder, stack, platform) if job.recipe.name == package]
                if folder
                else []
            )
            if not builds or not all(allows_alias(job.recipe, name) for job in builds):
                break
            require_own_labels(self._project, stack)
            aliases += [job for recipe in recipes for job in self.jobs(recipe, stack, platform)]
        listed = (self._jobs.get((name, stack, platform.subdir), ()) for name in config.stacks[stack].recipes)
        if stand_ins := [job for jobs in listed for job in jobs if job.recipe.options.alias]:
            require_own_labels(self._project, stack)
        return list(dict.fromkeys([*aliases, *stand_ins]))

    def _provider(self, job: Job, kind: str, package: str, specs: Sequence[str]) -> Job | None:
        """The job that makes a package which `job` needs, if it is one of ours."""
        platform = job.build_platform if kind == "build" else job.platform
        sibling = next((other for other in job.outputs if other.recipe.name == package), None)
        if sibling and platform == job.platform:
            return sibling
        if not (folder := self._folder_of(package, job.stack, platform)):
            return None
        offered = [each for each in self.jobs(folder, job.stack, platform) if each.recipe.name == package]
        return max(offered, key=lambda other: _suitability(other, job, specs), default=None)

    def _folder_of(self, package: str, stack: str, platform: Platform) -> str | None:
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
        # If such a recipe is the one that makes the package, another channel's must not stand in.
        broken = (name for name in self._unrendered[key] if may_make(self._project, name, package))
        return next(broken, None) or self._listed[key].get(package)

    def _renders(self, name: str, stack: str, platform: Platform) -> bool:
        try:
            self._variants(name, stack, platform)
        except InputError:
            return False
        return True

    def _folders_by_package(self, folders: Sequence[str], stack: str, platform: Platform) -> dict[str, str]:
        """For each package that the folders make, the first that does."""
        return {
            stage.name: folder
            for folder in reversed(folders)
            for recipe in self._variants(folder, stack, platform)
            for stage in recipe.stages
            if stage.makes_package
        }


def _suitability(variant: Job, user: Job, specs: Sequence[str]) -> tuple[bool, bool, bool, bool, int]:
    """Ranks the variants of a needed package: by what `user` asks for, and then as a solver would."""
    build = variant.recipe.section("build")
    string = str(build.get("string") or f"{variant.stack_tag}_{variant.variant}_h_0")
    patterns = (parse_spec(solvable(spec)).build for spec in specs)
    number = str(build.get("number") or 0)
    return (
        all(fnmatchcase(string, pattern) for pattern in patterns if pattern),
        variant in user.needs.get("host", ()),
        all(
            user.recipe.pins.get(key, value) == value for key, value in variant.recipe.variant.choices.items()
        ),
        not build.get("track_features"),
        int(number) if number.isdecimal() else 0,
    )
