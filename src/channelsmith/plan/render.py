"""Selectors and Jinja, as conda-build applies them to a meta.yaml. A recipe.yaml is turned into one."""

import ast
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError, TemplateSyntaxError, UndefinedError
from jinja2.sandbox import SandboxedEnvironment

from channelsmith.conda.platforms import Platform, host_platform
from channelsmith.plan.recipe import Recipe
from channelsmith.plan.recipe_yaml import read_recipe_yaml
from channelsmith.project import Project
from channelsmith.project.selectors import platform_names, select_lines
from channelsmith.project.stack import Stack
from channelsmith.project.variants import Pins
from channelsmith.util.errors import InputError, suggest
from channelsmith.util.files import read_text
from channelsmith.util.yamlio import MAX_BYTES, Document

SECTIONS = ("package", "source", "build", "requirements", "test", "about", "extra", "app")
PIN_LATER = "@pin_compatible"
_REQUIREMENTS = ("build", "host", "run", "run_constrained")
_DEFAULT_COMPILERS = {"c": "gcc", "cxx": "gxx", "fortran": "gfortran", "cuda": "cuda-nvcc"}
# Known only once the build runs, so the build script's shell expands them.
_SHELL_NAMES = ("PYTHON", "PREFIX", "BUILD_PREFIX", "SRC_DIR", "RECIPE_DIR", "SP_DIR", "CPU_COUNT")
# In a cross-build the host environment's Python cannot run here.
_BUILD_PYTHON = "$BUILD_PREFIX/bin/python"
_BARE_VERSION = re.compile(r"\S+ \d[\w.]*")


@cache
def _template(text: str) -> Template:
    return SandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True).from_string(text)


def _functions(pins: Pins, platform: Platform) -> dict[str, Callable[..., str]]:
    def toolchain_package(name: str, version_key: str) -> str:
        # Debian's toolchain is no conda package: the build is handed it through CC and CXX.
        if pins.get("toolchain") == "debian":
            return ""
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


def deferred_pin(spec: str) -> dict[str, Any] | None:
    """The bounds that a `pin_compatible` was given, if the spec came from one."""
    if PIN_LATER not in spec:
        return None
    call = ast.parse(spec.partition("@")[2], mode="eval").body
    assert isinstance(call, ast.Call)
    return {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}


def render_recipe(project: Project, name: str, stack: str, platform: Platform) -> Recipe:
    path = project.recipe_file(name)
    template, pins = read_text(path, MAX_BYTES), project.pins(stack, platform, name)
    if project.config.stacks[stack].native:
        recipe = _render(project, path, template, pins, platform, 0, is_native=True)
        # Other stacks and platforms share such a package, so no one stack can choose where it is built.
        if not (recipe.noarch or recipe.options.any_stack or recipe.options.convertible):
            return recipe
    return _render(project, path, template, pins, platform, 0, is_native=False)


def with_serial(project: Project, recipe: Recipe, platform: Platform, serial: int) -> Recipe:
    """The recipe as it was read, knowing the rising number of its build."""
    return _render(project, recipe.file, recipe.template, recipe.pins, platform, serial, recipe.is_native)


def _render(
    project: Project, path: Path, template: str, pins: Pins, platform: Platform, serial: int, is_native: bool
) -> Recipe:
    builder = platform if is_native else host_platform()
    names: dict[str, Any] = {**pins, **platform_names(platform), "build_platform": builder.subdir}
    if version := re.match(r"(\d+)\.(\d+)", pins.get("python", "")):
        names["py"] = int(version[1] + version[2])
        names[f"py{names['py']}"] = True
    shell = {variable: f"${variable}" for variable in _SHELL_NAMES}
    if platform != builder:
        shell["PYTHON"] = _BUILD_PYTHON
    context = names | shell | _functions(pins, platform)
    context |= {"environ": shell, "channel_name": project.config.name, "build_serial": serial}
    if path.name == "recipe.yaml":
        document = Document(template, path)
        meta = read_recipe_yaml(document, context)
    else:
        document = Document(_expand(select_lines(template, names, path), context, path), path)
        meta = document.data if isinstance(document.data, dict) else {}
    recipe = Recipe(path.parent, template, Stack.from_pins(pins, platform), meta, is_native, path.name)
    if not recipe.skipped:
        _check_shape(recipe, document)
        _add_cross_requirements(recipe)
        _pin_requirements(recipe)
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
    for within, known in (((), SECTIONS), (("requirements",), _REQUIREMENTS)):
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


def _add_cross_requirements(recipe: Recipe) -> None:
    """What a recipe needs when it is cross-built, so that it need not be written for that."""
    added = {}
    if _BUILD_PYTHON in str(recipe.section("build")) and "python" not in recipe.requirements("build"):
        added["build"] = [*recipe.requirements("build"), "python"]
    if recipe.pins.get("toolchain") == "debian" and recipe.compiles:
        added["run"] = [*recipe.requirements("run"), f"__glibc >={recipe.pins['c_stdlib_version']}"]
    recipe.meta["requirements"] = {**recipe.section("requirements"), **added}


def _pin_requirements(recipe: Recipe) -> None:
    """Spell out what conda-build implies: variant pins on bare names, and `1.2` meaning `1.2.*`."""
    # conda-build has versions of its own for these, which would be pins that stand nowhere in the project.
    versions = dict.fromkeys(("numpy", "perl", "lua", "r_base"), "*") | recipe.pins

    def pinned(spec: str, kind: str) -> str:
        spec = " ".join(spec.split())
        if kind in ("build", "host") and (version := versions.get(spec.replace("-", "_"))):
            spec = f"{spec} {version}"
        return f"{spec}.*" if _BARE_VERSION.fullmatch(spec) else spec

    recipe.meta["requirements"] = {
        kind: [pinned(spec, kind) for spec in recipe.requirements(kind)]
        for kind in _REQUIREMENTS
        if recipe.requirements(kind)
    }
    if specs := recipe.requirements("test"):
        recipe.meta["test"]["requires"] = [pinned(spec, "test") for spec in specs]
