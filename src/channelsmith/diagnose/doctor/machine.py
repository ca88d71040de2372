"""Finds the CUDA toolkit, compilers, driver and GPUs that a PyTorch build would use on this machine."""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from channelsmith.diagnose.check.architectures import architectures_in
from channelsmith.util.errors import InputError
from channelsmith.util.files import decode_text
from channelsmith.util.versions import Version

_SECONDS = 30


@dataclass(frozen=True)
class Program:
    path: Path
    # None for a compiler that is not GCC, or a program that does not answer.
    version: str | None


@dataclass(frozen=True)
class Gpu:
    name: str
    architecture: Version | None


@dataclass(frozen=True)
class Driver:
    version: str | None = None
    newest_cuda: str | None = None
    gpus: list[Gpu] = field(default_factory=list)
    error: str | None = None


def _run(*command: str | Path) -> tuple[bool, str]:
    try:
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return False, str(error)
    return result.returncode == 0, result.stdout + result.stderr


def cuda_home() -> str | None:
    return os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH")


def nvcc_at(path: str | Path | None) -> Program | None:
    if path is None or not Path(path).is_file():
        return None
    match = re.search(r"release (\d+\.\d+)", _run(path, "--version")[1])
    return Program(Path(path), match[1] if match else None)


def find_nvcc() -> Program | None:
    """The nvcc that PyTorch would use. It looks in the same order as torch.utils.cpp_extension."""
    if home := cuda_home():
        return nvcc_at(Path(home, "bin", "nvcc"))
    return nvcc_at(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc")


def newest_gcc_of(nvcc: Program) -> int | None:
    """The newest GCC that the installed toolkit accepts. A site or a distribution may have changed it."""
    root = nvcc.path.resolve().parent.parent
    for header in (root / "include/crt/host_config.h", *root.glob("targets/*/include/crt/host_config.h")):
        if header.is_file():
            text = decode_text(header.read_bytes(), strict=False)
            match = re.search(r"#if __GNUC__ > (\d+)\s+#error -- unsupported GNU", text)
            return int(match[1]) if match else None
    return None


def find_compiler(variable: str, *defaults: str) -> Program | None:
    try:
        chosen = shlex.split(os.environ.get(variable, ""))
    except ValueError:
        return None
    for command in [chosen] if chosen else [[name] for name in defaults]:
        if path := shutil.which(command[0]):
            first_line = _run(path, *command[1:], "--version")[1].partition("\n")[0]
            match = re.search(r"\) (\d+\.\d+\.\d+)", first_line)
            is_gcc = match and not re.search("clang|intel|icc", first_line, re.I)
            return Program(Path(path), match[1] if match and is_gcc else None)
    return None


def find_driver() -> Driver:
    if not (smi := shutil.which("nvidia-smi")):
        return Driver()
    works, banner = _run(smi)
    if not works:
        return Driver(error=banner.strip().partition("\n")[0] or "it failed without a message")
    # Drivers before 510 do not know compute_cap; the product's name gives it then.
    for fields in ("name,driver_version,compute_cap", "name,driver_version"):
        works, table = _run(smi, f"--query-gpu={fields}", "--format=csv,noheader")
        if works:
            break
    rows = [
        [cell.strip() for cell in line.split(",")] for line in table.splitlines() if works and "," in line
    ]
    newest_cuda = re.search(r"CUDA (?:UMD )?Version: *(\d+\.\d+)", banner)
    return Driver(
        version=rows[0][1] if rows else None,
        newest_cuda=newest_cuda[1] if newest_cuda else None,
        gpus=[Gpu(row[0], _architecture(*row[2:], row[0])) for row in rows],
    )


def _architecture(*descriptions: str) -> Version | None:
    for description in descriptions:
        try:
            return next(iter(architectures_in(description)), None)
        except InputError:
            continue
    return None
