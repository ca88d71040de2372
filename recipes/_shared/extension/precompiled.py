"""Compile one C++ file, with its leading headers precompiled where that pays.

ccache runs this on a miss, so its keys know nothing of it. The object is the same either way.

Usage: precompiled.py COMPILER ARGUMENT...    with compiler_shim.py's request in $PRECOMPILE_REQUEST
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path

from leading_headers import leading_headers

HOST_SUFFIXES = (".cpp", ".cc", ".cxx", ".C")
# Precompiling costs a little more than one file, and then saves half of each.
FEWEST_FILES = 3
OUTPUT_FLAGS = ("-o", "-MF", "-MT", "-MQ")
SEARCH_FLAGS = ("-I", "-isystem", "-iquote", "-idirafter")


def flags_for_header(arguments: list[str]) -> list[str]:
    """Without what belongs to one file or module. GCC itself refuses a header that the rest would change."""
    kept, remaining = [], iter(arguments)
    for argument in remaining:
        if argument in (*OUTPUT_FLAGS, "-include"):
            next(remaining)
        elif not argument.startswith(("-M", "-DTORCH_EXTENSION_NAME=")) and argument != "-c":
            kept.append(argument)
    return [argument for argument in kept if not argument.endswith(HOST_SUFFIXES)]


def key_of(compiler: str, flags: list[str], text: str, toolchain: str) -> str | None:
    """Of all that the headers expand to, so that a header which hides another cannot go unnoticed."""
    expanded = subprocess.run(
        [compiler, *flags, "-E", "-dD", "-fno-working-directory", "-x", "c++", "-"],
        input=text.encode(),
        capture_output=True,
    )
    if expanded.returncode:
        return None
    version = subprocess.check_output([compiler, "--version"])
    options = [
        flag
        for before, flag in zip(["", *flags], flags)
        if before not in SEARCH_FLAGS and not flag.startswith(SEARCH_FLAGS) and "-prefix-map=" not in flag
    ]
    content = expanded.stdout.replace(toolchain.encode(), b"") if toolchain else expanded.stdout
    return hashlib.sha256(repr((version, options)).encode() + content).hexdigest()[:32]


def pays(request: dict) -> bool:
    """Files that are compiled side by side all start before the header is ready."""
    own_folders = [Path(folder) for folder in request["own_folders"]]
    files = [path for path in Path(request["source"]).rglob("*") if path.suffix in HOST_SUFFIXES]
    alike = sum(leading_headers(file, own_folders) == request["headers"] for file in files)
    return alike >= FEWEST_FILES and alike > int(os.environ.get("MAX_JOBS", "1"))


def precompile(command: list[str], target: Path) -> None:
    """Unless somebody else is at it: compiling without it is quicker than waiting."""
    with target.with_suffix(".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return
        unfinished = target.with_suffix(".unfinished")
        if not target.exists() and subprocess.run([*command, "-w", "-o", str(unfinished)]).returncode == 0:
            unfinished.replace(target)


def precompiled_header(command: list[str], request: dict) -> Path | None:
    """A header to include first. GCC takes the .gch beside it if that fits, and else its own text."""
    compiler, flags = command[0], flags_for_header(command[1:])
    text = "".join(f"#include <{name}>\n" for name in request["headers"])
    key = key_of(compiler, flags, text, request["toolchain"])
    if not key:
        return None
    header = Path(request["scratch"], f"leading-{uuid.uuid4().hex}.h")
    header.write_text(text)
    cached = Path(request["cache"], f"{key}.gch")
    try:
        if not cached.exists() and pays(request):
            precompile([compiler, *flags, "-x", "c++-header", str(header)], cached)
        # The cache drops what was used longest ago.
        os.utime(cached)
    except OSError:
        return None
    header.with_suffix(".h.gch").symlink_to(cached)
    return header


def compile_file(command: list[str], request: dict) -> int:
    header = precompiled_header(command, request)
    if header:
        quick = subprocess.run([command[0], "-include", str(header), *command[1:]], stderr=subprocess.PIPE)
        if quick.returncode == 0:
            sys.stderr.buffer.write(quick.stderr)
            return 0
    status = subprocess.run(command).returncode
    if header and status == 0:
        # It was the header that failed, so it is damaged.
        with suppress(FileNotFoundError):
            header.with_suffix(".h.gch").resolve().unlink()
    return status


if __name__ == "__main__":
    sys.exit(compile_file(sys.argv[1:], json.loads(os.environ["PRECOMPILE_REQUEST"])))
