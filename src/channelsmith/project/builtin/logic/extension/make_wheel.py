"""Run the source's own setup.py to make a wheel, on a machine that has no GPU, and install the wheel.

Usage: make_wheel.py PYTHON CXX11_ABI    where PYTHON is the command that started this script
"""

import os
import runpy
import sys
import tempfile
import zipfile
from pathlib import Path

import setuptools.build_meta
import torch
import torch.utils.cpp_extension
from ninja_always import compile_with_ninja

INSTALL_WHEELS = Path(__file__).resolve().parents[2] / "_shared/wheel/install_wheels.py"


def check_pytorch(pinned_abi: str, with_cuda: bool) -> None:
    abi = str(int(torch._C._GLIBCXX_USE_CXX11_ABI))
    if pinned_abi and abi != pinned_abi:
        sys.exit(f"error: the stack pins cxx11_abi {pinned_abi}, but its PyTorch was built with {abi}")
    if with_cuda and not torch.version.cuda:
        sys.exit(f"error: this is a CUDA build, but PyTorch {torch.__version__} was built without CUDA")


def check_kernels(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        if not any(b".nv_fatbin" in archive.read(name) for name in archive.namelist() if ".so" in name):
            sys.exit(
                "error: this is a CUDA build, but its setup.py compiled no CUDA kernels. "
                "If the extension has none, pass --cpu-only to channelsmith-build-extension."
            )


def main() -> None:
    # Under an emulator, the interpreter's own path cannot be run.
    sys.executable, pinned_abi = sys.argv[1:]
    # The source's modules must not be hidden by ours.
    del sys.path[0]
    with_cuda = os.environ["FORCE_CUDA"] == "1"
    check_pytorch(pinned_abi, with_cuda)
    # Many a setup.py asks this, not FORCE_CUDA, and would follow whatever the build machine has.
    torch.cuda.is_available = lambda: with_cuda
    if not with_cuda:
        torch.utils.cpp_extension.CUDA_HOME = None
    compile_with_ninja()
    with tempfile.TemporaryDirectory() as folder:
        wheel = Path(folder, setuptools.build_meta.__legacy__.build_wheel(folder))
        if with_cuda:
            check_kernels(wheel)
        runpy.run_path(str(INSTALL_WHEELS))["install"]([wheel])


if __name__ == "__main__":
    main()
