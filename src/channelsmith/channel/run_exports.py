"""Reads what packages add to the dependencies of those built against them, for the channel's indexes."""

from pathlib import Path

from channelsmith.package.metadata import RUN_EXPORTS_FILE, PackageMetadata
from channelsmith.util.errors import InputError
from channelsmith.util.progress import log

RunExports = dict[str, list[str]]

KINDS = ("noarch", "strong", "strong_constrains", "weak", "weak_constrains")
MAX_CHARACTERS = 2**16


def run_exports_of(metadata: PackageMetadata) -> RunExports:
    """A malformed file counts as empty: one bad value would make strict clients reject a whole index."""
    if not metadata.has(RUN_EXPORTS_FILE):
        return {}
    try:
        exports = {kind: specs for kind, specs in sorted(metadata.run_exports.items()) if kind in KINDS}
        text = "".join(spec for specs in exports.values() for spec in specs)
        if text.isprintable() and len(str(exports)) <= MAX_CHARACTERS:
            return exports
    except InputError:
        pass
    log.warning("%s has a malformed %s, so the index lists none", metadata.package.name, RUN_EXPORTS_FILE)
    return {}


def read_run_exports(package: Path) -> RunExports | None:
    """None if the file is missing or damaged, which `verify` reports."""
    try:
        return run_exports_of(PackageMetadata(package))
    except (InputError, OSError):
        return None
