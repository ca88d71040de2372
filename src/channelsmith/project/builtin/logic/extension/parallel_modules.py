"""Compiles a source's extension modules side by side, where setuptools would take one after another.

setuptools' own --parallel uses threads, and PyTorch's build changes the one compiler object as it goes. So
each module gets a process, and a folder of its own for objects. The modules are still linked in their order.
"""

from __future__ import annotations

import os
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

# A build_extension from anywhere else may do anything, such as run CMake or note what it built.
STOCK_MODULES = ("distutils.", "setuptools.", "Cython.")


def _is_stock(command: Any) -> bool:
    owners = [kind for kind in type(command).__mro__ if "build_extension" in vars(kind)]
    return "build_extension" not in vars(command) and all(
        kind.__module__.startswith(STOCK_MODULES) for kind in owners
    )


def _may_share_objects(extension: Any) -> bool:
    """Objects that it names may be another module's, and those of ../ sources lie outside its own folder."""
    return bool(extension.extra_objects) or any(".." in Path(each).parts for each in extension.sources)


def _build(command: Any, extension: Any, earlier: int | None) -> None:
    """In the module's own process. `earlier` is a pipe that closes once the modules before it are linked."""
    link = command.compiler.link_shared_object

    def link_in_turn(*arguments: Any, **options: Any) -> Any:
        _wait(earlier)
        return link(*arguments, **options)

    command.compiler.link_shared_object = link_in_turn
    with command._filter_build_errors(extension):
        command.build_extension(extension)


def _wait(pipe: int | None) -> None:
    if pipe is not None:
        os.read(pipe, 1)


def _start(command: Any, number: int, earlier: int | None) -> tuple[int, int]:
    """The id of the process that builds this module, and a pipe that closes when it ends."""
    from distutils.errors import CCompilerError, DistutilsError

    sys.stdout.flush()
    reader, writer = os.pipe()
    child = os.fork()
    if child:
        os.close(writer)
        return child, reader
    status = 1
    try:
        # As deep as the usual folder, since the compile cache goes by relative paths.
        command.build_temp += f"-{number}" if number else ""
        _build(command, command.extensions[number], earlier)
        status = 0
    except (CCompilerError, DistutilsError, RuntimeError) as error:
        print(f"error: {error}", file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        _wait(earlier)
        os._exit(status)


def _side_by_side(command: Any, jobs: int) -> None:
    from distutils.errors import CompileError

    running: list[tuple[int, int]] = []
    failed = False

    def await_oldest() -> bool:
        child, pipe = running.pop(0)
        os.close(pipe)
        return os.waitpid(child, 0)[1] != 0

    for number in range(len(command.extensions)):
        # One more than there are slots, so that a slot is not idle while a module waits to be linked.
        failed = len(running) > jobs and await_oldest()
        if failed:
            break
        running.append(_start(command, number, running[-1][1] if running else None))
    while running:
        failed |= await_oldest()
    if failed:
        raise CompileError("a module failed to build; its messages are above")


def build_modules_side_by_side() -> None:
    """Call this once, after setuptools is imported, which chooses the distutils."""
    from setuptools.command.build_ext import build_ext

    base = next(kind for kind in build_ext.__mro__ if "_build_extensions_serial" in vars(kind))
    one_by_one = vars(base)["_build_extensions_serial"]

    def build_all(command: Any) -> None:
        jobs = int(os.environ["MAX_JOBS"])
        is_safe = _is_stock(command) and not any(map(_may_share_objects, command.extensions))
        if min(jobs, len(command.extensions)) < 2 or not is_safe:
            one_by_one(command)
            return
        with tempfile.NamedTemporaryFile() as slots:
            os.environ["MODULE_SLOTS"] = slots.name
            try:
                _side_by_side(command, jobs)
            finally:
                del os.environ["MODULE_SLOTS"]

    setattr(base, "_build_extensions_serial", build_all)  # noqa: B010
