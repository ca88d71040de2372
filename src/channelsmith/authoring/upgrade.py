"""Bringing a project up to date that holds copies of what is now built in."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from channelsmith.authoring.references import is_linked, rewritten_recipe
from channelsmith.project import Project, builtin
from channelsmith.project.copies import Copy, find_copies
from channelsmith.project.editing import replace_content

Action = Literal["removed", "rewritten", "kept"]


@dataclass(frozen=True)
class Change:
    action: Action
    # Relative to the project.
    path: str
    detail: str


def upgrade_project(project: Project, *, dry_run: bool = False) -> list[Change]:
    """Remove unedited copies, and have recipes call the build logic by its commands.

    All is worked out before the first write. The project builds after every single step, so an upgrade
    that is interrupted can be run again.
    """
    changes: list[Change] = []

    def note(action: Action, path: Path, detail: str) -> None:
        changes.append(Change(action, str(path.relative_to(project.root)), detail))

    copies, doomed = list(find_copies(project)), []
    for copy in copies:
        if reason := _reason_to_keep(project, copy, copies):
            note("kept", copy.path, reason)
        else:
            note("removed", copy.path, "It was not edited, and channelsmith now has it built in.")
            doomed.append(copy)
    contents: dict[Path, bytes] = {}
    gone = {copy.path for copy in doomed}
    for name in project.own_recipe_names():
        if project.recipe_folder(name) not in gone:
            rewriting = rewritten_recipe(project, name)
            contents |= rewriting.contents
            for path in rewriting.contents:
                note("rewritten", path, "It now calls the build logic by its command.")
            for path, reason in rewriting.left.items():
                note(
                    "kept",
                    path,
                    f"It still names the build logic by its path, which keeps working: {reason}.",
                )
    if not dry_run:
        for path, content in contents.items():
            replace_content(path, content)
        for copy in doomed:
            _remove(project, copy)
    return changes


def _reason_to_keep(project: Project, copy: Copy, copies: list[Copy]) -> str | None:
    if copy.edited:
        names = ", ".join(str(path.relative_to(copy.path)) for path in copy.edited if path != copy.path)
        return (
            f"You changed {names or 'it'}, so it is used in place of the built-in one, and gets no fixes. "
            "Delete it once you no longer need the change."
        )
    if any(map(is_linked, copy.unedited)):
        return "It is reached through a symbolic link, so other projects may use it too."
    if user := next(_edited_files_that_need(project, copy.path, copies), None):
        return f"The built-in logic no longer has this file, and your {user.name} uses it."
    return None


def _edited_files_that_need(project: Project, path: Path, copies: list[Copy]) -> Iterator[Path]:
    if (
        path.is_relative_to(project.shared)
        and not (builtin.LOGIC / path.relative_to(project.shared)).exists()
    ):
        unedited = {file for copy in copies for file in copy.unedited}
        for other in sorted(set(path.parent.glob("*.py")) - unedited):
            if re.search(rf"\b{re.escape(path.stem)}\b".encode(), other.read_bytes()):
                yield other


def _remove(project: Project, copy: Copy) -> None:
    """Only files that we know go, and then the folders that this empties."""
    # From the moment that its meta.yaml is gone, a recipe's folder is no longer used.
    for path in sorted(copy.unedited, key=lambda path: path.name != "meta.yaml"):
        path.unlink()
        shutil.rmtree(path.with_name("__pycache__"), ignore_errors=True)
        with suppress(OSError):
            for folder in path.relative_to(project.recipes).parents[:-1]:
                (project.recipes / folder).rmdir()
