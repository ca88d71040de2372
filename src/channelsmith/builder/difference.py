"""Compares two packages file by file."""

import hashlib
from pathlib import Path

from channelsmith.conda import archive
from channelsmith.util.files import sha256_of

# These describe the other files, and so differ whenever one of those does.
_LISTINGS = ("info/paths.json", "info/files", "info/has_prefix")


def _fingerprints(package: Path) -> dict[str, tuple[str, int]]:
    with archive.reading(package):
        return {
            member.name: (
                hashlib.file_digest(content, "sha256").hexdigest() if content else member.linkname,  # type: ignore[call-overload]
                member.mode,
            )
            for member, content in archive.members(package)
        }


def differences(first: Path, second: Path) -> dict[str, str]:
    """Each file that differs, and how. Empty only if the packages are the same bytes."""
    if sha256_of(first) == sha256_of(second):
        return {}
    ours, theirs = _fingerprints(first), _fingerprints(second)
    found = {}
    for name in sorted(ours.keys() | theirs.keys()):
        if name not in ours or name not in theirs:
            found[name] = f"only in the {'first' if name in ours else 'second'}"
        elif ours[name] != theirs[name]:
            found[name] = "its mode differs" if ours[name][0] == theirs[name][0] else "its content differs"
    causes = {name: how for name, how in found.items() if name not in _LISTINGS}
    return causes or found or {first.name: "it has the same files, packed in another way"}
