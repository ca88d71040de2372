"""The headers that a C++ file includes before anything else, up to the last of PyTorch's."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

MAX_DEPTH = 20
PYTORCH_FOLDERS = ("torch/", "ATen/")
COMMENT = r"//(?:\\\r?\n|[^\n])*|/\*.*?\*/"
# What has no effect on a header that follows it. Other macros may have.
NO_EFFECT = rf"\s+|{COMMENT}|#\s*pragma\s+once\b|#\s*ifndef\s+(\w+_H(?:PP)?_*)\s+#\s*define\s+\1\b"
ITEM = re.compile(rf'{NO_EFFECT}|#\s*include\s*(?:<(?P<angled>[^>\n]+)>|"(?P<quoted>[^"\n]+)")', re.DOTALL)


def _includes(file: Path, own_folders: list[Path], depth: int) -> Iterator[str | None]:
    """Each header from outside the source, in the compiler's order; None where anything else comes."""
    text, position = file.read_text(encoding="utf-8-sig", errors="replace"), 0
    while position < len(text):
        item = ITEM.match(text, position)
        if not item or depth > MAX_DEPTH:
            yield None
            return
        position = item.end()
        name = item["angled"] or item["quoted"]
        if name:
            folders = [file.parent, *own_folders] if item["quoted"] else own_folders
            own = next((folder / name for folder in folders if (folder / name).is_file()), None)
            yield from _includes(own, own_folders, depth + 1) if own else [name]


def leading_headers(file: Path, own_folders: list[Path]) -> list[str]:
    """`own_folders` are the include folders that lie in the source; their headers are looked into."""
    if not file.is_file():
        return []
    includes = _includes(file, own_folders, 0)
    names = list(dict.fromkeys(iter(lambda: next(includes, None), None)))
    while names and not names[-1].startswith(PYTORCH_FOLDERS):
        names.pop()
    return names
