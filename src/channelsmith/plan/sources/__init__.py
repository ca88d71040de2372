"""Where a recipe's source comes from: a registry, an address, git, or what the user names with --source."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from channelsmith.plan.recipe import Recipe
from channelsmith.plan.sources.source import Source as Source
from channelsmith.plan.sources.source import sources_of as sources_of
from channelsmith.util.errors import ChannelsmithError, InputError, suggest
from channelsmith.util.files import link_or_copy, sha256_of
from channelsmith.util.tree import ARCHIVE_SUFFIXES, copy_tree, tree_digest, unpack

if TYPE_CHECKING:
    from channelsmith.plan.sources.fetch import Fetcher


def parse_overrides(options: Iterable[str], recipes: list[str]) -> dict[str, Path]:
    overrides = {}
    for option in options:
        name, _, location = option.partition("=")
        if not location:
            raise InputError(f"--source takes NAME=PATH, not '{option}'")
        if name not in recipes:
            raise InputError(f"--source names the unknown recipe '{name}'", suggest(name, recipes))
        overrides[name] = Path(location).expanduser().resolve()
        if not overrides[name].exists():
            raise InputError(f"--source {name}: there is no {overrides[name]}")
    return overrides


class Sources:
    """Fetches, checks and unpacks the sources of recipes.

    `overrides` maps a recipe's name to a tarball or checkout that replaces its first source.
    """

    def __init__(self, overrides: Mapping[str, Path] | None = None, *, offline: bool = False) -> None:
        self.overrides = dict(overrides or {})
        self._offline = offline
        self._digests: dict[Path, str] = {}

    @cached_property
    def _fetcher(self) -> "Fetcher":
        # Loaded late: planning never downloads, and should not wait for an HTTP library.
        from channelsmith.plan.sources.fetch import Fetcher

        return Fetcher(offline=self._offline)

    def _with_local(self, recipe: Recipe) -> list[tuple[Source, Path | None]]:
        override = self.overrides.get(recipe.folder.name)
        sources = sources_of(recipe)
        if override and not sources:
            raise InputError(f"--source {recipe.folder.name}: that recipe has no source to replace")
        return [(s, override if override and index == 0 else s.path) for index, s in enumerate(sources)]

    def is_served(self, recipe: Recipe) -> bool:
        """Whether a package registry or this machine has all of the recipe's sources."""
        return all(local or source.pypi_project for source, local in self._with_local(recipe))

    def _digest(self, path: Path) -> str:
        if not path.exists():
            raise InputError(f"the source {path} does not exist")
        if path not in self._digests:
            self._digests[path] = tree_digest(path) if path.is_dir() else sha256_of(path)
        return self._digests[path]

    def identity(self, recipe: Recipe) -> list[object]:
        return [
            [
                self._digest(local) if local else source.sha256 or [source.entry["git_url"], source.revision],
                source.entry.get("folder"),
                source.entry.get("patches"),
            ]
            for source, local in self._with_local(recipe)
        ]

    def obtain(self, recipe: Recipe) -> list[tuple[Source, Path]]:
        """Each source as a checked file or folder on this machine."""
        obtained = []
        for source, local in self._with_local(recipe):
            if local and local.is_file() and source.sha256 and self._digest(local) != source.sha256:
                raise ChannelsmithError(
                    f"wrong checksum for {local}: the recipe {recipe.folder.name} pins {source.file} "
                    f"with sha256 {source.sha256}, but this file has {self._digest(local)}",
                    "To build other code on purpose, unpack it and give --source the folder.",
                )
            obtained.append((source, local or self._fetcher.fetch(source)))
        return obtained

    def stage(self, recipe: Recipe, folder: Path) -> list[dict[str, Any]]:
        """Lay the sources out under `folder`, and return the `source` section that points there."""
        section = []
        for index, (source, path) in enumerate(self.obtain(recipe)):
            target = folder / str(index)
            name = source.file if source.urls else path.name
            if path.is_dir():
                copy_tree(path, target)
            elif name.endswith(ARCHIVE_SUFFIXES) or source.revision:
                unpack(path, target)
            else:
                link_or_copy(path, target / name)
            kept = {key: source.entry[key] for key in ("folder", "patches") if source.entry.get(key)}
            section.append({"path": str(target), **kept})
        return section
