"""A stack: one set of Python, PyTorch, CUDA and compiler versions that fit together."""

from dataclasses import dataclass
from typing import Self

from channelsmith.conda.platforms import Platform
from channelsmith.project.variants import FILE_NAME, Pins
from channelsmith.util.errors import InputError
from channelsmith.util.versions import format_version, parse_version

# The values of the cuda_provider pin that channelsmith acts on.
CONDA_FORGE_CUDA, CUDATOOLKIT_DEV, SITE_CUDA = "conda-forge", "cudatoolkit-dev", "site"


@dataclass(frozen=True, eq=False)
class Stack:
    """What a stack's pins say, for one platform. A pin that is missing, or is the word None, is None."""

    name: str
    platform: Platform
    # Every pin as text, for recipes and build scripts. The project may have pins of its own.
    pins: Pins
    # Whether PyTorch and its extensions use CUDA. A stack without it may still have an nvcc.
    has_cuda: bool
    # Whether the compilers, and all that runs on the target, come from Debian rather than from conda.
    is_debian: bool
    python: str | None
    pytorch_package: str | None
    pytorch_version: str | None
    pytorch_builder: str | None
    cxx11_abi: bool | None
    gcc: str | None
    glibc: str | None
    cuda_provider: str | None
    cuda_version: str | None
    gpu_architectures: tuple[str, ...]
    # Where several builds fit a machine, conda takes the lightest.
    weight: int

    @classmethod
    def from_pins(cls, pins: Pins, platform: Platform) -> Self:
        known = {key: value for key, value in pins.items() if value != "None"}
        name, weight, abi = pins["stack"], known.get("stack_weight", "0"), known.get("cxx11_abi")
        if not (weight.isascii() and weight.isdigit() and len(weight) <= 3):
            raise InputError(f"{FILE_NAME}: the stack_weight of {name} is '{weight}', not from 0 to 999")
        if abi not in (None, "0", "1"):
            raise InputError(f"{FILE_NAME}: the cxx11_abi of {name} is '{abi}', not 0, 1 or None")
        return cls(
            name=name,
            platform=platform,
            pins=pins,
            has_cuda=known.get("accelerator") == "cuda",
            is_debian=known.get("toolchain") == "debian",
            python=known.get("python"),
            pytorch_package=known.get("pytorch_package"),
            pytorch_version=known.get("pytorch_version"),
            pytorch_builder=known.get("pytorch_builder"),
            cxx11_abi=None if abi is None else abi == "1",
            gcc=known.get("cxx_compiler_version"),
            glibc=known.get("c_stdlib_version"),
            cuda_provider=known.get("cuda_provider"),
            cuda_version=known.get("cuda_compiler_version"),
            gpu_architectures=tuple(known.get("cuda_arch_list", "").split()),
            weight=int(weight),
        )

    @property
    def gcc_major(self) -> str:
        return format_version(parse_version(self.gcc or "")[:1])
