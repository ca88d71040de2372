"""Completes a rendered recipe's requirements: the stack's toolchain and PyTorch, and what our logic needs."""

import ast
import re
from collections.abc import Sequence
from typing import Any

from channelsmith.conda.specs import spec_name
from channelsmith.plan.build_logic import Command
from channelsmith.plan.pytorch import StacksPyTorch
from channelsmith.plan.recipe import BUILD_PYTHON, Recipe
from channelsmith.project import Project
from channelsmith.project.stack import CONDA_FORGE_CUDA, CUDATOOLKIT_DEV, Stack
from channelsmith.project.variants import FILE_NAME
from channelsmith.util.errors import InputError
from channelsmith.util.versions import parse_version

KINDS = ("build", "host", "run", "run_constrained")
# A pin that the engine works out during the build, as in `numpy @pin_compatible('numpy', max_pin='x.x')`.
DEFERRED_PIN = re.compile(r"(\S+) @(pin_compatible|pin_subpackage)(\(.*\))")

_DEFAULT_COMPILERS = {"c": "gcc", "cxx": "gxx", "fortran": "gfortran", "cuda": "cuda-nvcc"}
# nvcc for the machine that builds, without a host compiler.
_NVCC_ALONE = "cuda-nvcc-impl"
_BARE_VERSION = re.compile(r"\S+ \d[\w.]*")
_NO_SPACE = re.compile(r"^([\w.-]+)(?=[<>!~]|==)")


def _package_name(stack: Stack, language: str, part: str) -> str:
    default = _DEFAULT_COMPILERS.get(language, language) if part == "compiler" else "sysroot"
    return f"{stack.pins.get(f'{language}_{part}') or default}_{stack.platform.subdir}"


def _toolchain_package(stack: Stack, language: str, part: str = "compiler") -> str:
    # Debian's toolchain is no conda package: the build is handed it through CC and CXX.
    version = stack.pins.get(f"{language}_{part}_version", "")
    return "" if stack.is_debian else f"{_package_name(stack, language, part)} {version}".strip()


def deferred_pin(spec: str) -> tuple[str, list[Any], dict[str, Any]] | None:
    """The function that is to work out the spec, with the arguments that follow the package's name."""
    if not (match := DEFERRED_PIN.match(spec)):
        return None
    call = ast.parse(f"pin{match[3]}", mode="eval").body
    assert isinstance(call, ast.Call)
    options = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
    return match[2], [ast.literal_eval(each) for each in call.args[1:]], options


def solvable(spec: str) -> str:
    """A requirement as a plain conda spec, without a pin that the engine has yet to work out."""
    return spec.partition(" @pin_")[0]


def required_name(spec: str) -> str:
    return spec_name(solvable(spec))


def complete_requirements(project: Project, recipe: Recipe) -> None:
    """Write into `recipe.meta` all that its requirements imply. `recipe` is one stage of a whole."""
    listed = {kind: list(map(_spelled_out, recipe.requirements(kind))) for kind in KINDS}
    tests = [list(map(_spelled_out, specs)) for specs in recipe.test_environments]
    try:
        for spec in (spec for specs in (*listed.values(), *tests) for spec in specs):
            required_name(spec)
    except InputError as error:
        raise InputError(f"{recipe.file}: {error.message}") from error
    _use_stacks_toolchain(recipe, listed)
    if Command.BUILD_EXTENSION in recipe.logic.calls:
        for kind, implied in _extension_requirements(recipe, project.config.name).items():
            listed[kind] = _merged(listed[kind], list(map(_spelled_out, implied)))
    if recipe.python == BUILD_PYTHON and not recipe.stack.is_debian:
        _cross_against_pytorch(recipe, listed)
    pytorch = StacksPyTorch(project, recipe)
    pytorch.bind(listed)
    # With these, a recipe need not be written for cross-builds.
    script = str(recipe.section("build")) + (recipe.python if recipe.logic.calls else "")
    tools = ["python"] * (BUILD_PYTHON in script)
    if recipe.compiles_itself and "python" in map(required_name, listed["host"]):
        tools = [*["python"] * (recipe.python == BUILD_PYTHON), "ninja"]
    present = {recipe.name, *map(required_name, listed["build"])}
    listed["build"] += [
        _python(recipe) if name == "python" else name for name in tools if name not in present
    ]
    if recipe.stack.is_debian and recipe.compiles:
        listed["run"].append(f"__glibc >={_pinned(recipe.stack, 'c_stdlib_version')}")
    # In place, as an output shares its sections with the whole recipe.
    section = recipe.meta.setdefault("requirements", {})
    section.clear()
    section |= {kind: specs for kind, specs in listed.items() if specs}
    test = recipe.meta.get("test", {})
    if test.get("environments"):
        test["environments"] = list(map(pytorch.replaced, tests))
    elif tests[0]:
        test["requires"] = pytorch.replaced(tests[0])


def _python(recipe: Recipe) -> str:
    return _spelled_out(f"python {recipe.stack.python or ''}")


def _use_stacks_toolchain(recipe: Recipe, listed: dict[str, list[str]]) -> None:
    """Notes which compilers the recipe names, and replaces those that the stack has from elsewhere."""
    stack = recipe.stack
    names = {_package_name(stack, language, "compiler"): language for language in _DEFAULT_COMPILERS}
    found = {names.get(required_name(spec)) for spec in listed["build"]}
    recipe.languages.update(each for each in _DEFAULT_COMPILERS if each in found)
    replacements = {}
    if stack.is_debian:
        unused = (*names, _package_name(stack, "c", "stdlib"), *_for_cross_python(stack))
        replacements = dict.fromkeys(unused, "")
        if "numpy" not in stack.pins:
            listed["host"] = ["numpy *" if spec == "numpy 1.*" else spec for spec in listed["host"]]
    elif "cuda" in recipe.languages and stack.cuda_provider not in (None, CONDA_FORGE_CUDA):
        replacements = {_package_name(stack, "cuda", "compiler"): _cuda_compiler(stack)}
    listed["build"] = [
        each for spec in listed["build"] if (each := replacements.get(required_name(spec), spec))
    ]


def _for_cross_python(stack: Stack) -> tuple[str, ...]:
    """The build requirements that are of no use where the target's own Python runs under an emulator."""
    return (f"cross-python_{stack.platform.subdir}", "pytorch", "libtorch", "torchvision")


def _cross_against_pytorch(recipe: Recipe, listed: dict[str, list[str]]) -> None:
    """The target's own PyTorch runs the build, and brings the CUDA libraries to link with.

    So the build machine's nvcc is enough, and no channel has to serve a CUDA toolkit for the target.
    """
    stack = recipe.stack
    torch = {"pytorch", "libtorch", stack.pytorch_package}
    in_host = set(map(required_name, listed["host"]))
    if not (recipe.is_extension or ("python" in in_host and in_host & torch)):
        return
    listed["build"] = [
        spec for spec in listed["build"] if required_name(spec) not in _for_cross_python(stack)
    ]
    for position, spec in enumerate(listed["build"]):
        if required_name(spec) == _package_name(stack, "cuda", "compiler"):
            version = _pinned(stack, "cuda_compiler_version")
            listed["build"][position] = nvcc_spec(stack, is_cross=True)
            # What the compiler's own package would have exported.
            listed["run"].append(f"cuda-version >={version},<{parse_version(version)[0] + 1}")


def _pinned(stack: Stack, key: str) -> str:
    if stack.pins.get(key, "None") == "None":
        raise InputError(f"the stack {stack.name} has no {key} pin", f"Give it one in {FILE_NAME}.")
    return stack.pins[key]


def _cuda_compiler(stack: Stack) -> str:
    """Empty where nvcc is no conda package: a site's own, or Debian's."""
    provider, version = _pinned(stack, "cuda_provider"), _pinned(stack, "cuda_compiler_version")
    packages = {
        CONDA_FORGE_CUDA: _toolchain_package(stack, "cuda"),
        CUDATOOLKIT_DEV: f"cudatoolkit-dev {version}.*",
    }
    return packages.get(provider, "")


def nvcc_spec(stack: Stack, *, is_cross: bool = False) -> str:
    """The package with which an extension's CUDA code is compiled. Empty where nvcc is no conda package."""
    if is_cross and stack.cuda_provider == CONDA_FORGE_CUDA:
        return f"{_NVCC_ALONE} {_pinned(stack, 'cuda_compiler_version')}.*"
    return _spelled_out(_cuda_compiler(stack))


def compiler_specs(stack: Stack) -> list[str]:
    """The stack's C compiler, C++ compiler and sysroot. Each is empty where it is no conda package."""
    parts = (("c", "compiler"), ("cxx", "compiler"), ("c", "stdlib"))
    return [_spelled_out(_toolchain_package(stack, *each)) for each in parts]


def _extension_requirements(recipe: Recipe, channel_name: str) -> dict[str, list[str]]:
    stack = recipe.stack
    nvcc = _cuda_compiler(stack) if recipe.compiles_cuda else ""
    return {
        "build": list(filter(None, [*compiler_specs(stack), nvcc, "ninja"])),
        "host": [_python(recipe), f"{channel_name}-devel * {stack.name}_*"],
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


def _spelled_out(spec: str) -> str:
    """In the spelling that every solver reads as conda-build does: there, `1.2` means `1.2.*`."""
    spec = _NO_SPACE.sub(r"\1 ", " ".join(spec.split()))
    return f"{spec}.*" if _BARE_VERSION.fullmatch(spec) else spec
