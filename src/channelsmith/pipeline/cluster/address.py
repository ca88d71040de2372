"""Parsing the value of --scheduler. This module needs no Dask."""

import json
from pathlib import Path
from urllib.parse import urlsplit

from channelsmith.util.errors import InputError
from channelsmith.util.files import read_text

BATCH_SYSTEMS = ("slurm", "lsf")
_FORMS = "Give tls://HOST:PORT, tcp://HOST:PORT, the scheduler's --scheduler-file, slurm or lsf."


def scheduler_address(typed: str) -> str:
    """What the user typed, as a batch system's name or as a full tcp:// or tls:// address."""
    text = typed.strip()
    if text.lower() in BATCH_SYSTEMS:
        return text.lower()
    if "://" not in text and (path := Path(text).expanduser()).is_file():
        try:
            text = str(json.loads(read_text(path))["address"])
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(f"{path} is not a Dask scheduler file: it names no address", _FORMS) from error
    try:
        parts = urlsplit(text if "://" in text else f"tcp://{text}")
        if parts.scheme in ("tcp", "tls") and parts.hostname and parts.port and "@" not in parts.netloc:
            return f"{parts.scheme}://{parts.netloc}"
    except ValueError:
        pass
    raise InputError(f"--scheduler '{text[:200]}' is no address, scheduler file or batch system", _FORMS)
