"""Open a mirror archive with public keys that are in files."""

from collections.abc import Sequence
from pathlib import Path

from channelsmith.airgap.mirror.keys import read_public_key
from channelsmith.airgap.mirror.reading import Archive


def open_archive(parts: Sequence[Path], key_files: Sequence[Path]) -> Archive:
    """Raises ChannelsmithError unless one of the keys signed it. `read()` then checks its content."""
    return Archive(parts, {path: read_public_key(path) for path in key_files})
