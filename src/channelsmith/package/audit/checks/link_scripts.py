"""Checks that link scripts, and the scripts that they run, download nothing."""

import posixpath
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from channelsmith.conda import archive
from channelsmith.package.audit.policy import policy
from channelsmith.package.audit.problems import Problem
from channelsmith.util.files import decode_text

MAX_SCRIPT_BYTES = 2**20
MAX_CALL_DEPTH = 3
_MAX_LINE_LENGTH = 1000
_LINK_SCRIPT = re.compile(r"(?:bin|Scripts)/\.[^/]+-(?:pre|post)-(?:un)?link\.(?:sh|bat)")
_COMMENT = re.compile(r"(?:^|\s)#.*")
# Advice that a script prints, unless a command is substituted into it.
_MESSAGE = re.compile(r"""\b(?:echo|printf|print)\b[\s(]*(?:"(?:(?!\$\()[^"`])*"|'[^']*'|[^;&|`$"']*)""")
_PRINTED_BLOCK = re.compile(r"""\bcat\b[^|]*<<-?\s*["']?(\w+)[^|]*$""")
_SCRIPT_SUFFIXES = (".sh", ".bash", ".py", ".pl", ".R", ".bat")


def check_link_scripts(package: Path, installed: Collection[str]) -> Iterator[Problem]:
    wanted = {path for path in installed if _LINK_SCRIPT.fullmatch(path)}
    seen: set[str] = set()
    # Few packages have link scripts, so reading those again is cheaper than keeping every script.
    for _ in range(MAX_CALL_DEPTH):
        if not wanted:
            return
        seen |= wanted
        words: set[str] = set()
        for path, text in _texts(package, wanted):
            for number, line in _commands(text):
                words.update(re.findall(r"[\w.+-]+", line))
                if any(pattern.search(line) for pattern in policy().downloads):
                    yield Problem("link-script-downloads", f"{path}:{number}: {line[:120]}")
        wanted = {
            path
            for path in set(installed) - seen
            if posixpath.basename(path) in words
            and (path.startswith("bin/") or path.endswith(_SCRIPT_SUFFIXES))
        }


def _texts(package: Path, paths: set[str]) -> Iterator[tuple[str, str]]:
    with archive.reading(package):
        for member, content in archive.members(package, ("pkg",)):
            if content and member.name in paths:
                data = content.read(MAX_SCRIPT_BYTES)
                if b"\0" not in data[:1024]:
                    yield member.name, decode_text(data, strict=False, keep_line_ends=True)


def _commands(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, without comments and without what is only printed."""
    block_end = ""
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip()[:_MAX_LINE_LENGTH]
        if block_end:
            block_end = "" if line == block_end else block_end
            continue
        line = _COMMENT.sub("", line)
        if block := _PRINTED_BLOCK.search(line):
            block_end = block[1]
        yield number, _MESSAGE.sub("", line).strip()
