"""Selectors and Jinja, as conda-build applies them to a meta.yaml."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError, TemplateSyntaxError, UndefinedError
from jinja2.sandbox import SandboxedEnvironment

from channelsmith.errors import InputError, suggest
from channelsmith.files import read_text
from channelsmith.plan.recipe import Recipe
from channelsmith.platforms import Platform
from channelsmith.project import Project
from channelsmith.project.selectors import platform_names, select_lines
from channelsmith.project.variants import Pins
from channelsmith.yamlio import MAX_BYTES, Document

SECTIONS = ("package", "source", "build", "requirements", "test", "about", "extra", "app")
_REQUIREMENTS = ("build", "host", "run", "run_constrained")
_DEFAULT_COMPILERS = {"c": "gcc", "cxx": "gxx", "fortran": "gfortran", "cuda": "cuda-nvcc"}
# Known only once the build runs, so the build script's shell expands them.
_SHELL_NAMES = ("PYTHON", "PREFIX", "BUILD_PREFIX", "SRC_DIR", "RECIPE_DIR", "SP_DIR", "CPU_COUNT")
_BARE_VERSION = re.compile(r"\S+ \d[\w.]*")


@cache
def _template(text: str) -> Template:
    return SandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True).from_string(text)


def _functions(pins: Pins, platform: Platform) -> dict[str, Callable[..., str]]:
    def toolchain_package(name: str, version_key: str) -> str:
        return f"{name}_{platform.subdir} {pins.get(version_key, '')}".strip()

    def compiler(language: str) -> str:
        name = pins.get(f"{language}_compiler") or _DEFAULT_COMPILERS.get(language, language)
        return toolchain_package(name, f"{language}_compiler_version")

    def stdlib(language: str) -> str:
        return toolchain_package(pins.get(f"{language}_stdlib", "sysroot"), f"{language}_stdlib_version")

    def pin_compatible(name: str, **bounds: object) -> str:
        # It depends on the solved host environment, so it is handed on to conda-build.
        arguments = "".join(f", {key}={value!r}" for key, value in bounds.items())
        return f"{name} {PIN_LATER}({name!r}{arguments})"

    return {"compiler": compiler, "stdlib": stdlib, "pin_compatible": pin_compatible}


PIN_LATER = "@pin_compatible"


def render_recipe(project: Project, name: str, stack: str, platform: Platform, serial: int = 0) -> Recipe:
    """`serial` is the rising number of the build, for a recipe that writes its own build string."""
    path = project.recipes / name / "meta.yaml"
    template = read_text(path, MAX_BYTES)
    pins = project.pins(stack, platform, name)
    names: dict[str, Any] = {**pins, **platform_names(platform)}
    if version := re.match(r"(\d+)\.(\d+)", pins.get("python", "")):
        names["py"] = int(version[1] + version[2])
        names[f"py{names['py']}"] = True
    shell = {variable: f"${variable}" for variable in _SHELL_NAMES}
    context = names | shell | _functions(pins, platform)
    context |= {"environ": shell, "channel_name": project.config.name, "build_serial": serial}
    try:
        text = _template(select_lines(template, names, path)).render(context)
    except TemplateSyntaxError as error:
        raise InputError(f"{path}:{error.lineno}: {error.message}") from error
    except UndefinedError as error:
        unknown = str(error).split("'")[1] if "'" in str(error) else ""
        raise InputError(f"{path}: {error}", suggest(unknown, context)) from error
    except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
        raise InputError(f"{path}: the template fails on the stack {stack}: {error}") from error
    document = Document(text, path)
    recipe = Recipe(path.parent, template, pins, document.data if isinstance(document.data, dict) else {})
    if not recipe.skipped:
        _check_shape(recipe, document)
        _pin_requirements(recipe)
    return recipe


def _check_shape(recipe: Recipe, document: Document) -> None:
    if "outputs" in recipe.meta:
        raise InputError(
            f"{document.where('outputs')}: recipes with several outputs are not supported",
            "Write one recipe folder for each package.",
        )
    for within, known in (((), SECTIONS), (("requirements",), _REQUIREMENTS)):
        for key in recipe.section(*within):
            if key not in known:
                raise InputError(f"{document.where(*within, key)}: unknown key '{key}'", suggest(key, known))
    for key, pattern in (("name", r"[a-z0-9_][a-z0-9_.-]*"), ("version", r"[\w.+!]+")):
        value = recipe.section("package").get(key)
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise InputError(f"{document.where('package', key)}: package/{key} is missing or not valid")


def _pin_requirements(recipe: Recipe) -> None:
    """Spell out what conda-build implies: variant pins on bare names, and `1.2` meaning `1.2.*`."""

    def pinned(spec: str, kind: str) -> str:
        spec = " ".join(spec.split())
        if kind in ("build", "host") and (version := recipe.pins.get(spec.replace("-", "_"))):
            spec = f"{spec} {version}"
        return f"{spec}.*" if _BARE_VERSION.fullmatch(spec) else spec

    recipe.meta["requirements"] = {
        kind: [pinned(spec, kind) for spec in recipe.requirements(kind)]
        for kind in _REQUIREMENTS
        if recipe.requirements(kind)
    }
    if specs := recipe.requirements("test"):
        recipe.meta["test"]["requires"] = [pinned(spec, "test") for spec in specs]
