"""Changes to a project's files that are all taken back if the command fails."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from channelsmith.authoring.add.origin import SOURCES
from channelsmith.project import CONFIG_FILE, Project, load_project
from channelsmith.project.editing import Keys, replace_content, with_items
from channelsmith.util.cache import cache_dir
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import replacing, sha256_of


class Changes:
    def __init__(self, root: Path, undo: ExitStack) -> None:
        self.root = root
        self._undo = undo

    @classmethod
    @contextmanager
    def of(cls, project: Project) -> Iterator["Changes"]:
        # Two runs at once would each write channel.yaml without the other's recipe.
        with FileLock(cache_dir() / "add.lock"), cls(project.root, ExitStack()).attempt() as changes:
            yield changes

    @contextmanager
    def attempt(self, *, keep: bool = True) -> Iterator["Changes"]:
        """Changes that can fail without the others. Without `keep`, they are taken back in any case."""
        with ExitStack() as undo:
            yield Changes(self.root, undo)
            if keep:
                self._undo.push(undo.pop_all())

    def project(self) -> Project:
        """As it is now."""
        return load_project(self.root)

    def _make_folder(self, folder: Path) -> None:
        if not folder.exists():
            self._make_folder(folder.parent)
            folder.mkdir()
            self._undo.callback(_remove_if_empty, folder)

    def expect(self, path: Path) -> None:
        """Takes back whatever is written to this file from now on."""
        self._make_folder(path.parent)
        if path.exists():
            self._undo.callback(replace_content, path, path.read_bytes())
        else:
            self._undo.callback(path.unlink, missing_ok=True)

    def write(self, path: Path, content: bytes) -> None:
        self.expect(path)
        if path.exists():
            replace_content(path, content)
        else:
            path.write_bytes(content)

    def write_all(self, folder: Path, texts: Mapping[str, str]) -> None:
        for name, text in texts.items():
            self.write(folder / name, text.encode())

    def keep_source(self, archive: Path, name: str) -> None:
        kept = self.root / SOURCES / name
        if not kept.exists():
            self._make_folder(kept.parent)
            self._undo.callback(kept.unlink, missing_ok=True)
            with replacing(kept) as scratch:
                shutil.copyfile(archive, scratch)
        elif sha256_of(kept) != sha256_of(archive):
            raise ChannelsmithError(
                f"{kept} exists, and is another file", "Nothing was changed. Move it away."
            )

    def list_recipes(self, recipes: Sequence[str], stacks: Sequence[str]) -> None:
        self.add_items([(("stacks", stack, "recipes"), recipe) for stack in stacks for recipe in recipes])

    def add_items(self, additions: Sequence[tuple[Keys, str]]) -> None:
        """Adds each item to the list in channel.yaml that its keys lead to."""
        config = (self.root / CONFIG_FILE).resolve()
        self.write(config, with_items(config, additions))


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
