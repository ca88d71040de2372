"""Takes the place of the source's setup.py, which compiles nothing."""

import os
from pathlib import Path

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

kernels = sorted(map(str, Path("nvdiffrast/common").rglob("*.cu")))
setup(
    name=os.environ["PKG_NAME"],
    version=os.environ["PKG_VERSION"],
    packages=["nvdiffrast", "nvdiffrast.torch"],
    install_requires=["numpy"],
    ext_modules=[
        CUDAExtension("nvdiffrast._plugin", ["host_code.cpp", *kernels], define_macros=[("NVDR_TORCH", None)])
    ],
    cmdclass={"build_ext": BuildExtension},
)
