"""Checks which copy of a package Python imports, and whether it is the one being edited."""

import filecmp
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from channelsmith.diagnose.check.tree import NATIVE_SUFFIXES, files_in
from channelsmith.diagnose.doctor.extensions import editable_folders, libraries_under
from channelsmith.diagnose.doctor.interpreter import Python
from channelsmith.util.errors import InputError
from channelsmith.util.findings import Finding
from channelsmith.util.findings.catalogue import make_finding
from channelsmith.util.progress import log

# Folder names that do not identify a project, and that other packages install by mistake.
_COMMON_NAMES = ("test", "tests", "docs", "examples", "scripts", "tools", "utils", "benchmarks")


def checkout_around(folder: Path) -> Path:
    """The root of the checkout: the nearest folder upwards with a build file, or else `folder` itself."""
    folder = folder.resolve()
    marked = (place for place in (folder, *folder.parents) if _has_build_file(place))
    return next(marked, folder)


def _has_build_file(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in ("setup.py", "pyproject.toml", "setup.cfg"))  # noqa: PTH113


def packages_in(checkout: Path) -> dict[str, Path]:
    """The Python packages that a checkout defines, by name."""
    markers = (
        marker for layout in ("", "src/", "python/") for marker in checkout.glob(f"{layout}*/__init__.py")
    )
    return {
        marker.parent.name: marker.parent
        for marker in sorted(markers)
        if marker.parent.name.isidentifier() and marker.parent.name not in _COMMON_NAMES
    }


def checkout_findings(checkout: Path, python: Python) -> Iterator[Finding]:
    linked = {path.resolve() for path in (*map(Path, python.path), *editable_folders(python))}
    for name, edited in packages_in(checkout).items():
        if not (location := python.locations.get(name)):
            continue
        imported = Path(location).resolve()
        values = {"name": name, "imported": imported, "checkout": checkout}
        stale_source = _source_newer_than(list(libraries_under(imported)), checkout)
        if imported == edited.resolve():
            if stale_source:
                yield make_finding(
                    "doctor", "extension-older-than-source", **values, file=stale_source.relative_to(checkout)
                )
            continue
        if changed := _first_changed(edited, imported) or stale_source:
            yield make_finding(
                "doctor", "installed-copy-out-of-date", **values, file=changed.relative_to(checkout)
            )
        if linked & {edited.parent, checkout}:
            yield make_finding("doctor", "installed-copy-hides-checkout", **values)
        elif (
            edited.parent == checkout and any(libraries_under(imported)) and not any(libraries_under(edited))
        ):
            yield make_finding("doctor", "checkout-hides-installed-copy", **values)


def _files_or_none(folder: Path) -> list[Path]:
    try:
        return files_in(folder)
    except InputError as error:
        # A data set inside the checkout must not stop the rest of the examination.
        log.warning("%s, so it was not compared with the installed copy", error.message)
        return []


def _first_changed(edited: Path, imported: Path) -> Path | None:
    for file in _files_or_none(edited):
        if file.suffix != ".py" or not file.is_file():
            continue
        installed = imported / file.relative_to(edited)
        if installed.is_file():
            if not filecmp.cmp(file, installed, shallow=False):
                return file
        # A file that the installed copy lacks may have been left out on purpose, unless it is newer.
        elif file.stat().st_mtime > imported.stat().st_mtime:
            return file
    return None


def _source_newer_than(libraries: list[Path], checkout: Path) -> Path | None:
    if not (built := [library.stat().st_mtime for library in libraries if library.exists()]):
        return None
    sources = (
        file
        for file in _files_or_none(checkout)
        if file.suffix in NATIVE_SUFFIXES
        and file.is_file()
        and file.relative_to(checkout).parts[0] != "build"
    )
    return next((file for file in sources if file.stat().st_mtime > max(built)), None)


def duplicate_findings(packages: Iterable[str], python: Python) -> Iterator[Finding]:
    for name in dict.fromkeys(packages):
        places = (Path(entry, name) for entry in python.path)
        copies = list(dict.fromkeys(place.resolve() for place in places if (place / "__init__.py").is_file()))
        if len(copies) > 1:
            yield make_finding(
                "doctor", "package-installed-twice", name=name, imported=copies[0], hidden=copies[1]
            )
