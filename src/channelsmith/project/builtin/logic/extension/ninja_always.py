"""Hands to ninja the compiles that setuptools would run one after another.

PyTorch's own use of ninja is not forced on a setup.py that turns it off: it would compile C files as C++,
and from another folder. Here the commands and their folder stay as they are.
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Newer releases of setuptools run programs with the second.
RUNNING_METHODS = ("spawn", "call")


class _HeldBack(threading.local):
    # Shell lines while an extension's files are compiled, and None at other times.
    lines: list[str] | None = None


_held = _HeldBack()


def _run_held_back() -> None:
    from distutils.errors import CompileError

    # A file that is listed twice must not be written by two compilers at once.
    lines, _held.lines = list(dict.fromkeys(_held.lines or ())), []
    if not lines:
        return
    with tempfile.TemporaryDirectory() as folder:
        text = f"builddir = {folder.replace('$', '$$')}\nrule compile\n  command = $line\n"
        for number, line in enumerate(lines):
            text += f"build $builddir/{number}: compile\n  line = {line.replace('$', '$$')}\n"
        plan = Path(folder, "build.ninja")
        plan.write_bytes(os.fsencode(text))
        if subprocess.run(["ninja", "-v", "-j", os.environ["MAX_JOBS"], "-f", str(plan)]).returncode:
            raise CompileError("a compiler failed; its messages are above")


def _holding_back(run: Callable[..., None]) -> Callable[..., None]:
    def hold_or_run(compiler: Any, command: list[Any], **options: Any) -> None:
        if _held.lines is not None:
            line = " ".join(shlex.quote(os.fsdecode(word)) for word in command)
            if "-c" in command and not any(options.values()) and not {"\n", "\r"} & set(line):
                _held.lines.append(line)
                return
            # Any other program may need what came before it.
            _run_held_back()
        run(compiler, command, **options)

    return hold_or_run


def compile_with_ninja() -> None:
    """Call this once, after setuptools is imported, which chooses the distutils."""
    from distutils.ccompiler import CCompiler

    if not shutil.which("ninja"):
        return
    one_by_one = CCompiler.compile

    def side_by_side(compiler: Any, *arguments: Any, **options: Any) -> Any:
        _held.lines = []
        try:
            objects = one_by_one(compiler, *arguments, **options)
            _run_held_back()
            return objects
        finally:
            _held.lines = None

    setattr(CCompiler, "compile", side_by_side)  # noqa: B010
    for name in RUNNING_METHODS:
        if hasattr(CCompiler, name):
            setattr(CCompiler, name, _holding_back(getattr(CCompiler, name)))
