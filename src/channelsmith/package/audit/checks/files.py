"""Checks that the archive's members match paths.json and stay inside the prefix."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping

from channelsmith.package.audit.contents import Contents, Entry
from channelsmith.package.audit.problems import Problem
from channelsmith.package.metadata import PathEntry

# Linux gives up on a path after this many links.
_MAX_LINKS = 40


def check_paths_json(contents: Contents) -> Iterator[Problem]:
    if (paths := contents.metadata.paths) is None:
        yield Problem("paths-json-absent", f"{len(contents.installed)} files are unverified")
        return
    for path, listed in paths.items():
        if listed.get("path_type") == "directory" or path.startswith("info/"):
            continue
        if difference := _difference(contents.installed.get(path), listed, contents.installed):
            yield Problem("paths-mismatch", f"{path} {difference}")
    for path in contents.installed:
        if path not in paths:
            yield Problem("paths-mismatch", f"{path} is not listed")
    for path, count in Counter(entry.name for entry in contents.entries if entry.type != "folder").items():
        if count > 1 and (path in contents.installed or path.endswith(".json")):
            yield Problem("paths-mismatch", f"{path} is in the archive {count} times")


def _difference(entry: Entry | None, listed: PathEntry, installed: Mapping[str, Entry]) -> str:
    if entry and entry.type == "hardlink":
        entry = installed.get(entry.target)
    if entry is None:
        return "is listed but absent"
    if (entry.type == "symlink") != (listed.get("path_type") == "softlink"):
        return f"is a {entry.type}, listed as a {listed.get('path_type', 'hardlink')}"
    # For a link, builders list the size and hash of its target, which may be in another package.
    if entry.type == "symlink":
        return ""
    if listed.get("size_in_bytes") not in (None, entry.size):
        return f"has {entry.size} bytes, listed as {listed['size_in_bytes']}"
    return "" if listed.get("sha256") in (None, entry.sha256) else "has another sha256 than is listed"


def check_containment(contents: Contents) -> Iterator[Problem]:
    links = {
        posixpath.normpath(entry.name): entry.target for entry in contents.entries if entry.type == "symlink"
    }
    # A link may be written through another, so it is also known by its resolved path.
    for entry in contents.entries:
        if entry.type == "symlink" and (real_path := _install_path(entry.name, links)):
            links[real_path] = entry.target
    names = Counter(posixpath.normpath(entry.name) for entry in contents.entries)
    for entry in contents.entries:
        # A file that shares its name with a link is written through that link.
        is_shared = entry.type != "symlink" and names[posixpath.normpath(entry.name)] > 1
        if (_resolve if is_shared else _install_path)(entry.name, links) is None:
            yield Problem("unsafe-member", entry.name)
        elif entry.type == "special":
            yield Problem("unsafe-member", f"{entry.name} is a device or a pipe")
        elif entry.type == "hardlink" and _resolve(entry.target, links) is None:
            yield Problem("unsafe-member", f"{entry.name} is a hard link to {entry.target}")
        elif entry.type == "symlink" and entry.target.startswith("/"):
            yield Problem("absolute-symlink", f"{entry.name} -> {entry.target}")
    relative = {name: target for name, target in links.items() if not target.startswith("/")}
    for name, target in relative.items():
        if _resolve(name, relative) is None:
            yield Problem("unsafe-member", f"{name} -> {target}")
    for path in contents.metadata.paths or ():
        if _install_path(path, links) is None:
            yield Problem("unsafe-member", path)


def _install_path(name: str, links: Mapping[str, str]) -> str | None:
    """Where a member is written, with its parent folders resolved. None if that is outside the prefix."""
    folder, last = posixpath.split(name)
    resolved = _resolve(name if last == ".." else folder, links)
    return None if resolved is None else posixpath.join(resolved, last)


def _resolve(path: str, links: Mapping[str, str]) -> str | None:
    """Resolves a path through the package's links. None if it leaves the prefix or loops."""
    if path.startswith("/"):
        return None
    reached: list[str] = []
    remaining = path.split("/")[::-1]
    followed = 0
    while remaining:
        part = remaining.pop()
        if part in ("", "."):
            continue
        if part == "..":
            if not reached:
                return None
            reached.pop()
        elif (target := links.get("/".join((*reached, part)))) is None:
            reached.append(part)
        elif target.startswith("/") or (followed := followed + 1) > _MAX_LINKS:
            return None
        else:
            remaining += target.split("/")[::-1]
    return "/".join(reached)
