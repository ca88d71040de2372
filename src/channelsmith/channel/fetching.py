"""Saves a copy of a published package, unless it has other bytes than the catalog says."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import replacing

CHUNK_BYTES = 2**20


class AlteredPackageError(ChannelsmithError):
    def __init__(self, origin: str) -> None:
        super().__init__(
            f"{origin} is missing, or is not the file that was published",
            "'channelsmith verify' checks the whole channel.",
        )


def save_checked(chunks: Iterable[bytes], target: Path, sha256: str, origin: str) -> None:
    digest = hashlib.sha256()
    with replacing(target) as scratch, scratch.open("wb") as stream:
        for chunk in chunks:
            digest.update(chunk)
            stream.write(chunk)
        if digest.hexdigest() != sha256:
            raise AlteredPackageError(origin)
