"""Takes the place of the source's setup.py, which names the machine's own CUDA folder and links no NCCL."""

import os
from pathlib import Path

import torch
from setuptools import find_packages, setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

# Upstream's PyTorch has NCCL beside it. conda's lies in the prefix, where the linker looks anyway.
nccl = Path(torch.__file__).parents[1] / "nvidia" / "nccl"
extension = CUDAExtension(
    "torch_quiver",
    ["kernels.cu", "host_code.cpp"],
    include_dirs=[str(Path("srcs/cpp/include").resolve()), *map(str, nccl.glob("include"))],
    library_dirs=list(map(str, nccl.glob("lib"))),
    define_macros=[("HAVE_CUDA", None)],
    extra_compile_args={"cxx": [], "nvcc": ["-O3", "--extended-lambda"]},
    extra_link_args=["-l:libnccl.so.2"],
)
setup(
    name=os.environ["PKG_NAME"],
    version=os.environ["PKG_VERSION"],
    package_dir={"": "srcs/python"},
    packages=find_packages("srcs/python"),
    install_requires=["numpy", "scipy"],
    ext_modules=[extension],
    cmdclass={"build_ext": BuildExtension},
)
