"""Renders recipes. conda-build says what a meta.yaml means, and rattler-build what a recipe.yaml does."""

import copy
import re
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from channelsmith.conda.platforms import Platform, host_platform
from channelsmith.plan.build_logic import expand_commands
from channelsmith.plan.recipe import BUILD_PYTHON, Recipe, Variant, with_texts
from channelsmith.plan.render.renderer import Renderer as Renderer
from channelsmith.plan.render.request import Data, Rendering
from channelsmith.plan.render.shape import check_shape
from channelsmith.plan.requirements import complete_requirements
from channelsmith.project import Project, builtin
from channelsmith.project.stack import Stack
from channelsmith.util.errors import InputError
from channelsmith.util.files import read_text
from channelsmith.util.yamlio import MAX_BYTES

_READS_SERIAL = re.compile(r"\b(build_serial|PKG_BUILDNUM)\b")


def render_recipes(project: Project, name: str, stack: str, platform: Platform) -> list[Recipe]:
    """Each variant of the recipe. If it is skipped on this stack and platform, one recipe that says so."""
    path = project.recipe_file(name)
    template, pinned = read_text(path, MAX_BYTES), project.stack(stack, platform)
    if project.config.stacks[stack].native:
        recipes = _render(project, path, template, pinned, None, is_native=True)
        # Other stacks and platforms share such a package, so no one stack can choose where it is built.
        if not (recipes[0].noarch or recipes[0].options.any_stack or recipes[0].options.convertible):
            return recipes
    return _render(project, path, template, pinned, None, is_native=False)


def render_recipe(project: Project, name: str, stack: str, platform: Platform) -> Recipe:
    """The recipe's first variant."""
    return render_recipes(project, name, stack, platform)[0]


def with_serial(project: Project, recipe: Recipe, serial: int) -> Recipe:
    """The whole recipe, rendered again if it depends on its build number, now that this is known."""
    if not _READS_SERIAL.search(recipe.template):
        return recipe.whole
    stack = project.stack(recipe.stack.name, recipe.stack.platform)
    variants = _render(project, recipe.file, recipe.template, stack, serial, recipe.is_native)
    for each in variants:
        if each.variant.tag == recipe.variant.tag and len(each.stages) == len(recipe.whole.stages):
            return each
    raise InputError(f"{recipe.file} has changed since it was planned", "Run the command again.")


def _render(
    project: Project, path: Path, template: str, stack: Stack, serial: int | None, is_native: bool
) -> list[Recipe]:
    builder = stack.platform if is_native else host_platform()
    rendering = Renderer.of(project).rendering(path, template, stack, builder, serial)
    python = "$PYTHON" if stack.platform == builder else BUILD_PYTHON
    skipped = Recipe(
        path.parent,
        template,
        stack,
        {"build": {"skip": "true"}},
        project.shared,
        python,
        is_native,
        path.name,
        must_run=partial(_must_run, project, path.parent.name, stack.name),
    )
    tags = _tags([each["variant"] for each in rendering.variants])
    recipes = [_recipe(skipped, rendering, *each) for each in zip(rendering.variants, tags, strict=True)]
    for recipe in recipes:
        check_shape(recipe)
        for stage in recipe.stages:
            _use_build_python(stage)
            complete_requirements(project, stage)
            _expand_script(stage)
            # Read now, so that a fault in it holds back only this recipe.
            _ = stage.suite
    return recipes or [skipped]


def _must_run(project: Project, recipe: str, stack: str, package: str) -> bool:
    config = project.config
    is_support = package in config.support or recipe in builtin.recipe_names()
    return not is_support and stack in config.stacks and config.stacks[stack].evidence.startswith("ran-")


def _recipe(blank: Recipe, rendering: Rendering, rendered: Data, tag: str) -> Recipe:
    pins, choices = rendered["pins"], rendered["variant"]
    own = {key: pins[key] for key in (*rendering.own_keys, *choices) if key in pins}
    stack = Stack.from_pins(blank.pins | own, blank.stack.platform) if own else blank.stack
    inherited = {key: value for key, value in pins.items() if key not in stack.pins}
    is_outside = any(name.startswith("../") for name in rendering.files) or not rendering.is_repeatable
    variant = Variant(
        choices,
        tag,
        inherited,
        rendering.settings,
        rendering.variables,
        is_outside or bool(rendering.sources),
    )
    recipe = replace(
        blank, meta=copy.deepcopy(rendered["meta"]), stack=stack, variant=variant, languages=set()
    )
    # A package for every platform is built in environments of this machine's, so it is no cross-build.
    if recipe.python == BUILD_PYTHON and _is_noarch(recipe.meta):
        return replace(recipe, python="$PYTHON")
    return recipe


def _is_noarch(meta: Data) -> bool:
    builds = (each.get("build") for each in meta.get("outputs") or [meta] if each.get("type") != "staging")
    return all(isinstance(build, dict) and build.get("noarch") for build in builds)


def _tags(variants: list[dict[str, str]]) -> list[str]:
    """A word for each variant that a build string can hold, such as `openmpi` or `mkl_nodebug`."""

    def word(key: str, value: str) -> str:
        text = {"true": key, "false": f"no{key}"}.get(value.lower(), value.partition(" ")[0])
        return re.sub(r"[^a-z0-9.]", "", text.lower()).strip(".")[:24] or "none"

    tags = ["_".join(word(*choice) for choice in variant.items()) for variant in variants]
    counts = Counter(tags)
    return [tag if counts[tag] == 1 else f"{tag}_v{index}" for index, tag in enumerate(tags)]


def _change_script(recipe: Recipe, change: Any) -> None:
    if script := recipe.section("build").get("script"):
        recipe.meta["build"]["script"] = with_texts(script, change)


def _use_build_python(recipe: Recipe) -> None:
    """In a cross-build the target's Python cannot run, unless an emulator or cross-python sees to it."""
    tools = " ".join(recipe.requirements("build"))
    is_compiled = f"_{recipe.stack.platform.subdir}" in tools and not recipe.logic.folders
    if recipe.python == BUILD_PYTHON and not is_compiled:
        _change_script(recipe, lambda text: re.sub(r"\$?\{\{ PYTHON \}\}", lambda _: BUILD_PYTHON, text))


def _expand_script(recipe: Recipe) -> None:
    if recipe.logic.calls:
        _change_script(recipe, lambda text: expand_commands(text, recipe.python))
