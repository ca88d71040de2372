"""Install wheels into the package's prefix, as they are.

Usage: channelsmith-install-wheels [FOLDER]    every wheel under FOLDER; by default, the source folder
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

LICENCE_NAMES = ("license", "licence", "copying", "notice")


def install(wheels: list[Path]) -> None:
    site_packages = Path(sysconfig.get_path("purelib"))
    before = set(site_packages.glob("*.dist-info"))
    options = ["--no-deps", "--no-index", "--no-compile", "--no-cache-dir", "--ignore-installed"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, *map(str, wheels)], check=True)
    for metadata in sorted(set(site_packages.glob("*.dist-info")) - before):
        forget_build_folder(metadata)
        collect_licences(metadata)


def forget_build_folder(metadata: Path) -> None:
    """pip notes where the wheel lay, and the hashes of scripts whose first line conda will rewrite."""
    origin = metadata / "direct_url.json"
    if origin.exists():
        origin.unlink()
    record = metadata / "RECORD"
    lines = [line for line in record.read_text().splitlines() if "/direct_url.json," not in line]
    lines = [line.split(",")[0] + ",," if line.startswith("../") else line for line in lines]
    record.write_text("\n".join(sorted(lines)) + "\n")


def collect_licences(metadata: Path) -> None:
    """Put them where a recipe's license_file can name them: wheel-licenses/."""
    folder = Path(os.environ["SRC_DIR"]) / "wheel-licenses"
    folder.mkdir(exist_ok=True)
    for path in metadata.rglob("*"):
        if path.is_file() and path.name.lower().startswith(LICENCE_NAMES):
            # With its folders, as each library that a wheel holds may have a LICENSE of its own.
            inside = re.sub("^licenses/", "", str(path.relative_to(metadata))).replace("/", "-")
            shutil.copyfile(path, folder / f"{metadata.stem}-{inside}")


if __name__ == "__main__":
    found = sorted(Path(sys.argv[1] if sys.argv[1:] else os.environ["SRC_DIR"]).rglob("*.whl"))
    if not found:
        sys.exit(
            "error: the source holds no wheel; this recipe repacks one, so --source must name a .whl file"
        )
    install(found)
