"""Reports on a Python environment from inside it. It runs on Python 3.7 or later, with no dependencies.

It reads a request as JSON on stdin. It writes the answer as JSON to the file that the request names,
since imported code may print anything.
"""

from __future__ import annotations

import sys

# The working folder must not hide the standard library or torch; doctor checks it separately.
sys.path[:] = [entry for entry in sys.path if entry]

import contextlib  # noqa: E402
import ctypes  # noqa: E402
import importlib.machinery  # noqa: E402
import importlib.util  # noqa: E402
import json  # noqa: E402
import os  # noqa: E402
import signal  # noqa: E402
from pathlib import Path  # noqa: E402

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


def attempt(action: Callable[[], Any]) -> Any:
    try:
        return action()
    except Exception:
        return None


def location(package: str) -> str | None:
    spec = attempt(lambda: importlib.util.find_spec(package))
    return str(Path(spec.origin).parent) if spec and spec.origin and spec.submodule_search_locations else None


def describe_python(request: dict[str, Any]) -> dict[str, Any]:
    return {
        "version": ".".join(map(str, sys.version_info[:3])),
        "path": sys.path,
        "suffixes": importlib.machinery.EXTENSION_SUFFIXES,
        "locations": {name: location(name) for name in request["packages"]},
    }


def describe_pytorch(request: dict[str, Any]) -> dict[str, Any]:
    try:
        torch = importlib.import_module("torch")
        version = str(torch.__version__)
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}
    # get_arch_list() is empty without a working driver; the flags behind it are always there.
    flags = attempt(lambda: torch._C._cuda_getArchFlags().split()) or attempt(
        lambda: torch.cuda.get_arch_list()
    )
    return {
        "version": version,
        "cuda": attempt(lambda: torch.version.cuda),
        "cxx11_abi": attempt(lambda: bool(torch._C._GLIBCXX_USE_CXX11_ABI)),
        "architectures": flags or [],
        "sees_gpu": bool(attempt(lambda: torch.cuda.is_available())),
    }


def load_error(library: str, package: str) -> str:
    with contextlib.suppress(OSError):
        ctypes.CDLL(library)
        return ""
    # A package may load other libraries of its own first.
    attempt(lambda: importlib.import_module(package))
    try:
        ctypes.CDLL(library)
    except OSError as error:
        return str(error)
    return ""


def load_in_child(library: str, package: str, seconds: int) -> str:
    """Loads a library in a fork, so that torch is imported once and a crash affects no other library."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            signal.alarm(seconds)
            os.write(writer, load_error(library, package).encode(errors="replace")[:4000])
        finally:
            os._exit(0)
    os.close(writer)
    status = os.waitpid(child, 0)[1]
    os.set_blocking(reader, False)
    message = attempt(lambda: os.read(reader, 4000)) or b""
    os.close(reader)
    if os.WIFSIGNALED(status):
        ended_by = signal.Signals(os.WTERMSIG(status))
        return (
            f"no answer in {seconds} s" if ended_by == signal.SIGALRM else f"it crashes with {ended_by.name}"
        )
    return message.decode(errors="replace") or ("it ends the process" if status else "")


def load_libraries(request: dict[str, Any]) -> dict[str, Any]:
    importlib.import_module("torch")
    return {
        library: load_in_child(library, package, request["seconds"])
        for library, package in request["libraries"]
    }


def main() -> None:
    request = json.load(sys.stdin)
    tasks = {"python": describe_python, "pytorch": describe_pytorch, "load": load_libraries}
    Path(request["answer"]).write_text(json.dumps(tasks[request["task"]](request)))


if __name__ == "__main__":
    main()
