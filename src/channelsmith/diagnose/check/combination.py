"""The versions and settings that must agree for an extension to build and load."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from channelsmith.conda.platforms import platform_named
from channelsmith.diagnose.check import versions
from channelsmith.diagnose.check.architectures import architectures_in
from channelsmith.diagnose.check.ranges import format_list
from channelsmith.diagnose.check.tables import tables
from channelsmith.util.errors import InputError, suggest
from channelsmith.util.versions import Version, format_version

_ABI_WORDS = {"0": False, "false": False, "off": False, "1": True, "true": True, "on": True}


@dataclass(frozen=True)
class Combination:
    """The versions to check against each other. None means "not given", and conflicts with nothing."""

    cuda: Version | None = None
    gcc: Version | None = None
    pytorch: Version | None = None
    python: Version | None = None
    architectures: tuple[Version, ...] = ()
    platform: str | None = None
    cxx_standard: int | None = None
    cxx11_abi: bool | None = None
    pytorch_builder: str | None = None
    # How the PyTorch binary itself was built, from a tag such as +cu121 or +cpu.
    pytorch_cuda: Version | None = None
    pytorch_cpu_only: bool = False

    @classmethod
    def parse(
        cls,
        cuda: str | None = None,
        gcc: str | None = None,
        pytorch: str | None = None,
        python: str | None = None,
        architectures: Iterable[str] = (),
        platform: str | None = None,
        cxx_standard: str | int | None = None,
        cxx11_abi: str | int | None = None,
        pytorch_builder: str | None = None,
    ) -> "Combination":
        """Builds a combination from text as people type it. Raises InputError for an unreadable value."""
        if pytorch_builder is not None and pytorch_builder not in tables().builders:
            raise InputError(
                f"unknown PyTorch builder '{pytorch_builder}'", suggest(pytorch_builder, tables().builders)
            )
        pytorch_number, tag = (None, "") if pytorch is None else versions.pytorch_version(pytorch)
        tagged_cuda = re.match(r"cu\d{2,3}\b", tag)
        lists = [architectures] if isinstance(architectures, str) else architectures
        has_cuda = cuda is not None and cuda.strip().lower() not in ("none", "cpu")
        return cls(
            cuda=versions.cuda_version(cuda) if cuda is not None and has_cuda else None,
            gcc=None if gcc is None else versions.gcc_version(gcc),
            pytorch=pytorch_number,
            python=None if python is None else versions.python_version(python),
            architectures=tuple(sorted({found for text in lists for found in architectures_in(text)})),
            platform=None if platform is None else platform_named(platform).subdir,
            cxx_standard=None if cxx_standard is None else _standard(str(cxx_standard)),
            cxx11_abi=None if cxx11_abi is None else _abi(str(cxx11_abi)),
            pytorch_builder=pytorch_builder,
            pytorch_cuda=versions.cuda_version(tagged_cuda[0]) if tagged_cuda else None,
            pytorch_cpu_only=tag.startswith("cpu"),
        )

    def describe(self) -> str:
        build = f" built for CUDA {format_version(self.pytorch_cuda)}" if self.pytorch_cuda else ""
        parts = (
            self.cuda and f"CUDA {format_version(self.cuda)}",
            self.gcc and f"GCC {format_version(self.gcc)}",
            self.pytorch and f"PyTorch {format_version(self.pytorch)}{build}",
            self.python and f"Python {format_version(self.python)}",
            self.cxx_standard and f"C++{self.cxx_standard}",
            self.cxx11_abi is not None and f"C++11 ABI {self.cxx11_abi:d}",
            self.architectures and f"GPU architecture {format_list(self.architectures)}",
            self.platform,
        )
        return ", ".join(str(part) for part in parts if part)


def _standard(text: str) -> int:
    match = re.fullmatch(r"(?:-*std[=:])?(?:(?:c|gnu)\+\+|cxx)?([12]\d)", text.strip().lower())
    if not match or int(match[1]) % 3 != 2:
        raise InputError(f"cannot read '{text[:60]}' as a C++ standard", "Write it like 17 or c++17.")
    return int(match[1])


def _abi(text: str) -> bool:
    word = text.strip().lower().rpartition("=")[2]
    if word not in _ABI_WORDS:
        raise InputError(f"cannot read '{text[:60]}' as a C++11 ABI setting", "Write 0 or 1.")
    return _ABI_WORDS[word]
