"""Queries the examined environment's own Python, which is seldom the one that runs channelsmith."""

import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from channelsmith.util.errors import ChannelsmithError, InputError

# Importing PyTorch from a cluster's shared file system can take minutes.
IMPORT_SECONDS = 300
LOAD_SECONDS = 120


class ProbeError(ChannelsmithError):
    """The examined Python crashed or hung."""


@dataclass(frozen=True)
class Python:
    program: Path
    version: str
    path: list[str]
    suffixes: list[str]
    # The folder from which each package that was asked for is imported.
    locations: dict[str, str | None]


@dataclass(frozen=True)
class Pytorch:
    version: str
    cuda: str | None
    cxx11_abi: bool | None
    architectures: list[str]
    sees_gpu: bool


def active_python() -> Path:
    """The Python to examine: the one on PATH, or the activated environment's if PATH has the system's."""
    on_path = shutil.which("python") or shutil.which("python3")
    if on_path and any(
        (Path(on_path).parent.parent / mark).exists() for mark in ("pyvenv.cfg", "conda-meta")
    ):
        return Path(on_path)
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if (prefix := os.environ.get(variable)) and Path(prefix, "bin", "python").exists():
            return Path(prefix, "bin", "python")
    if not on_path:
        raise InputError(
            "no python is on PATH", "Activate the environment, or name its Python with --python."
        )
    return Path(on_path)


def describe_python(program: Path, packages: list[str]) -> Python:
    if program.is_dir():
        program = program / "bin" / "python"
    try:
        return Python(program, **_run_probe(program, "python", IMPORT_SECONDS, packages=packages))
    except ProbeError as error:
        raise InputError(f"{program} is not a working Python 3.7 or later: {error.message}") from error


def describe_pytorch(python: Python) -> Pytorch:
    answer = _run_probe(python.program, "pytorch", IMPORT_SECONDS)
    if "error" in answer:
        raise ProbeError(answer["error"])
    return Pytorch(**answer)


def load_errors(python: Python, libraries: list[tuple[str, str]]) -> dict[str, str]:
    """Loads each (file, package) after torch. Returns each file's error, which is empty if it loaded."""
    seconds = IMPORT_SECONDS + LOAD_SECONDS * len(libraries)
    return _run_probe(python.program, "load", seconds, libraries=libraries, seconds=LOAD_SECONDS)


def _run_probe(program: Path, task: str, timeout: int, /, **request: object) -> dict[str, Any]:
    """Runs one task of probe.py in the given Python, and returns its answer."""
    script = Path(__file__).with_name("probe.py").read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        answer = Path(scratch, "answer.json")
        try:
            result = subprocess.run(
                [program, "-c", script],
                input=json.dumps({"task": task, "answer": str(answer), **request}),
                capture_output=True,
                text=True,
                errors="replace",
                timeout=timeout,
            )
        except subprocess.TimeoutExpired as error:
            raise ProbeError(f"no answer in {timeout} s") from error
        except OSError as error:
            raise ProbeError(str(error.strerror)) from error
        if not answer.exists():
            last_line = result.stderr.strip().rpartition("\n")[2]
            raise ProbeError(f"it ended with status {result.returncode}. {last_line}".strip())
        data: dict[str, Any] = json.loads(answer.read_text(encoding="utf-8"))
        return data
