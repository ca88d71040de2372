"""Run the source's own build back end to make a wheel, on a machine that has no GPU, and install the wheel.

Usage: make_wheel.py PYTHON CXX11_ABI    where PYTHON is the command that started this script
"""

import gc
import importlib
import os
import runpy
import sys
import zipfile
from pathlib import Path
from typing import Any

from architectures import parsed
from ninja_always import compile_with_ninja
from parallel_modules import build_modules_side_by_side

PEP_517 = Path(__file__).resolve().parents[2] / "_shared/backend/pep517.py"


def import_pytorch() -> Any:
    """A third of the import would go on searching its objects for garbage."""
    gc.disable()
    # The first chooses the distutils.
    for name in ("setuptools", "torch.utils.cpp_extension"):
        importlib.import_module(name)
    gc.freeze()
    gc.enable()
    return sys.modules["torch"]


def check_pytorch(torch: Any, pinned_abi: str, with_cuda: bool) -> None:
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


def describe_the_stacks_gpu(torch: Any, with_cuda: bool) -> None:
    """Many a setup.py asks PyTorch, not FORCE_CUDA, and would follow whatever the build machine has."""
    torch.cuda.is_available = lambda: with_cuda
    torch.cuda.device_count = lambda: int(with_cuda)
    if not with_cuda:
        torch.utils.cpp_extension.CUDA_HOME = None
        return
    names = [name.rstrip("af") for name, _ in parsed(os.environ["TORCH_CUDA_ARCH_LIST"])]
    if names:
        torch.cuda.current_device = lambda: 0
        torch.cuda.get_device_capability = lambda device=None: divmod(min(map(int, names)), 10)
        # The shim adds the architectures. PyTorch would refuse some that a setup.py lists.
        torch.utils.cpp_extension._get_cuda_arch_flags = lambda cflags=None: []


def main() -> None:
    torch = import_pytorch()
    # Under an emulator, the interpreter's own path cannot be run.
    sys.executable, pinned_abi = sys.argv[1:]
    # The source's modules must not be hidden by ours.
    del sys.path[0], sys.modules["architectures"]
    with_cuda = os.environ["FORCE_CUDA"] == "1"
    check_pytorch(torch, pinned_abi, with_cuda)
    describe_the_stacks_gpu(torch, with_cuda)
    compile_with_ninja()
    build_modules_side_by_side()
    runpy.run_path(str(PEP_517))["build_and_install"](check_kernels if with_cuda else lambda wheel: None)


if __name__ == "__main__":
    main()
