"""Finding the CUDA toolkit that the stack names, and no other."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

SYSTEM = Path("/usr")
# Where a system keeps libraries, under /usr.
LIBRARY_FOLDERS = ("lib64", "lib/*-linux-gnu", "lib")
CUBLAS_FILES = re.compile(r"(lib)?(cu|nv)blas.*")
# What is CUDA's in a folder that it shares with the whole system, as on Debian and Ubuntu.
CUDA_FILES = re.compile(
    r"(lib)?(cu(blas|da|fft|file|filt|rand|solver|sparse|pti|libos)|npp|fat[bB]inary).*"
    r"|(lib)?nv(blas|_decode|fatbin|Fatbin|functional|graph|JitLink|jpeg|ml\.|PTX|ptx|rtc|tx|Tools|vm).*"
    r"|cub|crt|nv|thrust|cuComplex\.h|mma\.h|cooperative_groups.*|host_(config|defines)\.h"
    r"|(builtin|channel|common|device|driver|library|math|sm|surface|texture|vector)_\w+\.h(pp)?"
)


@dataclass
class CudaToolkit:
    nvcc: Path
    version: tuple[int, ...]
    include: Path
    lib: Path
    # Headers of cuBLAS and its kin, which PyTorch's own headers include.
    extra_includes: list[Path]
    # The folder, such as /usr, in which the system has this toolkit's cuBLAS.
    cublas_root: Path | None = None

    def link_into(self, home: Path) -> None:
        """Makes home/include and home/lib64. They hold no file of the system's that is not CUDA's."""
        is_shared = (self.include / "stdio.h").exists()
        for name, own, folders in (
            ("include", self.include, ["include"]),
            ("lib64", self.lib, LIBRARY_FOLDERS),
        ):
            if not is_shared and not self.cublas_root:
                (home / name).symlink_to(own)
                continue
            files = {
                path.name: path for path in own.iterdir() if not is_shared or CUDA_FILES.fullmatch(path.name)
            }
            for path in _inside(_inside([self.cublas_root] if self.cublas_root else [], folders), ["*"]):
                if CUBLAS_FILES.fullmatch(path.name):
                    files.setdefault(path.name, path)
            (home / name).mkdir()
            for path in files.values():
                (home / name / path.name).symlink_to(path)


def _inside(folders: Iterable[Path], patterns: Sequence[str]) -> list[Path]:
    return [path for folder in folders for pattern in patterns for path in sorted(folder.glob(pattern))]


def version_tuple(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)[:2]))


def _first(folders: list[Path], holding: str, what: str) -> Path:
    for folder in folders:
        if any(folder.glob(holding)):
            return folder
    sys.exit(f"error: this is a CUDA build, but {what} is in none of: {', '.join(map(str, folders))}")


def _system_cublas(site: Path, version: tuple[int, ...]) -> Path | None:
    """CUDA 10.1 and 10.2 install cuBLAS in /usr, two folders above the toolkit, and not in the toolkit."""
    if version not in ((10, 1), (10, 2)):
        return None
    for root in (site.resolve().parent.parent, SYSTEM):
        header = root / "include" / "cublas_api.h"
        if header.is_file() and re.search(rb"#define\s+CUBLAS_VER_MAJOR\s+10\b", header.read_bytes()):
            return root
    return None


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
    # In a cross-build any processor's headers will do, and cross_cuda.py finds the libraries.
    targets = "targets/" + ("*" if "CROSS_ARCH" in os.environ else os.environ.get("CUDA_TARGET", "*"))
    roots = [folder for root in roots for folder in (*sorted(root.glob(targets)), root)]
    include = _first([root / "include" for root in roots], "cuda_runtime.h", "cuda_runtime.h")
    libraries = [
        folder for root in roots for folder in (root / "lib64", *_inside([root], LIBRARY_FOLDERS[1:]))
    ]
    lib = _first(libraries, "libcudart.so", "libcudart.so")
    others = [root / "include" for root in roots if root.parent.name == "targets"]
    others += [folder / "cccl" for folder in (include, *others)]
    others += sorted(prefix.glob("lib/python3.[0-9][0-9]/site-packages/nvidia/*/include"))
    extra = [folder for folder in dict.fromkeys(others) if folder.is_dir() and folder != include]
    has_cublas = any((folder / "cublas_v2.h").exists() for folder in (include, *extra))
    cublas_root = _system_cublas(Path(site), version) if site and not has_cublas else None
    return CudaToolkit(nvcc, version, include, lib, extra, cublas_root)
