"""A source folder: its files by kind, and which of them the build is sure to compile."""

import os
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath

from channelsmith.check.preprocessor import NativeFile, Reach
from channelsmith.errors import InputError

MAX_FILES = 200_000
MAX_FILE_BYTES = 4 * 2**20
MAX_TOTAL_BYTES = 2**30

_UNITS = (".c", ".cc", ".cpp", ".cxx", ".cu")
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl")
_ASIDE = re.compile(
    r"(?:^|/)(?:tests?|examples?|samples?|demos?|docs?|benchmarks?|tools|build|legacy|old|deprecated"
    r"|third[_-]?party|3rdparty|extern(?:al)?|vendor|deps)/",
    re.I,
)
_FOR_CUDA = re.compile(r"\.cuh?$|\.cu\.|(?<![a-z])(?:cuda|gpu)(?![a-z])", re.I)


class SourceTree:
    """Files are keyed by their path inside the folder. Without CUDA, CUDA files are left out."""

    def __init__(self, folder: Path, *, with_cuda: bool) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder", "Unpack the source first.")
        self.native: dict[str, NativeFile] = {}
        self.python: dict[str, str] = {}
        self.build: dict[str, str] = {}
        total = 0
        for path in _files_in(folder):
            name = path.relative_to(folder).as_posix()
            is_build = path.name in ("setup.py", "CMakeLists.txt") or path.suffix == ".cmake"
            is_native = path.suffix in _UNITS + _HEADERS and (with_cuda or not _FOR_CUDA.search(name))
            if not (is_build or is_native or path.suffix == ".py"):
                continue
            if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
                continue
            text = path.read_text(encoding="utf-8-sig", errors="replace")
            if (total := total + len(text)) > MAX_TOTAL_BYTES:
                raise InputError(
                    f"{folder} holds more than the limit of {MAX_TOTAL_BYTES // 2**20} MiB of code"
                )
            if is_native:
                self.native[name] = NativeFile(text, with_cuda=with_cuda)
            if is_build:
                self.build[name] = re.sub(r"(?m)(?:^|[ \t])#.*", "", text)
            if path.suffix == ".py":
                self.python[name] = text

    def is_aside(self, name: str) -> bool:
        """Whether a file lies among tests, examples or bundled projects, which a build may never touch."""
        return bool(_ASIDE.search(name))

    @cached_property
    def own_build_text(self) -> str:
        return "\n".join(text for name, text in self.build.items() if not self.is_aside(name))

    @cached_property
    def compiled(self) -> set[str]:
        """The units that the build names or globs, and the headers that those always include."""
        by_file_name = defaultdict(list)
        for name in self.native:
            by_file_name[PurePosixPath(name).name].append(name)
        named = set(re.findall(r"[\w.*+-]+", self.own_build_text))
        pending = [name for name in self.native if self._is_built(name, named)]
        found = set(pending)
        while pending:
            includer = pending.pop()
            for included, reach in self.native[includer].includes():
                beside = os.path.normpath(PurePosixPath(includer).parent / included)
                matches = (
                    [beside]
                    if beside in self.native
                    else [
                        name
                        for name in by_file_name[PurePosixPath(included).name]
                        if f"/{name}".endswith(f"/{included}")
                    ]
                )
                if reach is Reach.SURELY and len(matches) == 1 and matches[0] not in found:
                    found.add(matches[0])
                    pending.append(matches[0])
        return found

    def _is_built(self, name: str, named: set[str]) -> bool:
        path = PurePosixPath(name)
        if path.suffix not in _UNITS or self.is_aside(name):
            return False
        if path.name in named:
            return True
        # A build that names no unit at all finds them by some means of its own.
        names_units = any(word.endswith(_UNITS) for word in named)
        globs = f"*{path.suffix}" in named and (
            "**" in named or {path.parent.name, ""} & named or not path.parent.name
        )
        return bool(globs) or not names_units


def _files_in(folder: Path) -> list[Path]:
    files: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "site-packages"]
        files += (Path(parent, name) for name in names)
        if len(files) > MAX_FILES:
            raise InputError(f"{folder} holds more than the limit of {MAX_FILES} files")
    return sorted(files)
