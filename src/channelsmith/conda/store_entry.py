"""One unpacked package in the store: whether it is whole, and how conda is shown it.

The launchers run this on conda's own Python too, so it imports nothing of ours.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

FILES, STAMP = "files", "stamp"
# conda keeps this beside a package's own files, to say where it came from.
RECORD = "info/repodata_record.json"


def fingerprint(folder: Path) -> str:
    """Changes when a file is written to, also through a hard link. It reads no file."""
    lines, waiting, start = [], [str(folder)], len(str(folder))
    for each in waiting:
        with os.scandir(each) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                else:
                    status = entry.stat(follow_symlinks=False)
                    lines.append(
                        f"{entry.path[start:]} {status.st_size} {status.st_mtime_ns} {status.st_mode}"
                    )
    return hashlib.sha256(os.fsencode("\0".join(sorted(lines)))).hexdigest()


def seal(entry: Path) -> None:
    """Notes what the entry's files are like now. No two seals are the same."""
    (entry / STAMP).write_text(f"{fingerprint(entry / FILES)} {os.urandom(8).hex()}")


def intact_seal(entry: Path) -> str | None:
    """None if the entry is missing, or if its files have changed since it was sealed."""
    try:
        stamp = (entry / STAMP).read_text(errors="replace")
        if stamp.partition(" ")[0] != fingerprint(entry / FILES):
            return None
        # The cache drops what was used longest ago.
        (entry / STAMP).touch()
    except OSError:
        return None
    return stamp


def show_to_conda(entry: Path, folder: Path, record: Mapping[str, Any]) -> None:
    """Makes `folder`, in one of conda's pkgs_dirs, look as if conda had unpacked the package there.

    conda ignores a package that is a link as a whole, but follows the links inside one.
    """
    (folder / "info").mkdir(parents=True)
    files = entry / FILES
    for path in (*files.iterdir(), *(files / "info").iterdir()):
        shown = folder / path.relative_to(files)
        if shown in (folder / "info", folder / RECORD):
            continue
        if path.is_dir() and not path.is_symlink():
            shown.symlink_to(path)
            continue
        try:
            os.link(path, shown, follow_symlinks=False)
        except OSError:
            shutil.copy2(path, shown, follow_symlinks=False)
    (folder / RECORD).write_text(json.dumps(record))
