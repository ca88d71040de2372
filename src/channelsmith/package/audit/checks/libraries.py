"""Checks that every library that a binary needs is provided and is on its search path."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from channelsmith.package.audit.binaries import Binary
from channelsmith.package.audit.contents import Contents
from channelsmith.package.audit.dependencies import Dependency
from channelsmith.package.audit.policy import policy
from channelsmith.package.audit.problems import Problem
from channelsmith.util.patterns import matches_any

_ORIGIN = re.compile(r"\$(?:ORIGIN|\{ORIGIN\})(?=/|$)")


class Providers:
    """What a package and its dependencies install, as far as that can be known."""

    def __init__(self, contents: Contents, available: Sequence[Dependency]) -> None:
        by_name = {dependency.name: dependency for dependency in available}
        reached: dict[str, None] = {}
        queue = [spec.name for spec in contents.depends]
        while queue:
            if (name := queue.pop(0)) not in reached:
                reached[name] = None
                queue += by_name[name].depends if name in by_name else []
        unopened = [name for name in reached if name not in by_name]
        known = [
            row for row in policy().providers if any(matches_any(name, row.packages) for name in unopened)
        ]
        self._patterns = [pattern for row in known for pattern in row.libraries]
        self._patterns += [pattern for name in unopened for pattern in policy().library_names.get(name, ())]
        self.unknown = [
            name for name in unopened if not any(matches_any(name, row.packages) for row in known)
        ]
        # A file that no known dependency pulls in counts only if an unopened package might pull it in.
        self.dependencies = [
            item
            for item in by_name.values()
            if item.name in reached
            or self.unknown
            or any(matches_any(posixpath.basename(path), self._patterns) for path in item.libraries)
        ]
        self._folders: dict[str, set[str]] = {}
        for paths in (contents.installed, *(item.libraries for item in self.dependencies)):
            for folder, file in map(posixpath.split, paths):
                self._folders.setdefault(file, set()).add(folder)

    def folders_with(self, library: str) -> set[str]:
        return self._folders.get(posixpath.basename(library), set())

    def is_expected(self, library: str) -> bool:
        """Whether an unopened dependency is known to bring it, or is named after it as libpng is."""
        stem = _stem(library.partition(".so")[0])
        return matches_any(library, self._patterns) or (
            bool(stem) and any(_stem(name) == stem for name in self.unknown)
        )


def _stem(name: str) -> str:
    return re.split(r"[^a-z]", name.lower().removeprefix("lib"))[0].removesuffix("lib")


def check_libraries(
    contents: Contents, binaries: Iterable[Binary], providers: Providers
) -> Iterator[Problem]:
    users: dict[tuple[str, str], list[str]] = {}
    for binary in binaries:
        if matches_any(binary.path, policy().site_plugins):
            continue
        searched = {_inside_prefix(contents, binary, entry) for entry in binary.search_path}
        if not binary.is_program:
            # A library inherits the RPATH of the program that loads it, and conda's programs have lib/.
            searched.add("lib")
        for library in binary.needed:
            if outcome := _problem_with(library, searched, providers):
                users.setdefault((outcome, library), []).append(binary.path)
    for (outcome, library), paths in users.items():
        others = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
        yield Problem(outcome, f"{library}, for {paths[0]}{others}")


def _problem_with(library: str, searched: set[str | None], providers: Providers) -> str:
    if matches_any(library, policy().system_libraries):
        return ""
    # With a slash in it, the name is opened as it stands and no folder is searched.
    if "/" in library and not _ORIGIN.match(library):
        return "library-missing"
    folders = providers.folders_with(library)
    if folders & searched or (folders and "/" in library) or providers.is_expected(library):
        return ""
    if folders:
        is_preloaded = matches_any(library, policy().torch.libraries) or any(
            matches_any(folder, policy().torch.preloaded_folders) for folder in folders
        )
        return "" if is_preloaded else "library-off-path"
    return "library-unverified" if providers.unknown else "library-missing"


def check_search_paths(contents: Contents, binaries: Iterable[Binary]) -> Iterator[Problem]:
    for binary in binaries:
        for entry in binary.search_path:
            if _inside_prefix(contents, binary, entry) is None:
                is_build_folder = matches_any(f"{entry}/", policy().build_folders)
                kind = "rpath-build-folder" if is_build_folder else "rpath-outside-prefix"
                yield Problem(kind, f"{binary.path} searches {entry or 'the current folder'}")


def _inside_prefix(contents: Contents, binary: Binary, entry: str) -> str | None:
    """The folder of the environment that an RPATH entry will name, if it names one."""
    listed = (contents.metadata.paths or {}).get(binary.path)
    placeholder = listed.get("prefix_placeholder") if listed else None
    if origin := _ORIGIN.match(entry):
        folder = f"./{posixpath.dirname(binary.path)}{entry[origin.end() :]}"
    elif isinstance(placeholder, str) and placeholder and f"{entry}/".startswith(f"{placeholder}/"):
        # conda writes the real prefix over the placeholder as it installs the file.
        folder = f".{entry.removeprefix(placeholder)}"
    else:
        return None
    folder = posixpath.normpath(folder)
    return None if folder.partition("/")[0] == ".." else folder
