"""Where a recipe's source comes from: a registry, an address, git, or what the user names with --source."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from channelsmith.errors import ChannelsmithError, InputError, suggest
from channelsmith.files import link_or_copy, sha256_of
from channelsmith.plan.recipe import Recipe
from channelsmith.sources.tree import ARCHIVE_SUFFIXES, copy_tree, tree_digest, unpack

if TYPE_CHECKING:
    from channelsmith.sources.fetch import Fetcher

# Ours, and the form that conda-forge's recipes use. Either way the user's pip settings choose the host.
_PYPI = re.compile(r"(?:pypi:/|https://[^/]+/packages/source/\w)/([\w.-]+)/[^/]+")


@dataclass(frozen=True)
class Source:
    """One entry of a recipe's `source` section."""

    entry: Mapping[str, Any]
    recipe_folder: Path

    @property
    def urls(self) -> list[str]:
        urls = self.entry.get("url") or []
        return [str(url) for url in (urls if isinstance(urls, list) else [urls])]

    @property
    def file(self) -> str:
        return Path(self.entry.get("fn") or self.urls[0].partition("?")[0]).name

    @property
    def sha256(self) -> str:
        return str(self.entry.get("sha256") or "").lower()

    @property
    def pypi_project(self) -> str | None:
        match = _PYPI.fullmatch(self.urls[0]) if self.urls else None
        return match[1] if match else None

    @property
    def revision(self) -> str:
        return str(self.entry.get("git_rev") or self.entry.get("git_tag") or "")

    @property
    def path(self) -> Path | None:
        return (self.recipe_folder / self.entry["path"]).resolve() if "path" in self.entry else None


def sources_of(recipe: Recipe) -> list[Source]:
    section = recipe.meta.get("source") or []
    sources = []
    for entry in section if isinstance(section, list) else [section]:
        source = Source(entry if isinstance(entry, dict) else {}, recipe.folder)
        place = recipe.file
        if source.urls and not re.fullmatch(r"[0-9a-f]{64}", source.sha256):
            raise InputError(f"{place}: the source {source.urls[0]} needs a sha256 of 64 hex digits")
        if "git_url" in source.entry and not source.revision:
            raise InputError(f"{place}: the git source needs a git_rev: a tag or a commit")
        if not (source.urls or source.revision or source.path):
            raise InputError(f"{place}: a source needs a url, a git_url or a path")
        sources.append(source)
    return sources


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
    """`overrides` maps a recipe's name to a tarball or checkout that stands in for its first source."""

    def __init__(self, overrides: Mapping[str, Path] | None = None, *, offline: bool = False) -> None:
        self.overrides = dict(overrides or {})
        self._offline = offline
        self._digests: dict[Path, str] = {}

    @cached_property
    def _fetcher(self) -> "Fetcher":
        # Loaded late: planning never downloads, and should not wait for an HTTP library.
        from channelsmith.sources.fetch import Fetcher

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
