"""Removes from a package's files the traces of the engine and of its build folder."""

import base64
import csv
import io
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile

from channelsmith.plan.build_keys import as_list

_PIP_FILE = re.compile(r".*\.dist-info/(INSTALLER|RECORD)")
_ORIGIN_NOTE = ".dist-info/direct_url.json"
_ENTRY_POINT = re.compile(r"\s*(\S+?)\s*=\s*([\w.]+)\s*:\s*([\w.]+)")
_SCRIPT = """#!{prefix}/bin/python
import sys

from {module} import {first}

if __name__ == "__main__":
    sys.exit({function}())
"""
# What patchelf leaves of a search path that held the padded prefix; rattler-build leaves zeros.
_CROSSED_OUT = re.compile(rb"[^\0]*\0(X{64,})\0")
_BYTECODE = re.compile(r"(.*/)__pycache__/([^/]+?)\.[\w-]+(?:\.opt-\d)?\.pyc")


def entry_point_script(prefix: str, module: str, function: str) -> bytes:
    first = function.partition(".")[0]
    return _SCRIPT.format(prefix=prefix, module=module, first=first, function=function).encode()


def useless_bytecode(entries: Mapping[str, Mapping[str, Any]]) -> set[str]:
    """The .pyc files to leave out of a package.

    These belong to another package's module, to a module that conda rewrites on install, or to `python -O`.
    """
    sources = {name: f"{m[1]}{m[2]}.py" for name in entries if (m := _BYTECODE.fullmatch(name))}
    return {
        name
        for name, source in sources.items()
        if ".opt-" in name or source not in entries or "prefix_placeholder" in entries[source]
    }


def origin_notes(entries: Mapping[str, Mapping[str, Any]]) -> set[str]:
    """The files in which pip notes the build folder that it installed from."""
    return {name for name in entries if name.endswith(_ORIGIN_NOTE)}


class EngineMarks:
    """Rewrites the files that each engine writes in its own way, so that all give the same bytes."""

    def __init__(self, meta: Mapping[str, Any], entries: Mapping[str, Mapping[str, Any]]) -> None:
        """`entries` is the engine's paths.json, by path."""
        build = meta["build"]
        self._entries = entries
        self._is_relocated = str(build.get("binary_relocation")).lower() != "false"
        # For a noarch package, conda writes these as it installs.
        declared = [] if build.get("noarch") else as_list(build.get("entry_points"))
        self._scripts = {f"bin/{m[1]}": m for m in map(_ENTRY_POINT.match, declared) if m}

    def may_be_in(self, name: str) -> bool:
        return self._is_relocated or name in self._scripts or bool(_PIP_FILE.fullmatch(name))

    def remove(self, name: str, file: IO[bytes], prefix: str) -> None:
        """Rewrite `file` in place. `prefix` is the one that it holds, if it holds any."""
        file.seek(0)
        if (script := self._scripts.get(name)) and prefix:
            _replace(file, entry_point_script(prefix, script[2], script[3]))
        elif pips := _PIP_FILE.fullmatch(name):
            _replace(file, b"conda" if pips[1] == "INSTALLER" else self._record(name, file.read()))
        elif file.read(4) == b"\x7fELF":
            with suppress(ELFError):
                _zero_old_search_path(file)
        file.seek(0)

    def _record(self, name: str, content: bytes) -> bytes:
        """pip's RECORD, without the hashes of files that the engine changed afterwards."""
        site_packages = posixpath.dirname(posixpath.dirname(name))
        rows = list(csv.reader(io.StringIO(content.decode(errors="surrogateescape"), newline="")))
        rows = [row for row in rows if not (row and row[0].endswith(_ORIGIN_NOTE))]
        for row in rows:
            if row and (entry := self._entries.get(posixpath.normpath(f"{site_packages}/{row[0]}"))):
                now = base64.urlsafe_b64encode(bytes.fromhex(entry.get("sha256", ""))).rstrip(b"=").decode()
                if "prefix_placeholder" in entry or row[1:2] != [f"sha256={now}"]:
                    row[1:] = ["", ""]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        return text.getvalue().encode(errors="surrogateescape")


def _replace(file: IO[bytes], content: bytes) -> None:
    file.seek(0)
    file.truncate()
    file.write(content)


def _zero_old_search_path(file: IO[bytes]) -> None:
    elf = ELFFile(file)
    for section in elf.iter_sections():
        if not isinstance(section, DynamicSection):
            continue
        strings = elf.get_section(section["sh_link"])
        for tag in section.iter_tags():
            is_path = tag["d_tag"] in ("DT_RPATH", "DT_RUNPATH")
            if is_path and (old := _CROSSED_OUT.match(strings.data(), tag["d_val"])):
                file.seek(strings["sh_offset"] + old.start(1))
                file.write(bytes(len(old[1])))
