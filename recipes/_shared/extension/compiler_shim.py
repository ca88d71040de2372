"""Stands between a setup.py and the real compiler, and mends the command line.

Flags come from setup.py, from PyTorch and from conda's activation scripts; only here are they all in view.

Usage: compiler_shim.py SETTINGS_FILE ARGUMENT...
"""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path

HOST_COMPILER_FLAGS = ("-ccbin", "--compiler-bindir")
DRAFT_STANDARDS = {"0x": 11, "1y": 14, "1z": 17, "2a": 20, "2b": 23, "98": 0}
STANDARD = re.compile(r"--?std=(?:c|gnu)\+\+(\w+)")
SEARCH_FLAGS = ("-I", "-L", "-isystem", "-iquote", "-idirafter")
SEARCH_PATH = re.compile(f"({'|'.join(SEARCH_FLAGS)})(.+)")
CXX_SUFFIXES = (".cpp", ".cc", ".cxx", ".C", ".cu")


def without_host_compiler(arguments: list[str]) -> list[str]:
    """nvcc refuses -ccbin twice, and both PyTorch and some setup.py files add one from $CC."""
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
    return [*(a for a in arguments if not STANDARD.fullmatch(a)), f"-std=c++{max(int(asked), needed)}"]


def with_absolute_includes(arguments: list[str], source: str) -> list[str]:
    """ninja runs in a folder of its own, where an include path relative to setup.py means nothing."""
    return [f"-I{Path(source, a[2:])}" if a.startswith("-I") and a[2:] else a for a in arguments]


def inside_target(arguments: list[str], sysroot: str, own_folders: list[str]) -> list[str]:
    """In a cross-build, a system folder means the target's. The host's headers would be used in silence."""

    def moved(path: str) -> str:
        is_foreign = path.startswith("/") and not os.path.normpath(path).startswith((sysroot, *own_folders))
        return sysroot + path if is_foreign else path

    mended = []
    for index, argument in enumerate(arguments):
        joined = SEARCH_PATH.fullmatch(argument)
        if index and arguments[index - 1] in SEARCH_FLAGS:
            argument = moved(argument)
        elif joined:
            argument = joined.group(1) + moved(joined.group(2))
        mended.append(argument)
    return mended


def mend(arguments: list[str], settings: dict) -> list[str]:
    """The real command for what the build asked of the shim."""
    compiler, is_nvcc = settings["compiler"], "host_compiler" in settings
    if is_nvcc:
        arguments = without_host_compiler(arguments)
    if settings["sysroot"]:
        arguments = inside_target(arguments, settings["sysroot"], settings["own_folders"])
    if "-c" not in arguments:
        if is_nvcc and "--version" not in arguments and "-V" not in arguments:
            return [compiler, "-ccbin", settings["host_compiler"], *arguments]
        # nvcc names its temporary files in the symbol table, which would differ from build to build.
        return [compiler, *arguments, *(["-Wl,--strip-all"] if "-shared" in arguments else [])]

    arguments = with_absolute_includes(arguments, settings["source"])
    arguments += [f"-I{folder}" for folder in settings["last_includes"]]
    if any(argument.endswith(CXX_SUFFIXES) for argument in arguments):
        arguments = with_one_standard(arguments, settings["standard"])
        if settings["compat"]:
            # Last in the search path, so that the THC headers which PyTorch still has are its own.
            arguments += ["-isystem", settings["compat"], "-include", settings["compat"] + "/torch_compat.h"]
    if is_nvcc:
        host_flags = [part for flag in settings["host_flags"] for part in ("-Xcompiler", flag)]
        arguments = ["-ccbin", settings["host_compiler"], *arguments, *settings["nvcc_flags"], *host_flags]
    else:
        arguments += settings["host_flags"]
    return [*filter(None, [settings["cache"]]), compiler, *arguments]


if __name__ == "__main__":
    command = mend(sys.argv[2:], json.loads(Path(sys.argv[1]).read_text()))
    os.execv(command[0], command)
