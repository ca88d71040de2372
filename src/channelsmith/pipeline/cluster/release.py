"""Identifies this copy of channelsmith, so that work goes only to workers that have the same one."""

import hashlib
from importlib.metadata import version
from pathlib import Path

_PACKAGE = Path(__file__).parents[2]


def package_digest(package: Path) -> str:
    """A digest of every file that ships in the package: code, data, and the built-in recipes and scripts."""
    digest = hashlib.sha256()
    for path in sorted(package.rglob("*")):
        name = path.relative_to(package)
        # An installed copy has the stock project inside it, and a checkout of the same code does not.
        if path.is_file() and "__pycache__" not in name.parts and name.parts[0] != "stock":
            digest.update(f"{name}\0".encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def release() -> str:
    """The version and a digest of the files, since two checkouts can share a version number."""
    return f"{version('channelsmith')} (code {package_digest(_PACKAGE)[:12]})"
