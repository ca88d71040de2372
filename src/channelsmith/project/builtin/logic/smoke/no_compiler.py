"""Fails a smoke test whose package launches a compiler. Needs Python 3.8, for audit hooks.

What Python launches is seen whatever its path, and is stopped. What native code launches is seen
if it is looked up on the PATH, where decoys stand first.
"""

from __future__ import annotations

import atexit
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any, Iterator

from smokekit import Smoke

PROGRAMS = (
    *("nvcc", "ptxas", "cicc", "gcc", "g++", "cc", "c++", "clang", "clang++"),
    *("cc1", "cc1plus", "ld", "ninja", "cmake", "make"),
)
# Also with a target in front or a version behind, as in x86_64-conda-linux-gnu-g++-14.
_COMPILER = re.compile(rf"(?:[\w.]+-)*(?:{'|'.join(map(re.escape, PROGRAMS))})(?:-[\d.]+)?")
_LAUNCHES = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn")


class CompilerLaunchError(RuntimeError):
    """The package tried to compile at run time."""


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, (str, bytes, os.PathLike)):
        yield from re.split(r"""[\s;&|()`'"]+""", os.fsdecode(value))
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from _words(item)


class CompilerWatch:
    """Make it before `module` is imported, and call `confirm` in the last check."""

    def __init__(self, module: str) -> None:
        if module in sys.modules:
            raise RuntimeError(f"{module} was imported before the watch began; take it out of test/imports")
        # The test's own folder, since /tmp is often mounted noexec.
        folder = Path(tempfile.mkdtemp(dir=Path(__file__).parent))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        self._log = folder / "launched"
        self._log.touch()
        for program in PROGRAMS:
            (folder / program).write_text(
                f"#!/bin/sh\necho {program} >> {shlex.quote(str(self._log))}\nexit 1\n"
            )
            (folder / program).chmod(0o755)
        os.environ["PATH"] = os.pathsep.join((str(folder), os.environ.get("PATH", os.defpath)))
        # A plugin that some earlier run compiled would hide the need for a compiler.
        os.environ["TORCH_EXTENSIONS_DIR"] = str(folder / "extensions")
        sys.addaudithook(self._on_event)

    def _on_event(self, event: str, arguments: tuple) -> None:
        if event in _LAUNCHES:
            command = arguments[1:3] if event == "os.spawn" else arguments[:2]
            for word in _words(command):
                if _COMPILER.fullmatch(word.rpartition("/")[2]):
                    # Noted as well as raised, since the package may swallow the error.
                    with self._log.open("a") as log:
                        print(word, file=log)
                    raise CompilerLaunchError(f"{word} was launched at run time")

    def confirm(self, smoke: Smoke) -> None:
        launched = self._log.read_text().split()
        name = f"compilers launched: {', '.join(sorted(set(launched))) or 'none'}"
        smoke.compare(name, len(launched), 0, 0)
