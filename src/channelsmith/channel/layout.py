"""The layout of a channel. A key is a path below the channel's root, in a folder, a bucket or a URL."""

import re
from pathlib import Path

from channelsmith.conda.mirror_layout import CATALOG_KEY as CATALOG_KEY
from channelsmith.util.errors import InputError

# The label of the channel's root.
MAIN = "main"
# The label that packages are tested under before they are promoted.
STAGING = "staging"
PRIVATE = ".channelsmith"
TOKENS_KEY = f"{PRIVATE}/tokens.json"

PLAIN_INDEX = "repodata.json"
ZSTD_INDEX = "repodata.json.zst"
SHARD_INDEX = "repodata_shards.msgpack.zst"
RUN_EXPORTS_INDEX = "run_exports.json"
INDEX_FILES = (PLAIN_INDEX, ZSTD_INDEX, SHARD_INDEX, RUN_EXPORTS_INDEX)

OFFER_ROUTE = "api/v1/offer"
EVIDENCE_ROUTE = "api/v1/evidence"
SHA256_HEADER = "x-checksum-sha256"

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
EVIDENCE_KEY = re.compile(rf"{re.escape(PRIVATE)}/evidence/{SHA256.pattern}\.json")


def checked_label(label: str | None) -> str:
    if label is None:
        return MAIN
    if not LABEL.fullmatch(label) or SUBDIR.fullmatch(label):
        raise InputError(
            f"{label!r} cannot be a label",
            "Use up to 64 letters, digits, dots, dashes and underscores, and no platform's name.",
        )
    return label


def merged_label(given: str | None, in_address: str | None) -> str:
    """The label to use, from --label or from the end of the address: CHANNEL/label/staging."""
    if given is not None and in_address not in (None, given):
        raise InputError(f"the address says label '{in_address}', but --label says '{given}'")
    return checked_label(in_address or given)


def key_of(label: str, path: str) -> str:
    return path if label == MAIN else f"label/{label}/{path}"


def twin_of(path: str) -> str:
    """The same package in the other archive format. Clients take the two for one package."""
    if path.endswith(".conda"):
        return f"{path.removesuffix('.conda')}.tar.bz2"
    return f"{path.removesuffix('.tar.bz2')}.conda"


def shard_file(digest: bytes) -> str:
    return f"shards/{digest.hex()}.msgpack.zst"


def evidence_key(sha256: str) -> str:
    return f"{PRIVATE}/evidence/{sha256}.json"


def channel_name(channel: Path) -> str:
    """A channel's name: that of its folder, or of the symbolic link by which the user gave it."""
    return channel.absolute().name if channel.name != ".." else channel.resolve().name


def channel_of_label(folder: Path) -> Path | None:
    """The channel that has `folder` as one of its labels, if there is one."""
    labels = folder.absolute().parent
    return labels.parent if labels.name == "label" and (labels.parent / PRIVATE).is_dir() else None


def enclosing_channel(package: Path) -> Path | None:
    """The channel folder that a package file is published in, if it is in one."""
    folder = package.absolute().parent.parent
    return folder if (folder / PRIVATE).is_dir() else channel_of_label(folder)
