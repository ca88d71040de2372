"""Decides whether a package would work on another platform."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from channelsmith.conda import archive
from channelsmith.conda.platforms import Platform, known_platforms
from channelsmith.conda.specs import Spec, parse_dependencies
from channelsmith.package.audit.problems import first_few
from channelsmith.package.convert.machine_code import LimitError, Search
from channelsmith.package.convert.rules import fill, rules
from channelsmith.package.metadata import INDEX_FILE, PackageMetadata
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.files import decode_text
from channelsmith.util.patterns import matches_any
from channelsmith.util.progress import log

# conda-build's hash covers the platform, except for a noarch Python package's, which starts with pyh.
_HASHED_BUILD = re.compile(r"(?<!py)h[0-9a-f]{7}_\d+")
_SELECTOR = re.compile(r"#\s*\[([^\]\n]{1,200})\]\s*$|^[ -]*if:(.*)$", re.MULTILINE)


class NotPortableError(ChannelsmithError):
    """The package would not work on the other platform, or cannot be shown to."""


def require_portable(metadata: PackageMetadata, platform: Platform) -> None:
    """Refuses what cannot work on `platform`, and logs a warning for what only might not."""
    package, old = metadata.package, own_subdir(metadata)

    def refuse_if_any(obstacles: Iterable[str], advice: str) -> None:
        if reasons := first_few(obstacles):
            raise NotPortableError(f"cannot convert {package.name} to {platform.subdir}: {reasons}", advice)

    if old == "noarch":
        refuse_if_any(["it is noarch"], "Publish it as it is: it already installs on every platform.")
    if old.partition("-")[0] not in rules().source_systems:
        refuse_if_any(
            [f"{old} packages are laid out differently"], "Build it on Linux, or as a noarch package."
        )
    specs = parse_dependencies(package, metadata.depends)
    obstacles: list[str] = []
    search = Search()
    with archive.reading(package):
        for member, content in metadata.members():
            if not member.name.startswith("info/"):
                obstacles += _folder_obstacles(member.name, old, platform)
                try:
                    obstacles += search.obstacles(member.name, content) if content else ()
                except LimitError as error:
                    refuse_if_any(
                        [str(error)], f"Unpack it in the recipe, or build it for {platform.subdir}."
                    )
            elif content and member.name in rules().recipe_sources:
                _warn_of_selectors(package, decode_text(content.read(2**20), strict=False), old, platform)
    for kind, exported in metadata.run_exports.items():
        if "constrains" not in kind:
            specs += parse_dependencies(package, exported)
    refuse_if_any(obstacles, f"Build it for {platform.subdir} instead, or leave these files out of it.")
    refuse_if_any(
        _dependency_obstacles(specs, old, platform),
        f"Build it for {platform.subdir}, with a selector on that dependency.",
    )
    for spec in specs:
        if old != platform.subdir and _HASHED_BUILD.search(spec.build):
            log.warning("%s pins a build that may exist only on %s: %s", package.name, old, spec.text)


def own_subdir(metadata: PackageMetadata) -> str:
    index = metadata.index
    if isinstance(index.get("subdir"), str) and metadata.subdir:
        return metadata.subdir
    # Packages from before `subdir` existed have only these two.
    system, arch = index.get("platform"), index.get("arch")
    if not isinstance(system, str) or not isinstance(arch, str):
        raise InputError(f"{metadata.package}: {INDEX_FILE} does not say which platform it is for")
    suffixes = {known.arch: known.subdir.partition("-")[2] for known in known_platforms().values()}
    return f"{system}-{suffixes.get(arch, arch)}"


def _folder_obstacles(path: str, old: str, platform: Platform) -> Iterator[str]:
    source = known_platforms().get(old)
    if source and source != platform and matches_any(path, (fill(rule, source) for rule in rules().folders)):
        yield f"the path {path} names {old}"


def _dependency_obstacles(specs: Iterable[Spec], old: str, platform: Platform) -> Iterator[str]:
    for spec in specs:
        if old != platform.subdir and (
            spec.subdir == old or re.search(f"[-_]{re.escape(old)}($|_)", spec.name)
        ):
            yield f"it depends on '{spec.text}', which names {old}"
        for rule in rules().dependencies:
            applies = matches_any(spec.name, rule.names) and fnmatchcase(spec.build, rule.build)
            if applies and old != platform.subdir and not matches_any(platform.subdir, rule.only_on):
                yield f"it depends on '{spec.text}': {rule.why}"


def _warn_of_selectors(package: Path, recipe: str, old: str, platform: Platform) -> None:
    source = known_platforms().get(old)
    differing = set(platform.selectors) ^ set(source.selectors if source else [old.partition("-")[0]])
    words = {word for match in _SELECTOR.findall(recipe) for word in re.findall(r"\w+", " ".join(match))}
    if used := sorted(words & differing):
        log.warning(
            "%s: its recipe selects on %s, so a build for %s might differ from this conversion",
            package.name,
            ", ".join(used),
            platform.subdir,
        )
