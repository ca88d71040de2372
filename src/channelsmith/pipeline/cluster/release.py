"""Which channelsmith this is. Two checkouts share a version number, so the code counts too."""

import hashlib
from importlib.metadata import version
from pathlib import Path

_PACKAGE = Path(__file__).parents[2]
_CODE = (".py", ".yaml", ".in")


def release() -> str:
    digest = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob("*")):
        name = path.relative_to(_PACKAGE)
        # Only an installed copy has the stock project inside it.
        if path.suffix in _CODE and name.parts[0] != "stock":
            digest.update(f"{name}\0".encode() + hashlib.sha256(path.read_bytes()).digest())
    return f"{version('channelsmith')} (code {digest.hexdigest()[:12]})"
