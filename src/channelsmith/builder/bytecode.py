"""Compile the Python files that a build added to its prefix, each under its name inside the package.

Usage: bytecode.py PREFIX [SKIPPED_PATTERN]...

This runs on the Python that the package is built with, from 3.7 on, and so imports nothing of ours.
"""

import fnmatch
import json
import os
import py_compile
import sys
import warnings
from pathlib import Path


def main() -> None:
    prefix, *skipped = sys.argv[1:]
    os.chdir(prefix)
    warnings.simplefilter("ignore")
    records = (json.loads(path.read_bytes()) for path in Path("conda-meta").glob("*.json"))
    installed = {name for record in records for name in record["files"]}
    # Unlike rglob, this follows no link, such as lib/python3.1.
    found = {
        str(Path(folder, name)) for folder, _, names in os.walk(".") for name in names if name[-3:] == ".py"
    }
    for name in sorted(found - installed):
        is_skipped = name.startswith("bin") or any(fnmatch.fnmatch(name, pattern) for pattern in skipped)
        if not is_skipped and Path(name).is_file():
            py_compile.compile(name)


if __name__ == "__main__":
    main()
