"""Reading, hashing and safely writing files."""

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


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that becomes `path` in one step, if the block succeeds."""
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
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        # Linux would link a symbolic link itself.
        target.hardlink_to(source.resolve())
    except OSError:
        shutil.copyfile(source, target)


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A user's text file, whichever byte-order mark and line ends their editor wrote."""
    try:
        with path.open("rb") as stream:
            raw = stream.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(raw) > limit:
        raise InputError(f"{path} is larger than the limit of {limit // 2**20} MiB")
    is_utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text", "Save the file as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_versioned_json(path: Path, newest_format: int) -> dict[str, Any]:
    """One of our stored JSON files, refused if a later release wrote it."""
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
