"""Has the habits of maskrcnn-benchmark's: CUDA only where it sees a GPU, and cpu/ and cuda/ folders."""

from pathlib import Path

import torch
from setuptools import find_packages, setup
from torch.utils import cpp_extension

native = Path(__file__).resolve().parent / "maskrcnn_benchmark" / "csrc"
with_cuda = torch.cuda.is_available() and cpp_extension.CUDA_HOME
patterns = ["*.cpp", "cpu/*.cpp", *(["cuda/*.cu"] if with_cuda else [])]

kind = cpp_extension.CUDAExtension if with_cuda else cpp_extension.CppExtension
sources = [str(path) for pattern in patterns for path in native.glob(pattern)]
setup(
    name="maskrcnn_benchmark",
    version="0.0.1",
    packages=find_packages(),
    ext_modules=[kind("maskrcnn_benchmark._C", sources, include_dirs=[str(native)])],
    cmdclass={"build_ext": cpp_extension.BuildExtension},
)
