"""Makes this machine's CUDA toolkit compile for another processor.

nvcc's GPU code and CUDA's headers are the same for every processor. Only the libraries must be the target's,
and its PyTorch brings those.
"""

from __future__ import annotations

import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from toolchain import CudaToolkit

# Also with the hash that a wheel adds to a library's name.
VERSIONED = re.compile(r"(.+?)(-[0-9a-f]{8})?\.so[.\d]*")


def elf_machine(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(20)[18:]


def runtime_folder(cuda: CudaToolkit, prefix: Path, target: str) -> Path:
    """The first folder with a libcudart for the processor of the host environment's Python."""
    machine = elf_machine(prefix / "bin" / "python")
    folders = [cuda.nvcc.parents[1] / "targets" / target / "lib", prefix / "targets" / target / "lib"]
    folders += [cuda.lib, prefix / "lib"]
    for pattern in ("nvidia/*/lib", "torch/lib"):
        folders += sorted(prefix.glob(f"lib/python3*/site-packages/{pattern}"))
    for folder in folders:
        if any(path.is_file() and elf_machine(path) == machine for path in folder.glob("libcudart*.so*")):
            return folder
    sys.exit(
        f"error: this is a CUDA build for {os.environ['CROSS_ARCH']}, but libcudart for that processor is in "
        f"none of: {', '.join(map(str, dict.fromkeys(folders)))}"
    )


def for_target(cuda: CudaToolkit, folder: Path) -> CudaToolkit:
    """The toolkit with the target's libraries, in `folder`. A wheel lacks the names that -l looks for."""
    folder.mkdir()
    paths = sorted(runtime_folder(cuda, Path(os.environ["PREFIX"]), os.environ["CUDA_TARGET"]).iterdir())
    links = {f"{match[1]}.so": path for path in paths for match in [VERSIONED.fullmatch(path.name)] if match}
    for name, path in {**links, **{path.name: path for path in paths}}.items():
        (folder / name).symlink_to(path)
    return replace(cuda, lib=folder)


def target_flags(cuda: CudaToolkit) -> list[str]:
    """nvcc looks for its own files under the host compiler's processor, unless it is told otherwise."""
    own = [path.parent.name for path in sorted(cuda.nvcc.parents[1].glob("targets/*/include"))]
    return [f"--target-directory={own[0]}"] if own and os.environ["CUDA_TARGET"] not in own else []
