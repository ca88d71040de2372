"""Stands between a setup.py and the real compiler, and corrects the command line.

Flags come from setup.py, from PyTorch and from conda's activation scripts; only here are they all in view.

Usage: compiler_shim.py SETTINGS_FILE ARGUMENT...
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from architectures import with_architectures, without_architectures
from cpu_slots import own_core
from leading_headers import leading_headers
from spellings import in_one_spelling
from unseen_inputs import unseen_inputs

HOST_COMPILER_FLAGS = ("-ccbin", "--compiler-bindir")
DRAFT_STANDARDS = {"0x": 11, "1y": 14, "1z": 17, "2a": 20, "2b": 23, "2c": 26, "98": 0}
STANDARD = re.compile(r"--?std=(?:c|gnu)\+\+(\w+)")
THREADS = re.compile(r"--threads(=.*)?|-t(=?\d+)?")
SEARCH_FLAGS = ("-I", "-L", "-isystem", "-iquote", "-idirafter")
SEARCH_PATH = re.compile(f"({'|'.join(SEARCH_FLAGS)})([^=].*)")
# With these, a file's first lines do not tell which headers come first.
ORDER_FLAGS = ("-include", "--include", "-imacros", "-iquote", "-x")
BUILD_SYSTEM_FILES = ("CMakeFiles", "meson-private")
MACHINES_CUDA = re.compile(r"^/usr/local/cuda[\d.-]*(?=/)")
CXX_SUFFIXES = (".cpp", ".cc", ".cxx", ".C", ".cu")


def without_host_compiler(arguments: list[str]) -> list[str]:
    """Drops -ccbin. nvcc refuses it twice, and both PyTorch and some setup.py files add it."""
    kept, remaining = [], iter(arguments)
    for argument in remaining:
        if argument in HOST_COMPILER_FLAGS:
            next(remaining, None)
        elif argument.partition("=")[0] not in HOST_COMPILER_FLAGS:
            kept.append(argument)
    return kept


def with_one_standard(arguments: list[str], needed: int) -> list[str]:
    """Exactly one -std, no older than PyTorch's headers need.

    It is never a GNU dialect: on POWER that brings in __ieee128, which nvcc cannot parse.
    """
    named = [match.group(1) for match in map(STANDARD.fullmatch, arguments) if match]
    asked = DRAFT_STANDARDS.get(named[-1], named[-1]) if named else 0
    chosen = f"-std=c++{max(int(asked), needed)}"
    # nvcc's host compiler must read the file as nvcc did.
    kept = [STANDARD.sub(chosen, a) if a.startswith("-Xcompiler=") else a for a in arguments]
    return [*(a for a in kept if not STANDARD.fullmatch(a)), chosen]


def with_absolute_includes(arguments: list[str], source: str) -> list[str]:
    """Makes include paths absolute, as PyTorch runs ninja in another folder than setup.py."""
    here = Path.cwd()
    # CMake and Meson know where they run the compiler.
    if any((folder / name).exists() for folder in (here, *here.parents) for name in BUILD_SYSTEM_FILES):
        return with_search_paths(arguments, lambda path: os.path.normpath(here / path))
    arguments = [
        # A file that is not there is looked for in the search path.
        str(Path(source, each)) if before == "-include" and Path(source, each).is_file() else each
        for before, each in zip(["", *arguments], arguments)
    ]
    return with_search_paths(arguments, lambda path: str(Path(source, path)))


def with_search_paths(arguments: list[str], moved: Callable[[str], str]) -> list[str]:
    result = []
    for index, argument in enumerate(arguments):
        joined = SEARCH_PATH.fullmatch(argument)
        if index and arguments[index - 1] in SEARCH_FLAGS:
            argument = moved(argument)
        elif joined:
            argument = joined.group(1) + moved(joined.group(2))
        result.append(argument)
    return result


def inside_target(arguments: list[str], sysroot: str, own_folders: list[str]) -> list[str]:
    """Moves system paths into the target's sysroot, so that no host header is used unnoticed."""

    def moved(path: str) -> str:
        is_foreign = path.startswith("/") and not os.path.normpath(path).startswith((sysroot, *own_folders))
        return sysroot + path if is_foreign else path

    return with_search_paths(arguments, moved)


def portable(arguments: list[str], scratch: str, links: dict[str, str]) -> list[str]:
    """Name folders by way of the links in `scratch`, which read the same in every build folder."""
    near = os.path.relpath(scratch)
    places = {scratch: near, **{folder: f"{near}/{name}" for name, folder in links.items()}}

    def moved(path: str) -> str:
        folder = next((folder for folder in places if f"{path}/".startswith(f"{folder}/")), None)
        return places[folder] + path[len(folder) :] if folder else path

    return with_search_paths([moved(argument) for argument in arguments], moved)


def steady_symbols(arguments: list[str], settings: dict) -> list[str]:
    """Flags that stop nvcc from naming private symbols after the file's path, or at random."""
    files = [os.path.relpath(a, settings["source"]) for a in arguments if a.endswith(".cu")]
    if len(files) != 1 or settings["cuda_major"] < 12:
        return []
    name = re.sub(r"\W", "_", files[0])
    flags = [f"{stage}=--orig_src_path_name={name}" for stage in ("-Xcudafe", "-Xcicc")]
    return [*flags, f"--frandom-seed={name}"] if settings["cuda_major"] >= 13 else flags


def thread_flags(arguments: list[str], settings: dict) -> list[str]:
    """nvcc's --threads, unless the source or the recipe already gives a number."""
    is_given = any(map(THREADS.fullmatch, [*arguments, *settings["nvcc_flags"]]))
    return [] if is_given or settings["cuda_major"] < 12 else [f"--threads={settings['threads']}"]


def needing_torch_cuda(arguments: list[str]) -> list[str]:
    """Keeps the link to libtorch_cuda, which conda's --as-needed drops if a module calls none of it.

    A module with kernels then names the PyTorch that it needs, as it does when pip builds it.
    """
    kept = ["-Wl,--push-state,--no-as-needed", "-ltorch_cuda", "-Wl,--pop-state"]
    return [word for argument in arguments for word in (kept if argument == kept[1] else [argument])]


def precompile_request(arguments: list[str], settings: dict) -> dict | None:
    """What precompiled.py needs to know, for a C++ file that starts with PyTorch's headers."""
    files = [argument for argument in arguments if argument.endswith(CXX_SUFFIXES)]
    if len(files) != 1 or any(argument.startswith(ORDER_FLAGS) for argument in arguments):
        return None
    own_folders = [a[2:] for a in arguments if f"{a}/".startswith(f"-I{settings['source']}/")]
    headers = leading_headers(Path(files[0]), [Path(folder) for folder in own_folders])
    return (
        {
            "headers": headers,
            "own_folders": own_folders,
            "source": settings["source"],
            "scratch": settings["scratch"],
            "toolchain": settings["links"].get("toolchain"),
            "cache": settings["header_cache"],
        }
        if headers
        else None
    )


def cache_variables(arguments: list[str], settings: dict, request: dict | None) -> dict[str, str]:
    cuda_files = [Path(argument) for argument in arguments if argument.endswith(".cu")]
    unseen = unseen_inputs(Path(settings["source"]), Path(settings["links"]["prefix"]), cuda_files)
    unseen_file = Path(settings["scratch"], f"unseen-{os.getpid()}")
    unseen_file.write_text(unseen)
    variables = {"CCACHE_EXTRAFILES": str(unseen_file)}
    if "-MD" in arguments:
        # The compiler lists the headers, so ccache need not preprocess the file to learn them.
        variables["CCACHE_DEPEND"] = "1"
    if request and request["cache"]:
        request = {**request, "unseen": unseen}
        variables.update(CCACHE_PREFIX=settings["precompiler"], PRECOMPILE_REQUEST=json.dumps(request))
    return variables


def real_command(arguments: list[str], settings: dict) -> tuple[list[str], dict[str, str]]:
    """The real command for what the build asked of the shim, and the variables that it needs."""
    compiler, is_nvcc = settings["compiler"], "host_compiler" in settings
    arguments = in_one_spelling(arguments, is_nvcc)
    if is_nvcc:
        arguments = with_architectures(without_host_compiler(arguments), settings.get("architectures", ""))
    elif "-c" in arguments:
        # A setup.py may give one list of flags to both compilers.
        arguments = without_architectures(arguments)
    arguments = with_search_paths(
        arguments, lambda path: MACHINES_CUDA.sub(lambda _: f"{settings['scratch']}/cuda", path)
    )
    if settings["sysroot"]:
        arguments = inside_target(arguments, settings["sysroot"], settings["own_folders"])
    if "-c" not in arguments:
        if is_nvcc and "--version" not in arguments and "-V" not in arguments:
            return [compiler, "-ccbin", settings["host_compiler"], *arguments], {}
        arguments = arguments if is_nvcc else needing_torch_cuda(arguments)
        # nvcc names its temporary files in the symbol table, which would differ from build to build.
        return [compiler, *arguments, *(["-Wl,--strip-all"] if "-shared" in arguments else [])], {}

    arguments = with_absolute_includes(arguments, settings.get("project", settings["source"]))
    arguments += [f"-I{folder}" for folder in settings["last_includes"]]
    if is_nvcc:
        arguments += steady_symbols(arguments, settings) + thread_flags(arguments, settings)
    request = None if is_nvcc else precompile_request(arguments, settings)
    if request:
        # They stay first, ahead of torch-compat, whether or not they come precompiled.
        arguments += [part for name in request["headers"] for part in ("-include", name)]
    if any(argument.endswith(CXX_SUFFIXES) for argument in arguments):
        arguments = with_one_standard(arguments, settings["standard"])
        if settings["compat"]:
            # Last in the search path, so that the THC headers which PyTorch still has are its own.
            arguments += ["-isystem", settings["compat"], "-include", settings["compat"] + "/torch_compat.h"]
    arguments = portable(arguments, settings["scratch"], settings["links"])
    renamed = {folder: f"/{name}" for name, folder in settings["links"].items()}
    renamed[os.path.relpath(settings["scratch"])] = ""
    # Debug information would only be stripped again.
    host_flags = ["-g0", *(f"-ffile-prefix-map={old}={new}" for old, new in renamed.items())]
    if is_nvcc:
        passed_on = [f"-Xcompiler={flag}" for flag in host_flags]
        arguments = ["-ccbin", settings["host_compiler"], *arguments, *settings["nvcc_flags"], *passed_on]
    else:
        # -MMD would leave the system's headers out of the list that the cache goes by.
        arguments = ["-MD" if argument == "-MMD" else argument for argument in arguments] + host_flags
    if not settings["cache"]:
        return [compiler, *arguments], {}
    return [settings["cache"], compiler, *arguments], cache_variables(arguments, settings, request)


if __name__ == "__main__":
    command, added = real_command(sys.argv[2:], json.loads(Path(sys.argv[1]).read_text()))
    with own_core() if "-c" in command else nullcontext():
        os.execve(command[0], command, {**os.environ, **added})
