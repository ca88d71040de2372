"""The compatibility tables, read from data/compatibility.yaml."""

from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from channelsmith.diagnose.check.versions import Version, below, numbers
from channelsmith.util.yamlio import Document

Dotted = Annotated[Version, BeforeValidator(numbers)]


class Row(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class CudaRelease(Row):
    version: Dotted
    gcc: tuple[int, int]
    architectures: tuple[Dotted, ...]
    broken_from_gcc: Dotted | None = None


class PytorchRelease(Row):
    version: Dotted
    python: tuple[Dotted, Dotted]
    cuda: tuple[Dotted, ...]
    standard: int
    oldest_gcc: int
    cxx11_abi: bool
    safe_standard: int | None = None
    other_abi_with_cuda: Dotted | None = None


class Standard(Row):
    gcc: int
    cuda: Dotted


class Builder(Row):
    cxx11_abi: bool | None = None
    platforms: tuple[str, ...] | None = None


class Pybind11Need(Row):
    python: Dotted
    supported_from: Dotted
    broken_below: Dotted | None = None


class Tables(Row):
    sources: dict[str, str]
    cuda: tuple[CudaRelease, ...]
    pytorch: tuple[PytorchRelease, ...]
    gcc: tuple[int, ...]
    python: tuple[Dotted, ...]
    standards: dict[int, Standard]
    builders: dict[str, Builder]
    last_cuda: dict[str, Dotted]
    gpus: dict[str, Dotted]
    pybind11: tuple[Pybind11Need, ...]

    def cuda_release(self, version: Version) -> CudaRelease | None:
        return next((row for row in self.cuda if _covers(row.version, version)), None)

    def pytorch_release(self, version: Version) -> PytorchRelease | None:
        return next((row for row in self.pytorch if _covers(row.version, version)), None)

    def cuda_series(self) -> list[CudaRelease]:
        """One row for each major.minor."""
        return [row for row in self.cuda if len(row.version) == 2]

    def pytorch_series(self) -> list[PytorchRelease]:
        return [row for row in self.pytorch if len(row.version) == 2]

    def cuda_for_architecture(self, architecture: Version) -> list[Version]:
        return [row.version for row in self.cuda_series() if architecture in row.architectures]

    def cuda_for_gcc(self, gcc: Version) -> list[Version]:
        return [
            row.version
            for row in self.cuda_series()
            if row.gcc[0] <= gcc[0] <= row.gcc[1]
            and (row.broken_from_gcc is None or below(gcc, row.broken_from_gcc))
        ]


def _covers(row: Version, version: Version) -> bool:
    return version[: len(row)] == row


@cache
def tables() -> Tables:
    return Document.read(Path(__file__).parent / "data" / "compatibility.yaml").validated(Tables)
