"""A recipe's requirements: the stack's compilers, what the build logic brings, and the pins on bare names."""

import ast
import re
from collections.abc import Sequence
from typing import Any

from channelsmith.conda.specs import spec_name
from channelsmith.plan.build_logic import Command
from channelsmith.plan.recipe import BUILD_PYTHON, Recipe
from channelsmith.project.stack import CONDA_FORGE_CUDA, CUDATOOLKIT_DEV, Stack
from channelsmith.project.variants import FILE_NAME
from channelsmith.util.errors import InputError

KINDS = ("build", "host", "run", "run_constrained")
PIN_LATER = "@pin_compatible"

_DEFAULT_COMPILERS = {"c": "gcc", "cxx": "gxx", "fortran": "gfortran", "cuda": "cuda-nvcc"}
_BARE_VERSION = re.compile(r"\S+ \d[\w.]*")


def _toolchain_package(stack: Stack, name: str, version_key: str) -> str:
    # Debian's toolchain is no conda package: the build is handed it through CC and CXX.
    return (
        "" if stack.is_debian else f"{name}_{stack.platform.subdir} {stack.pins.get(version_key, '')}".strip()
    )


def compiler(stack: Stack, language: str) -> str:
    name = stack.pins.get(f"{language}_compiler") or _DEFAULT_COMPILERS.get(language, language)
    return _toolchain_package(stack, name, f"{language}_compiler_version")


def stdlib(stack: Stack, language: str) -> str:
    name = stack.pins.get(f"{language}_stdlib", "sysroot")
    return _toolchain_package(stack, name, f"{language}_stdlib_version")


def pin_compatible(name: str, **bounds: object) -> str:
    """This pin depends on the solved host environment, so it is marked for the engine to work out."""
    arguments = "".join(f", {key}={value!r}" for key, value in bounds.items())
    return f"{name} {PIN_LATER}({name!r}{arguments})"


def deferred_pin(spec: str) -> dict[str, Any] | None:
    """The bounds that a `pin_compatible` was given, if the spec came from one."""
    if PIN_LATER not in spec:
        return None
    call = ast.parse(spec.partition("@")[2], mode="eval").body
    assert isinstance(call, ast.Call)
    return {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}


def solvable(spec: str) -> str:
    """A requirement as a plain conda spec, without a pin that the engine has yet to work out."""
    return spec.partition(f" {PIN_LATER}")[0]


def required_name(spec: str) -> str:
    return spec_name(solvable(spec))


def complete_requirements(recipe: Recipe, channel_name: str) -> None:
    """Write into `recipe.meta` all that its requirements imply."""
    listed = {kind: recipe.requirements(kind) for kind in KINDS}
    try:
        for spec in (*(spec for specs in listed.values() for spec in specs), *recipe.requirements("test")):
            required_name(spec)
    except InputError as error:
        raise InputError(f"{recipe.file}: {error.message}") from error
    if Command.BUILD_EXTENSION in recipe.logic.calls:
        for kind, implied in _extension_requirements(recipe, channel_name).items():
            listed[kind] = _merged(listed[kind], implied)
    # With these two, a recipe need not be written for cross-builds.
    script = str(recipe.section("build")) + (recipe.python if recipe.logic.calls else "")
    if BUILD_PYTHON in script and "python" not in listed["build"]:
        listed["build"].append("python")
    if recipe.stack.is_debian and recipe.compiles:
        listed["run"].append(f"__glibc >={_pinned(recipe.stack, 'c_stdlib_version')}")
    recipe.meta["requirements"] = {
        kind: [_with_pin(recipe.stack, spec, kind) for spec in specs]
        for kind, specs in listed.items()
        if specs
    }
    if specs := recipe.requirements("test"):
        recipe.meta["test"]["requires"] = [_with_pin(recipe.stack, spec, "test") for spec in specs]


def _pinned(stack: Stack, key: str) -> str:
    if stack.pins.get(key, "None") == "None":
        raise InputError(f"the stack {stack.name} has no {key} pin", f"Give it one in {FILE_NAME}.")
    return stack.pins[key]


def _cuda_compiler(stack: Stack) -> str:
    """Empty where nvcc is no conda package: a site's own, or Debian's."""
    provider, version = _pinned(stack, "cuda_provider"), _pinned(stack, "cuda_compiler_version")
    packages = {CONDA_FORGE_CUDA: compiler(stack, "cuda"), CUDATOOLKIT_DEV: f"cudatoolkit-dev {version}.*"}
    return packages.get(provider, "")


def _extension_requirements(recipe: Recipe, channel_name: str) -> dict[str, list[str]]:
    stack = recipe.stack
    nvcc = _cuda_compiler(stack) if recipe.compiles_cuda else ""
    tools = [compiler(stack, "c"), compiler(stack, "cxx"), stdlib(stack, "c"), nvcc, "ninja"]
    return {
        "build": list(filter(None, tools)),
        "host": ["python", f"{channel_name}-devel * {stack.name}_*"],
        "run": ["python"],
    }


def _merged(own: Sequence[str], implied: Sequence[str]) -> list[str]:
    """The recipe's own spec of a package wins. Its order is kept, since a lock is made for that order."""
    merged, position = list(own), 0
    for spec in implied:
        names = list(map(required_name, merged))
        if spec_name(spec) in names:
            position = names.index(spec_name(spec))
        else:
            merged.insert(position, spec)
        position += 1
    return merged


def _with_pin(stack: Stack, spec: str, kind: str) -> str:
    """Spell out what conda-build implies: variant pins on bare names, and `1.2` meaning `1.2.*`."""
    spec = " ".join(spec.split())
    key = spec.replace("-", "_")
    # conda-build has versions of its own for these, which would be pins that stand nowhere in the project.
    version = stack.pins.get(key, "*" if key in ("numpy", "perl", "lua", "r_base") else "")
    if kind in ("build", "host") and version:
        spec = f"{spec} {version}"
    return f"{spec}.*" if _BARE_VERSION.fullmatch(spec) else spec
