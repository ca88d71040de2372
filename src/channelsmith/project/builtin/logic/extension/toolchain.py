"""Finding the CUDA toolkit that the stack names, and no other."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass
class CudaToolkit:
    nvcc: Path
    version: tuple[int, ...]
    include: Path
    lib: Path
    # Headers of cuBLAS and its kin, which PyTorch's own headers include.
    extra_includes: list[Path]


def version_tuple(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)[:2]))


def _first(folders: list[Path], holding: str, what: str) -> Path:
    for folder in folders:
        if any(folder.glob(holding)):
            return folder
    sys.exit(f"error: this is a CUDA build, but {what} is in none of: {', '.join(map(str, folders))}")


def find_cuda(pinned: str) -> CudaToolkit:
    """Finds the stack's toolkit. The PATH is not searched, so that the machine's own is never used."""
    prefix = Path(os.environ["PREFIX"])
    site = os.environ.get("SITE_CUDA_HOME")
    build_prefix = Path(os.environ.get("BUILD_PREFIX", prefix))
    roots = [Path(site)] if site else [build_prefix, build_prefix / "pkgs" / "cuda-toolkit", prefix]
    nvcc = _first([root / "bin" for root in roots], "nvcc", "nvcc") / "nvcc"
    banner = subprocess.run([str(nvcc), "--version"], stdout=subprocess.PIPE, text=True).stdout
    version = version_tuple(banner.partition("release")[2])
    if version != version_tuple(pinned):
        sys.exit(
            f"error: the stack pins CUDA {pinned}, but {nvcc} is {'.'.join(map(str, version)) or 'broken'}"
        )

    # The host prefix holds the target's libraries, so it goes first.
    roots = roots if site else [prefix, *roots]
    targets = "targets/" + os.environ.get("CUDA_TARGET", "*")
    roots = [folder for root in roots for folder in (*sorted(root.glob(targets)), root)]
    include = _first([root / "include" for root in roots], "cuda_runtime.h", "cuda_runtime.h")
    lib = _first([root / name for root in roots for name in ("lib64", "lib")], "libcudart.so", "libcudart.so")
    others = [root / "include" for root in roots if root.parent.name == "targets"]
    others += [folder / "cccl" for folder in (include, *others)]
    others += sorted(prefix.glob("lib/python3.[0-9][0-9]/site-packages/nvidia/*/include"))
    extra = [folder for folder in dict.fromkeys(others) if folder.is_dir() and folder != include]
    return CudaToolkit(nvcc, version, include, lib, extra)
