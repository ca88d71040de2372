"""What a prebuilt wheel holds, and which stacks can run it."""

import mmap
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from packaging.tags import compatible_tags, cpython_tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from channelsmith.diagnose.check.tree import files_in
from channelsmith.package.audit.binaries import Binary, read_binary
from channelsmith.package.audit.signatures import HEAD_BYTES, kind_of
from channelsmith.plan.declared.modules import is_module_name
from channelsmith.project.stack import Stack
from channelsmith.util.errors import InputError
from channelsmith.util.versions import format_version, parse_version

_OLD_MANYLINUX = {"manylinux1": (2, 5), "manylinux2010": (2, 12), "manylinux2014": (2, 17)}
# Such as 1.0+pt27cu126 or 1.0+cu12torch2.7.
_BUILT_FOR = re.compile(r"(?:pt|torch)(\d)\.?(\d+)(?:\.\d+)?")
# The conda package of each library of GCC.
_GCC_LIBRARIES = {"libstdc++.so.6": "libstdcxx-ng", "libgcc_s.so.1": "libgcc-ng", "libgomp.so.1": "libgcc-ng"}


def wheel_fits(file: str, stack: Stack) -> bool:
    """Whether the tags in a wheel's name allow the stack's Python, platform and glibc."""
    try:
        tags = parse_wheel_filename(file)[3]
    except InvalidWheelFilename:
        return False
    python, glibc = parse_version(stack.python or "3.12")[:2], parse_version(stack.glibc or "2.17")
    kinds = [f"manylinux_2_{minor}" for minor in range(glibc[1] + 1)]
    kinds += ["linux", *(name for name, needed in _OLD_MANYLINUX.items() if needed <= glibc)]
    platforms = [f"{kind}_{stack.platform.arch}" for kind in kinds]
    interpreter = f"cp{''.join(map(str, python))}"
    abi = interpreter + "m" * (python < (3, 8))
    return not tags.isdisjoint(
        (*cpython_tags(python, [abi], platforms), *compatible_tags(python, interpreter, platforms))
    )


def _links_torch(needed: Iterable[str]) -> bool:
    return any(name.startswith(("libtorch", "libc10")) for name in needed)


def _module_name(binary: Binary, folder: Path) -> str | None:
    """The name that imports a library. None for one that has no entry point for Python."""
    name = re.sub(r"(\.(cpython|abi3)[^./]*)?\.so$", "", binary.path).replace("/", ".")
    if not binary.path.endswith(".so") or not is_module_name(name):
        return None
    with (folder / binary.path).open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        return name if data.find(f"PyInit_{name.rpartition('.')[2]}\0".encode()) >= 0 else None


@dataclass(frozen=True)
class Prebuilt:
    file: str
    binaries: list[Binary]
    # The compiled modules for the test to import: those at the top, and those that only fit one PyTorch.
    modules: list[str]

    @classmethod
    def read(cls, wheel: Path, folder: Path) -> "Prebuilt":
        """`folder` has the wheel's files."""
        try:
            parse_wheel_filename(wheel.name)
        except InvalidWheelFilename as error:
            raise InputError(
                f"{wheel.name} is not a wheel's name, so pip would refuse it", "Give it its first name."
            ) from error
        binaries = []
        for path in filter(Path.is_file, files_in(folder)):
            with path.open("rb") as stream:
                if kind_of(stream.read(HEAD_BYTES)) == "ELF":
                    binaries.append(read_binary(str(path.relative_to(folder)), "ELF", stream))
        to_import = (each for each in binaries if "/" not in each.path or _links_torch(each.needed))
        return cls(wheel.name, binaries, [name for each in to_import if (name := _module_name(each, folder))])

    @property
    def needed(self) -> set[str]:
        """The libraries that it does not bring itself."""
        own = {Path(binary.path).name for binary in self.binaries}
        return {name for binary in self.binaries for name in binary.needed} - own

    @property
    def has_kernels(self) -> bool:
        return any(binary.gpu_images for binary in self.binaries)

    @property
    def links_torch(self) -> bool:
        return _links_torch(self.needed)

    @property
    def links_cuda(self) -> bool:
        return any(name.startswith(("libcudart", "libtorch_cuda", "libc10_cuda")) for name in self.needed)

    @property
    def libraries(self) -> list[str]:
        """The conda packages that it needs for GCC's libraries."""
        return sorted({package for name, package in _GCC_LIBRARIES.items() if name in self.needed})

    @property
    def pytorch(self) -> tuple[int, ...] | None:
        """The release of PyTorch that its version says it was built for."""
        match = _BUILT_FOR.search(parse_wheel_filename(self.file)[1].local or "")
        return (int(match[1]), int(match[2])) if match else None

    def misfit(self, stack: Stack) -> str | None:
        if not wheel_fits(self.file, stack):
            tags = "-".join(self.file.removesuffix(".whl").split("-")[-3:])
            return f"it has Python {stack.python} and glibc {stack.glibc}, and the wheel is for {tags}"
        if self.pytorch and self.pytorch != parse_version(stack.pytorch_version or "")[:2]:
            return f"it has PyTorch {stack.pytorch_version}, not the wheel's {format_version(self.pytorch)}"
        abis = {abi for binary in self.binaries for abi in binary.torch_abis}
        if abis and stack.cxx11_abi is not None and stack.cxx11_abi not in abis:
            return f"its PyTorch has C++11 ABI {int(stack.cxx11_abi)}, and the wheel has the other"
        for runtime in (name for name in self.needed if name.startswith("libcudart.so.")):
            if (
                parse_version(stack.cuda_version or "")[:1]
                != parse_version(runtime.removeprefix("libcudart.so."))[:1]
            ):
                return f"its CUDA is {stack.cuda_version or 'none'}, and the wheel needs {runtime}"
        return None
