"""Writes the installer file: a header, the script, the site files as a .tar.gz, a line break, the payload."""

import hashlib
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from channelsmith.airgap.installer.payload import Payload

FORMAT = 1
_SHELL = Path(__file__).parent / "shell"
_TITLE = f"# A channelsmith installer, format {FORMAT}. Run it with -h for help."


@dataclass(frozen=True)
class Layout:
    script_bytes: int
    site_bytes: int
    payload_bytes: int
    # 0 in a self-extracting installer.
    constructor_script_bytes: int


def read_layout(installer: Path) -> Layout:
    """Reads the sizes of an installer's parts from the variables in its script."""
    with installer.open("rb") as stream:
        settings = stream.read(2**16).partition(b"\n\n#")[0].decode()
    sizes = {name: int(value) for name, value in re.findall(r"\b(\w+)_bytes=(\d+)", settings)}
    script = sizes["file"] - sizes["payload"] - 1 - sizes["site"]
    return Layout(script, sizes["site"], sizes["payload"], sizes.get("constructor_script", 0))


def _header(checksum: str, size: int) -> bytes:
    """The first lines, with the checksum of the rest. Their length is fixed, so they can be written last."""
    return f"#!/bin/sh\n{_TITLE}\nchecksum={checksum} file_bytes={size:<16}\n".encode()


def script_of(variables: Mapping[str, str], site_files: bytes, payload: Payload) -> bytes:
    layout = {
        "title": _TITLE,
        "first_checked_line": str(_header("", 0).count(b"\n") + 1),
        "site_bytes": str(len(site_files)),
        "payload_bytes": str(payload.file.stat().st_size),
    }
    settings = [
        f"{name}={shlex.quote(value)}" for name, value in {**variables, **payload.variables, **layout}.items()
    ]
    parts = [(_SHELL / f"{name}.sh").read_text() for name in ("checks", payload.kind, "main")]
    return "\n".join(["", *settings, "", *parts]).encode()


def write_shell_file(path: Path, script: bytes, site_files: bytes, payload: Payload) -> None:
    digest = hashlib.sha256()
    with path.open("wb") as output, payload.file.open("rb") as packages:
        output.write(_header(digest.hexdigest(), 0))
        chunk = script + site_files + b"\n"
        while chunk:
            digest.update(chunk)
            output.write(chunk)
            chunk = packages.read(2**20)
        size = output.tell()
        output.seek(0)
        output.write(_header(digest.hexdigest(), size))
    path.chmod(0o755)
