"""Reads, hashes and atomically writes files."""

import codecs
import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from channelsmith.util.errors import InputError

MAX_TEXT_BYTES = 16 * 2**20

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_CODECS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Writes a file atomically: yields a temporary path, and renames it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        yield scratch
        with scratch.open("rb") as stream:
            os.fsync(stream.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, data: object) -> None:
    write_text(path, json.dumps(data, indent=1, sort_keys=True) + "\n")


def link_or_copy(source: Path, target: Path) -> None:
    """Hard-links a file, or copies it where a link is not possible."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        # Resolved first, or Linux would link to the symbolic link itself.
        target.hardlink_to(source.resolve())
    except OSError:
        shutil.copyfile(source, target)


def read_text(path: Path, limit: int = MAX_TEXT_BYTES, *, strict: bool = True) -> str:
    """Reads a user's text file of at most `limit` bytes, as `decode_text` does."""
    try:
        with path.open("rb") as stream:
            raw = stream.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(raw) > limit:
        raise InputError(f"{path} is larger than the limit of {limit // 2**20} MiB")
    return decode_text(raw, path, strict=strict)


def decode_text(
    raw: bytes, origin: Path | str = "the text", *, strict: bool = True, keep_line_ends: bool = False
) -> str:
    """Turns a user's bytes into text, whichever byte-order mark and line ends their editor wrote.

    Bytes that are not text raise an InputError that names `origin` and the line. With `strict=False`, which
    is for upstream sources and logs, they become U+FFFD instead.
    """
    mark, encoding = text_encoding(raw)
    body = raw.removeprefix(mark)
    try:
        text = body.decode(encoding, "strict" if strict else "replace")
    except UnicodeDecodeError as error:
        line = decode_text(mark + body[: error.start], strict=False).count("\n") + 1
        raise InputError(f"{origin}:{line}: not UTF-8 text", "Save the file as UTF-8.") from error
    return text if keep_line_ends else text.replace("\r\n", "\n").replace("\r", "\n")


def text_encoding(raw: bytes) -> tuple[bytes, str]:
    """The byte-order mark that `raw` starts with (empty if none), and the codec of the bytes after it.

    `mark + text.encode(codec)` writes edited text back the way it came.
    """
    return next(((mark, codec) for mark, codec in _CODECS.items() if raw.startswith(mark)), (b"", "utf-8"))


def read_versioned_json(path: Path, newest_format: int) -> dict[str, Any]:
    """Reads a JSON file that channelsmith stored. A file in a later release's format is refused."""
    try:
        data = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(data, dict) or not isinstance(data.get("format"), int):
        raise InputError(f"{path} has no 'format' number, so channelsmith did not write it")
    refuse_later_format(path, data["format"], newest_format)
    return data


def refuse_later_format(origin: Path | str, found: int, newest: int) -> None:
    if found > newest:
        raise InputError(
            f"{origin} has format {found}; this release reads up to {newest}", "Upgrade channelsmith."
        )
