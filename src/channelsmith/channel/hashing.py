"""Caches the hashes of large files, so that publishing one again does not read it again."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from channelsmith.channel.layout import SHA256
from channelsmith.util.cache import cache_dir
from channelsmith.util.files import sha256_of, write_text

MIN_CACHED_BYTES = 16 * 2**20
# A file changed within one tick of a coarse file-system clock could change again and look the same.
MIN_AGE_SECONDS = 2.0


def cached_sha256(path: Path) -> str:
    """A file's sha256. The cache key has the inode and ctime, because a user can set the mtime."""
    status = path.stat()
    if status.st_size < MIN_CACHED_BYTES or time.time() - status.st_ctime < MIN_AGE_SECONDS:
        return sha256_of(path)
    identity = (str(path.resolve()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    name = hashlib.sha256(repr(identity).encode()).hexdigest()
    with suppress(OSError, ValueError):
        if SHA256.fullmatch(known := (cache_dir("hashes-1") / name).read_text()):
            return known
    sha256 = sha256_of(path)
    with suppress(OSError):
        write_text(cache_dir("hashes-1") / name, sha256)
    return sha256
