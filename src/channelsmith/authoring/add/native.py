"""What a source compiles, for which devices, and how its setup.py is told which."""

import ast
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from channelsmith.authoring.add.build_systems import BuildSystem, read_build_system
from channelsmith.authoring.add.incomplete import EXTENSION_CLASSES
from channelsmith.authoring.add.prebuilt import Prebuilt
from channelsmith.authoring.add.tables import names, signs
from channelsmith.diagnose.check.preprocessor import Reach
from channelsmith.diagnose.check.tree import SourceTree, files_in
from channelsmith.plan.declared.modules import is_module_name
from channelsmith.plan.declared.script import Script, environment_read
from channelsmith.plan.declared.source_files import SourceFiles

Kind = Literal["python", "cpu", "cuda", "cpu-and-cuda"]

_HAS_PYTHON_ENTRY = re.compile(r"PYBIND11_MODULE|PyInit_")
_MODULE_NAME = re.compile(
    r"\b(?:(?:PYBIND11|NB)_MODULE\s*\(\s*|PyInit_)(?!TORCH_EXTENSION_NAME)(\w+)", re.ASCII
)
_PLAIN_WORD = re.compile(r"\w+", re.ASCII)


@dataclass(frozen=True)
class Switch:
    """An environment variable for setup.py. Without `accelerator`, it is set on every stack."""

    name: str
    value: str
    accelerator: str | None


@dataclass
class Native:
    kind: Kind
    # The compiled modules that Python can import on every stack.
    modules: list[str] = field(default_factory=list)
    own_names: set[str] = field(default_factory=set)
    switches: list[Switch] = field(default_factory=list)
    # The arguments of channelsmith-strip-cuda; None if the source needs no such help.
    cpu_preparation: list[str] | None = None
    has_cython: bool = False
    compiles_at_first_use: bool = False
    # True also where the source lacks the code of the extensions that its build describes.
    declares_extensions: bool = False
    # Conda packages that no Python requirement names: programs for the build, and C++ libraries.
    tools: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)


def prebuilt_native(wheel: Prebuilt) -> Native:
    if not wheel.binaries:
        return Native("python")
    kind: Kind = "cuda" if wheel.links_cuda else "cpu-and-cuda" if wheel.has_kernels else "cpu"
    return Native(kind, wheel.modules, own_names=set(wheel.modules))


def read_native(folder: Path, script: Script, tree: SourceTree, backend: str) -> Native:
    """Finds what the source compiles, with setuptools or another back end."""
    system = read_build_system(folder, tree, backend)
    files = SourceFiles(folder)
    builds_otherwise = bool(system) or "ext-modules" in files.text("pyproject.toml")
    builds_otherwise |= not backend.startswith(("setuptools", "flit"))
    own_python = [
        text for name, text in tree.python.items() if name != "setup.py" and not tree.is_aside(name)
    ]
    at_first_use = any(re.search(signs().compiles_at_first_use, text) for text in own_python)
    units = [name for name in tree.native if name.endswith((".c", ".cc", ".cpp", ".cxx", ".cu"))]
    has_cython = any(
        path.suffix == ".pyx" and not tree.is_aside(path.relative_to(folder).as_posix())
        for path in files_in(folder)
    )
    declares = any(map(script.uses, (*EXTENSION_CLASSES, "cythonize", "BuildExtension"))) or any(
        "ext_modules" in script.keywords(call) for call in script.calls("setup")
    )
    has_own_units = not all(map(tree.is_aside, units))
    if not (declares or (builds_otherwise and (has_own_units or has_cython) and not at_first_use)):
        return Native("python", compiles_at_first_use=at_first_use)

    code = [name for name in units if not name.endswith(".cu") or _has_gpu_code(tree, name)]
    if not (code or has_cython or system):
        return Native("python", compiles_at_first_use=at_first_use, declares_extensions=True)
    native = Native(
        "cpu", switches=_switches(script), has_cython=has_cython, compiles_at_first_use=at_first_use
    )
    native.declares_extensions, native.libraries = True, _libraries(tree)
    if system:
        return _with_build_system(native, system, tree, any(name.endswith(".cu") for name in tree.units))
    # setup.py may leave the choice of extension class to a helper module.
    text = "\n".join([tree.build.get("setup.py", ""), *(t for t in own_python if "CUDAExtension" in t)])
    has_kernels = any(
        name.endswith(".cu") and (not tree.is_aside(name) or "CUDAExtension" in text) for name in units
    )
    if has_kernels or script.uses("CUDAExtension"):
        _choose_devices(native, script, tree, text)
    if native.kind != "cuda" and native.cpu_preparation is None and _always_includes_cuda(folder):
        native.cpu_preparation = []
    _name_modules(native, script, tree)
    return native


def _has_gpu_code(tree: SourceTree, unit: str) -> bool:
    own, _ = tree.included_by(unit)
    return any(re.search(rf"{signs().gpu_code}|PYBIND11_MODULE", tree.native[name].code) for name in own)


def _libraries(tree: SourceTree) -> list[str]:
    outside = {header for unit in tree.units for header in tree.included_by(unit)[1]}
    return [
        package
        for pattern, packages in names().headers.items()
        if any(re.fullmatch(pattern, each) for each in outside)
        for package in packages.split()
    ]


def _with_build_system(native: Native, system: BuildSystem, tree: SourceTree, has_kernels: bool) -> Native:
    native.tools, native.libraries = system.tools, sorted({*native.libraries, *system.libraries})
    if has_kernels:
        native.kind = "cuda" if system.needs_cuda else "cpu-and-cuda"
    for name, values in system.options.items():
        for value, accelerator in zip(values, ("cuda", "cpu"), strict=True) if has_kernels else ():
            native.switches.append(Switch(f"CMAKE_DEFINE_{name}", value, accelerator))
    own = (file.code for name, file in tree.native.items() if not tree.is_aside(name))
    native.own_names = {name for code in own for name in _MODULE_NAME.findall(code) if name in system.text}
    if not any(name.endswith("__init__.py") and not tree.is_aside(name) for name in tree.python):
        native.modules = sorted(native.own_names)
    return native


def _choose_devices(native: Native, script: Script, tree: SourceTree, text: str) -> None:
    asks = bool(re.search(signs().asks_for_cuda, text)) or any(each.accelerator for each in native.switches)
    macros = sorted(
        {
            macro
            for name, file in tree.native.items()
            if not name.endswith((".cu", ".cuh")) and not tree.is_aside(name)
            for macro in re.findall(signs().cuda_macro, file.text)
        }
    )
    has_cpu_class = script.uses("CppExtension") or not script.uses("CUDAExtension")
    native.kind = "cpu-and-cuda"
    if has_cpu_class and asks:
        return
    if has_cpu_class and (constant := _cuda_constant(script)):
        native.cpu_preparation = ["--invert", constant]
    elif macros and not asks:
        native.cpu_preparation = [word for macro in macros for word in ("--undefine", macro)]
    else:
        native.kind = "cuda"


def _cuda_constant(script: Script) -> str | None:
    """A constant such as `CPU_ONLY = False`, which the author expects people to edit."""
    for node in script.module.body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=bool(value))):
                if name.isascii() and re.fullmatch(
                    signs().cuda_switch if value else signs().cpu_switch, name
                ):
                    return name
    return None


def _always_includes_cuda(folder: Path) -> bool:
    tree = SourceTree(folder, with_cuda=False)
    return any(
        reach is Reach.SURELY and re.fullmatch(signs().cuda_header, header)
        for name in tree.compiled
        for header, reach in tree.native[name].includes()
    )


def _compared_with(script: Script, read: ast.AST) -> str | None:
    """The text that the variable is tested for, as in `os.getenv("X", "no").lower() == "yes"`."""
    node = script.parents[read]
    while isinstance(node, ast.Attribute | ast.Call):
        node = script.parents[node]
    if not (isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.In)):
        return None
    value = script.value(node.comparators[0])
    first = value[0] if isinstance(value, list) and value else value
    return first if isinstance(first, str) and _PLAIN_WORD.fullmatch(first) else None


def _switches(script: Script) -> list[Switch]:
    found = []
    for node in script.nodes:
        if not (read := environment_read(node)) or not _PLAIN_WORD.fullmatch(name := read[0]):
            continue
        compared = _compared_with(script, node)
        on = compared if compared and compared.lower() not in ("0", "false", "off", "no") else "1"
        is_on = str(script.value(read[1])).lower() in ("1", "true", "on", "yes")
        if re.fullmatch(signs().source_build_switch, name) and not is_on:
            found.append(Switch(name, on, None))
        elif re.fullmatch(signs().cpu_switch, name):
            found.append(Switch(name, "0", "cuda") if is_on else Switch(name, on, "cpu"))
        elif re.fullmatch(signs().cuda_switch, name):
            found.append(Switch(name, "0", "cpu") if is_on else Switch(name, on, "cuda"))
    return list(dict.fromkeys(found))


def _name_modules(native: Native, script: Script, tree: SourceTree) -> None:
    calls: dict[str, list[ast.Call]] = {}
    for call in script.calls(*EXTENSION_CLASSES, *script.aliases(*EXTENSION_CLASSES)):
        name = script.value(call.args[0] if call.args else script.keywords(call).get("name"))
        if isinstance(name, str) and is_module_name(name):
            calls.setdefault(name, []).append(call)
    native.own_names = {name.partition(".")[0] for name in calls}
    # A library that only registers ops with PyTorch cannot be imported; its package loads it.
    if native.has_cython or any(_HAS_PYTHON_ENTRY.search(file.text) for file in tree.native.values()):
        native.modules = [
            name for name, made in calls.items() if made[1:] or not script.is_conditional(made[0])
        ]
