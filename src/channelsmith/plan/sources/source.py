"""The entries of a recipe's `source` section."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from channelsmith.plan.recipe import Recipe
from channelsmith.project import builtin
from channelsmith.util.errors import InputError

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
    advice = ""
    if recipe.folder.parent == builtin.RECIPES:
        advice = f"This recipe is built in. To change it, copy {recipe.folder} into the project's recipes/."
    for entry in section if isinstance(section, list) else [section]:
        source = Source(entry if isinstance(entry, dict) else {}, recipe.folder)
        place = recipe.file
        if source.urls and not re.fullmatch(r"[0-9a-f]{64}", source.sha256):
            raise InputError(f"{place}: the source {source.urls[0]} needs a sha256 of 64 hex digits", advice)
        if "git_url" in source.entry and not source.revision:
            raise InputError(f"{place}: the git source needs a git_rev: a tag or a commit")
        if not (source.urls or source.revision or source.path):
            raise InputError(f"{place}: a source needs a url, a git_url or a path")
        sources.append(source)
    return sources
