"""Run the source's own setup.py to make a wheel, on a machine that has no GPU.

Usage: make_wheel.py OUTPUT_FOLDER CXX11_ABI
"""

import os
import sys

import setuptools.build_meta
import torch
import torch.utils.cpp_extension


def main() -> None:
    output, pinned_abi = sys.argv[1:]
    abi = str(int(torch._C._GLIBCXX_USE_CXX11_ABI))
    if pinned_abi and abi != pinned_abi:
        sys.exit(f"error: the stack pins cxx11_abi {pinned_abi}, but its PyTorch was built with {abi}")
    with_cuda = os.environ["FORCE_CUDA"] == "1"
    if with_cuda and not torch.version.cuda:
        sys.exit(f"error: this is a CUDA build, but PyTorch {torch.__version__} was built without CUDA")
    # Many a setup.py asks this, not FORCE_CUDA, and would follow whatever the build machine has.
    torch.cuda.is_available = lambda: with_cuda
    if not with_cuda:
        torch.utils.cpp_extension.CUDA_HOME = None
    setuptools.build_meta.__legacy__.build_wheel(output)


if __name__ == "__main__":
    main()
