"""Renders a recipe's selectors and Jinja as conda-build does, without the seconds that it takes to start."""

import re
from functools import cache, partial
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError, TemplateSyntaxError, UndefinedError
from jinja2.sandbox import SandboxedEnvironment

from channelsmith.conda.platforms import Platform, host_platform
from channelsmith.plan.build_logic import expand_commands
from channelsmith.plan.recipe import BUILD_PYTHON, Recipe
from channelsmith.plan.recipe_yaml import read_recipe_yaml
from channelsmith.plan.requirements import KINDS, compiler, complete_requirements, pin_compatible, stdlib
from channelsmith.project import Project
from channelsmith.project.selectors import platform_names, select_lines
from channelsmith.project.stack import Stack
from channelsmith.util.errors import InputError, suggest
from channelsmith.util.files import read_text
from channelsmith.util.versions import parse_version
from channelsmith.util.yamlio import MAX_BYTES, Document

SECTIONS = ("package", "source", "build", "requirements", "test", "about", "extra", "app")
# Known only once the build runs, so the build script's shell expands them.
_SHELL_NAMES = ("PYTHON", "PREFIX", "BUILD_PREFIX", "SRC_DIR", "RECIPE_DIR", "SP_DIR", "CPU_COUNT")


@cache
def _template(text: str) -> Template:
    return SandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True).from_string(text)


def render_recipe(project: Project, name: str, stack: str, platform: Platform) -> Recipe:
    path = project.recipe_file(name)
    template = read_text(path, MAX_BYTES)
    pinned = project.stack(stack, platform, name)
    if project.config.stacks[stack].native:
        recipe = _render(project, path, template, pinned, 0, is_native=True)
        # Other stacks and platforms share such a package, so no one stack can choose where it is built.
        if not (recipe.noarch or recipe.options.any_stack or recipe.options.convertible):
            return recipe
    return _render(project, path, template, pinned, 0, is_native=False)


def with_serial(project: Project, recipe: Recipe, serial: int) -> Recipe:
    """The recipe rendered again, now that its build number is known."""
    return _render(project, recipe.file, recipe.template, recipe.stack, serial, recipe.is_native)


def _render(
    project: Project, path: Path, template: str, stack: Stack, serial: int, is_native: bool
) -> Recipe:
    pins, platform = stack.pins, stack.platform
    builder = platform if is_native else host_platform()
    names: dict[str, Any] = {**pins, **platform_names(platform), "build_platform": builder.subdir}
    if version := parse_version(stack.python or "")[:2]:
        names["py"] = int("".join(map(str, version)))
        names[f"py{names['py']}"] = True
    shell = {variable: f"${variable}" for variable in _SHELL_NAMES}
    if platform != builder:
        shell["PYTHON"] = BUILD_PYTHON
    context = names | shell | {"compiler": partial(compiler, stack), "stdlib": partial(stdlib, stack)}
    context |= {"pin_compatible": pin_compatible}
    context |= {"environ": shell, "channel_name": project.config.name, "build_serial": serial}
    if path.name == "recipe.yaml":
        document = Document(template, path)
        meta = read_recipe_yaml(document, context)
    else:
        document = Document(_expand(select_lines(template, names, path), context, path), path)
        meta = document.data if isinstance(document.data, dict) else {}
    recipe = Recipe(path.parent, template, stack, meta, project.shared, shell["PYTHON"], is_native, path.name)
    if not recipe.skipped:
        _check_shape(recipe, document)
        complete_requirements(recipe, project.config.name)
        _expand_script(recipe)
    return recipe


def _expand(text: str, context: dict[str, Any], path: Path) -> str:
    try:
        return _template(text).render(context)
    except TemplateSyntaxError as error:
        raise InputError(f"{path}:{error.lineno}: {error.message}") from error
    except UndefinedError as error:
        unknown = str(error).split("'")[1] if "'" in str(error) else ""
        raise InputError(f"{path}: {error}", suggest(unknown, context)) from error
    except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
        raise InputError(f"{path}: the template fails on the stack {context['stack']}: {error}") from error


def _check_shape(recipe: Recipe, document: Document) -> None:
    if "outputs" in recipe.meta:
        raise InputError(
            f"{document.where('outputs')}: recipes with several outputs are not supported",
            "Write one recipe folder for each package.",
        )
    for within, known in (((), SECTIONS), (("requirements",), KINDS)):
        for key in recipe.section(*within):
            if key not in known:
                raise InputError(f"{document.where(*within, key)}: unknown key '{key}'", suggest(key, known))
    for key, pattern in (("name", r"[a-z0-9_][a-z0-9_.-]*"), ("version", r"[\w.+!]+")):
        value = recipe.section("package").get(key)
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise InputError(f"{document.where('package', key)}: package/{key} is missing or not valid")
    is_meta = recipe.file_name == "meta.yaml"
    if is_meta and recipe.texts("build", "script") and (recipe.folder / "build.sh").exists():
        raise InputError(
            f"{document.where('build', 'script')}: there is also a build.sh", "Keep one of them."
        )


def _expand_script(recipe: Recipe) -> None:
    if recipe.logic.calls and (lines := recipe.texts("build", "script")):
        expanded = [expand_commands(line, recipe.python) for line in lines]
        build = recipe.meta["build"]
        build["script"] = expanded if isinstance(build["script"], list) else expanded[0]
