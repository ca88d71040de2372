"""Reads CUDA, GCC, Python and PyTorch versions the way people type them: cu118, gcc-11, cp311."""

import re

from channelsmith.util.errors import InputError
from channelsmith.util.versions import Version, parse_version

_TYPED = re.compile(
    r"(?P<name>[a-z+_-]*?)[\s=_-]*v?(?P<number>\d{1,4}(?:\.\d{1,5})*)"
    r"(?:\.[*x]|\*|t|(?:a|b|rc|\.?dev|\.?post)\d*|[-_~][a-z0-9][\w.~+-]*)?"
)


def _read(text: str, what: str, names: tuple[str, ...], examples: str, *, parts: int = 1) -> Version:
    match = _TYPED.fullmatch(text.strip().lower()[:200])
    if match and match["name"] in ("", *names):
        version = parse_version(match["number"])
        if len(version) >= parts:
            return version
    raise InputError(f"cannot read '{text[:60]}' as a {what} version", f"Write it like {examples}.")


def cuda_version(text: str) -> Version:
    version = _read(text, "CUDA", ("cu", "cuda", "nvcc", "cudatoolkit"), "11.8, 11.8.0 or cu118")
    if len(version) == 1 and version[0] >= 75:
        return divmod(version[0], 10)
    # In 11.4.48 the last number counts nvcc's builds, not the toolkit's updates.
    return version[:3] if len(version) > 2 and version[2] < 10 else version[:2]


def gcc_version(text: str) -> Version:
    return _read(text, "GCC", ("gcc", "g++", "gxx"), "11, 11.4.0 or gcc-11")[:3]


def python_version(text: str) -> Version:
    dotted = re.sub(r"(?<![\d.])([23])(\d\d?)(?![\d.])", r"\1.\2", text)
    return _read(dotted, "Python", ("python", "py", "cp", "cpython"), "3.11, 3.11.7 or cp311", parts=2)[:2]


def pytorch_version(text: str) -> tuple[Version, str]:
    """Reads a PyTorch version, and returns it with the build tag that follows its plus sign."""
    public, _, tag = text.strip().lower().partition("+")
    return _read(public, "PyTorch", ("torch", "pytorch"), "2.1, 2.1.0 or 2.1.0+cu121", parts=2)[:3], tag
