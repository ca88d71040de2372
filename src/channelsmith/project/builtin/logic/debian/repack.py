"""Copy files of Debian's packages into the prefix, with the shared libraries that they need.

Usage: channelsmith-repack-debian DEBIAN_PACKAGE SOURCE=TARGET...

SOURCE lies under $DEBIAN_ROOT and TARGET under $PREFIX. DEBIAN_PACKAGE must have the recipe's version.
glibc is left to the machine, and what a dependency has already put into lib/ is left to that dependency.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(os.environ["DEBIAN_ROOT"])
PREFIX = Path(os.environ["PREFIX"])
TRIPLET = os.environ["DEBIAN_TRIPLET"]
CONTENTS = json.loads((ROOT / "debian-contents.json").read_text())
OWNERS = {ROOT / file: name for name, package in CONTENTS.items() for file in package["files"]}
GLIBC = {Path(file).name for file in CONTENTS["libc6"]["files"]}
# On a real system, update-alternatives links BLAS and LAPACK from a folder of their own.
LIBRARY_FOLDERS = [
    ROOT / "usr/lib" / TRIPLET / "openblas-pthread",
    ROOT / "usr/lib" / TRIPLET,
    ROOT / "lib" / TRIPLET,
    ROOT / "usr/lib",
]


def copy(source: Path, target: Path, copied: dict[Path, Path]) -> None:
    """Links are followed. One that leads nowhere is into a package that we do not ship."""
    if source.is_dir():
        for child in sorted(source.iterdir()):
            copy(child, target / child.name, copied)
    elif source.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
        copied[target] = source.resolve()


def is_linked(path: Path) -> bool:
    with path.open("rb") as stream:
        head = stream.read(18)
    return head.startswith(b"\x7fELF") and head[16] in (2, 3)


def find_library(name: str, needed_by: Path) -> Path:
    private = sorted((ROOT / "usr/lib" / TRIPLET).glob(f"*/{name}"))
    for path in [*(folder / name for folder in LIBRARY_FOLDERS), *private]:
        if path.exists():
            return path
    sys.exit(f"error: {needed_by.name} needs {name}, which none of the locked Debian packages holds")


def add_libraries(copied: dict[Path, Path]) -> None:
    waiting = [path for path in copied if is_linked(path)]
    while waiting:
        path = waiting.pop()
        needed = subprocess.check_output(["patchelf", "--print-needed", str(path)], text=True).split()
        for name in needed:
            target = PREFIX / "lib" / name
            if name not in GLIBC and not target.exists():
                copy(find_library(name, path), target, copied)
                waiting.append(target)
        if set(needed) - GLIBC:
            to_libraries = os.path.relpath(PREFIX / "lib", path.parent)
            subprocess.run(["patchelf", "--set-rpath", f"$ORIGIN/{to_libraries}", str(path)], check=True)


def collect_licences(copied: dict[Path, Path]) -> None:
    folder = Path(os.environ["SRC_DIR"]) / "debian-licenses"
    folder.mkdir(exist_ok=True)
    for package in {OWNERS[source] for source in copied.values() if source in OWNERS}:
        copy(ROOT / "usr/share/doc" / package / "copyright", folder / f"{package}.txt", {})


def main() -> None:
    package, *pairs = sys.argv[1:]
    version, pinned = CONTENTS[package]["version"].rpartition(":")[2], os.environ["PKG_VERSION"]
    if not version.startswith(pinned) or version[len(pinned) :][:1].isdigit():
        sys.exit(f"error: the recipe is for version {pinned}, but Debian's {package} is {version}")
    copied: dict[Path, Path] = {}
    for pair in pairs:
        source, _, target = pair.partition("=")
        if not (ROOT / source).exists():
            sys.exit(f"error: the locked Debian packages hold no {source}")
        copy(ROOT / source, PREFIX / target, copied)
    add_libraries(copied)
    collect_licences(copied)


if __name__ == "__main__":
    main()
