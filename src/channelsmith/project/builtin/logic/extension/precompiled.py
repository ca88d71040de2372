"""Compile one C++ file, with its leading headers precompiled where that pays.

ccache runs this on a miss, so its keys know nothing of it. The object is the same either way.

Usage: precompiled.py COMPILER ARGUMENT...    with compiler_shim.py's request in $PRECOMPILE_REQUEST
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from leading_headers import leading_headers

HOST_SUFFIXES = (".cpp", ".cc", ".cxx", ".C")
# Precompiling costs nearly as much as two files, and then saves a third of each.
FEWEST_FILES = 7
OUTPUT_FLAGS = ("-o", "-MF", "-MT", "-MQ")
SEARCH_FLAGS = ("-I", "-isystem", "-iquote", "-idirafter")


def flags_for_header(arguments: list[str]) -> list[str]:
    """The flags to precompile with: all but those that belong to one file or module."""
    kept, remaining = [], iter(arguments)
    for argument in remaining:
        if argument in (*OUTPUT_FLAGS, "-include"):
            next(remaining)
        elif not argument.startswith(("-M", "-DTORCH_EXTENSION_NAME=")) and argument != "-c":
            kept.append(argument)
    return [argument for argument in kept if not argument.endswith(HOST_SUFFIXES)]


def key_of(compiler: str, flags: list[str], text: str, toolchain: str, listing: Path) -> str:
    """A hash of all that the headers expand to, or "" if they do not preprocess.

    `listing` gets the files that they read, as a make rule.
    """
    command = [
        compiler,
        *flags,
        "-E",
        "-dD",
        "-fno-working-directory",
        "-MD",
        "-MF",
        str(listing),
        "-MT",
        "x",
    ]
    expanded = subprocess.run([*command, "-x", "c++", "-"], input=text.encode(), capture_output=True)
    if expanded.returncode:
        return ""
    version = subprocess.check_output([compiler, "--version"])
    options = [
        flag
        for before, flag in zip(["", *flags], flags)
        if before not in SEARCH_FLAGS and not flag.startswith(SEARCH_FLAGS) and "-prefix-map=" not in flag
    ]
    content = expanded.stdout.replace(toolchain.encode(), b"") if toolchain else expanded.stdout
    return hashlib.sha256(repr((version, options)).encode() + content).hexdigest()[:32]


def pays(request: dict) -> bool:
    """Whether enough files share the header. On idle cores, two rounds start before it is ready."""
    own_folders = [Path(folder) for folder in request["own_folders"]]
    files = [path for path in Path(request["source"]).rglob("*") if path.suffix in HOST_SUFFIXES]
    alike = sum(leading_headers(file, own_folders) == request["headers"] for file in files)
    # Where other builds keep the cores busy, this counts those with the same PyTorch. They may have as many.
    if os.environ.get("COMPILE_CROWDED"):
        return alike * int(os.environ["COMPILE_CROWDED"]) >= FEWEST_FILES
    return alike >= FEWEST_FILES and alike > 2 * int(os.environ.get("MAX_JOBS", "1"))


def before_python(headers: list[str]) -> list[str]:
    """torch/extension.h is torch/all.h and then Python's headers. The first is the same for every Python."""
    if "torch/extension.h" not in headers:
        return headers
    return [*headers[: headers.index("torch/extension.h")], "torch/all.h"]


@contextmanager
def locked(path: Path, wait: bool) -> Iterator[None]:
    """Holds a lock on `path`. Raises OSError if it is taken and `wait` is false."""
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


def precompile(command: list[str], target: Path) -> None:
    unfinished = target.with_suffix(".unfinished")
    if subprocess.run([*command, "-w", "-o", str(unfinished)]).returncode == 0:
        unfinished.replace(target)


def precompiled_header(command: list[str], request: dict) -> Path | None:
    """A header to include first. GCC takes the .gch beside it if that fits, and else its own text."""
    is_worth_making = pays(request)
    # Each header that was ever begun has a lock file.
    if not is_worth_making and not any(Path(request["cache"]).glob("*.lock")):
        return None
    compiler, flags = command[0], flags_for_header(command[1:])
    text = "".join(f"#include <{name}>\n" for name in before_python(request["headers"]))
    # The files of one build that ask alike share the header, so that its key is worked out once.
    asked = repr((compiler, flags, text, str(Path.cwd()), request["unseen"]))
    header = Path(request["scratch"], f"leading-{hashlib.sha256(asked.encode()).hexdigest()[:16]}.h")
    key_file, link = header.with_suffix(".key"), header.with_suffix(".h.gch")
    with locked(header, wait=True):
        if not key_file.exists():
            header.write_text(text)
            key_file.write_text(key_of(compiler, flags, text, request["toolchain"], header.with_suffix(".d")))
    if not key_file.read_text():
        return None
    cached = Path(request["cache"], f"{key_file.read_text()}.gch")
    try:
        if not cached.exists():
            # To wait for it would keep this compiler's core idle.
            with locked(cached, wait=False):
                if is_worth_making and not cached.exists():
                    precompile([compiler, *flags, "-x", "c++-header", str(header)], cached)
        # The cache drops what was used longest ago.
        os.utime(cached)
    except OSError:
        return None
    with suppress(FileExistsError):
        link.symlink_to(cached)
    return header


def list_headers(command: list[str], header: Path) -> None:
    """Adds the precompiled headers to the dependency file, which ccache relies on. GCC omits them."""
    if "-MD" in command:
        is_named = "-MF" in command
        listing = Path(command[command.index("-MF" if is_named else "-o") + 1])
        listing = listing if is_named else listing.with_suffix(".d")
        target, _, rest = listing.read_text().partition(":")
        inside = header.with_suffix(".d").read_text().partition(":")[2].rstrip()
        rest = re.sub(rf"\S*{re.escape(header.name)}\S*", "", rest)
        listing.write_text(f"{target}:{inside}{rest}")


def compile_file(command: list[str], request: dict) -> int:
    header = precompiled_header(command, request)
    if header:
        quick = subprocess.run([command[0], "-include", str(header), *command[1:]], stderr=subprocess.PIPE)
        if quick.returncode == 0:
            list_headers(command, header)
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
