"""The copies of built-in files that a project holds: those that an early `init` made, and the user's own."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from channelsmith.project import Project, builtin
from channelsmith.util.cache import cache_dir
from channelsmith.util.progress import log
from channelsmith.util.tree import portable_content, tree_files


@dataclass(frozen=True)
class Copy:
    """A recipe's folder, or one file of build logic, that the project uses in place of the built-in one."""

    path: Path
    # Its files that are just as `init` wrote them.
    unedited: list[Path]
    # Those that the user changed, added or deleted.
    edited: list[Path]


def _copy(project: Project, path: Path, files: list[Path]) -> Copy:
    copy = Copy(path, [], [])
    for file in files:
        released = builtin.released_copies().get(str(file.relative_to(project.recipes)))
        is_same = (
            released and file.is_file() and hashlib.sha256(portable_content(file)).hexdigest() == released
        )
        (copy.unedited if is_same else copy.edited).append(file)
    return copy


def find_copies(project: Project) -> Iterator[Copy]:
    released = [project.recipes / name for name in builtin.released_copies()]
    for name in sorted(builtin.recipe_names()):
        folder = project.recipes / name
        expected = [path for path in released if path.is_relative_to(folder)]
        if not project.is_builtin(name):
            yield _copy(project, folder, sorted({*tree_files(folder), *expected}))
        elif left_over := _copy(project, folder, expected).unedited:
            # An upgrade was interrupted after it had removed the meta.yaml.
            yield Copy(folder, left_over, [])
    if project.shared.is_dir():
        current = [project.shared / path.relative_to(builtin.LOGIC) for path in tree_files(builtin.LOGIC)]
        for path in sorted({*current, *released}):
            if path.is_relative_to(project.shared) and path.is_file():
                yield _copy(project, path, [path])


def suggest_upgrade(project: Project) -> None:
    """Tell each user once. The note is kept in the cache, so that reading a project never writes to it."""
    identity = hashlib.sha256(f"{project.root!r} {project.root.stat().st_ino}".encode()).hexdigest()[:16]
    if not any((project.recipes / name).exists() for name in builtin.released_copies()):
        return
    # A cache that cannot be written is reported by the first step that needs it.
    with suppress(OSError):
        told = cache_dir("notices") / f"upgrade-{identity}"
        if not told.exists():
            if any(not copy.edited for copy in find_copies(project)):
                log.warning(
                    "this project holds copies of build logic that now ships with channelsmith. They keep "
                    "working, but get no fixes. 'channelsmith upgrade' removes those that you did not edit."
                )
            told.touch()
