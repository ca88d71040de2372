"""What can change an object, and ccache would not notice by itself."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".ipp", ".tcc")
CODE_SUFFIXES = (*HEADER_SUFFIXES, ".c", ".cc", ".cpp", ".cxx", ".cu")
INCLUDED_NAME = re.compile(rb'#\s*include\s*[<"](?:[^>"\n]*/)?([^>"\n]+)[>"]')


def unseen_inputs(source: Path, prefix: Path, cuda_files: list[Path]) -> str:
    """A digest for ccache's key. Without it, a new header that hides an old one would go unseen."""
    code = sorted(path for path in source.rglob("*") if path.suffix in CODE_SUFFIXES and path.is_file())
    headers = [path for path in code if path.suffix in HEADER_SUFFIXES]
    # Without their build numbers, which for our own packages differ from project to project.
    packages = sorted(path.stem.rpartition("_")[0] or path.stem for path in prefix.glob("conda-meta/*.json"))
    digest = hashlib.sha256(repr((packages, [str(path.relative_to(source)) for path in headers])).encode())
    if cuda_files:
        # ccache sees one of nvcc's passes, and so misses an edit under another __CUDA_ARCH__.
        included = {name for path in code for name in INCLUDED_NAME.findall(path.read_bytes())}
        for path in (*cuda_files, *(path for path in code if path.name.encode() in included)):
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
