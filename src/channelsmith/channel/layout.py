"""Where things lie in a channel. A key is a path below the channel's root, in a folder, a bucket or a URL."""

import re
from pathlib import Path

from channelsmith.errors import InputError

# The label of the channel's root.
MAIN = "main"
PRIVATE = ".channelsmith"
CATALOG_KEY = f"{PRIVATE}/catalog.json"

PLAIN_INDEX = "repodata.json"
ZSTD_INDEX = "repodata.json.zst"
SHARD_INDEX = "repodata_shards.msgpack.zst"
INDEX_FILES = (PLAIN_INDEX, ZSTD_INDEX, SHARD_INDEX)

LABEL = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
SUBDIR = re.compile(
    r"noarch|(?:linux|osx|win|freebsd|zos|emscripten|wasi)"
    r"-(?:32|64|z|aarch64|arm64|armv[67]l|ppc(?:64(?:le)?)?|s390x|riscv(?:32|64)|loongarch64|wasm32)"
)
PACKAGE_FILE = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+!-]{0,200}\.(?:conda|tar\.bz2)")
SHA256 = re.compile(r"[0-9a-f]{64}")

_PLACE = rf"(?:label/(?P<label>{LABEL.pattern})/)?(?P<subdir>{SUBDIR.pattern})"
PACKAGE_KEY = re.compile(rf"{_PLACE}/(?P<file>{PACKAGE_FILE.pattern})")
INDEX_KEY = re.compile(rf"{_PLACE}/(?:{'|'.join(map(re.escape, INDEX_FILES))})")
SHARD_KEY = re.compile(rf"{_PLACE}/shards/{SHA256.pattern}\.msgpack\.zst")


def checked_label(label: str | None) -> str:
    if label is None:
        return MAIN
    if not LABEL.fullmatch(label) or SUBDIR.fullmatch(label):
        raise InputError(
            f"{label!r} cannot be a label",
            "Use up to 64 letters, digits, dots, dashes and underscores, and no platform's name.",
        )
    return label


def key_of(label: str, path: str) -> str:
    return path if label == MAIN else f"label/{label}/{path}"


def shard_file(digest: bytes) -> str:
    return f"shards/{digest.hex()}.msgpack.zst"


def evidence_key(sha256: str) -> str:
    return f"{PRIVATE}/evidence/{sha256}.json"


def channel_name(channel: Path) -> str:
    """The folder's name as the user gave it: a link to the folder names the channel too."""
    return channel.absolute().name if channel.name != ".." else channel.resolve().name


def enclosing_channel(package: Path) -> Path | None:
    """The channel folder that a package file is published in, if it is in one."""
    parents = package.absolute().parents
    return next((folder for folder in (*parents[1:2], *parents[3:4]) if (folder / PRIVATE).is_dir()), None)
