"""Has PyTorch3D's habits: a recursive search, a fixed -std, FORCE_CUDA, CUB_HOME, and -ccbin from CC."""

import os
from pathlib import Path

from setuptools import find_packages, setup
from torch.utils import cpp_extension

native = Path(__file__).resolve().parent / "pytorch3d" / "csrc"
with_cuda = os.environ.get("FORCE_CUDA") == "1"
suffixes = (".cpp", ".cu") if with_cuda else (".cpp",)
for_nvcc = ["-std=c++14", "-ccbin=" + os.environ["CC"]]
if "CUB_HOME" in os.environ:
    for_nvcc.append("-I" + os.environ["CUB_HOME"])

kind = cpp_extension.CUDAExtension if with_cuda else cpp_extension.CppExtension
module = kind(
    "pytorch3d._C",
    sorted(str(path) for path in native.rglob("*") if path.suffix in suffixes),
    include_dirs=[str(native)],
    extra_compile_args={"cxx": ["-std=c++14"], "nvcc": for_nvcc},
)
setup(
    name="pytorch3d",
    version="0.0.1",
    packages=find_packages(),
    ext_modules=[module],
    cmdclass={"build_ext": cpp_extension.BuildExtension},
)
