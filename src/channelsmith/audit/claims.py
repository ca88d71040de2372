"""What is promised of a package."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Claims:
    gpu_architectures: tuple[str, ...] = ()
    cuda: str | None = None
    cxx11_abi: bool | None = None
    dependencies: Sequence[Path] = ()
