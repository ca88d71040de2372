"""All that `add` learns from a source."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidName, canonicalize_name
from packaging.version import InvalidVersion, Version

from channelsmith.authoring.add.licence import Terms, read_terms
from channelsmith.authoring.add.metadata import Declared, read_declared, version_in
from channelsmith.authoring.add.modules import top_modules
from channelsmith.authoring.add.native import Native, read_native
from channelsmith.authoring.add.needs import Needs
from channelsmith.authoring.add.script import Script
from channelsmith.authoring.add.source_files import SourceFiles, parse_python
from channelsmith.util.errors import ChannelsmithError, InputError

MAX_NAME_LENGTH = 100

_VERSION_MODULES = ("__init__.py", "version.py", "_version.py", "__version__.py", "__about__.py")


@dataclass(frozen=True)
class Extension:
    name: str
    version: str
    summary: str | None
    home: str | None
    terms: Terms
    native: Native
    python: SpecifierSet
    modules: list[str]
    build_requirements: list[Requirement]
    run_requirements: list[Requirement]


def read_extension(
    folder: Path, name: str | None, version: str | None, recipes: Collection[str], notes: list[str]
) -> Extension:
    """Reads a source folder. `name` and `version` replace its own, and warnings go to `notes`."""
    files = SourceFiles(folder)
    if not any(map(files.find, ("setup.py", "pyproject.toml", "setup.cfg"))):
        inner = sorted(str(path.parent.relative_to(folder)) for path in folder.glob("*/setup.py"))
        raise InputError(
            "the source has no setup.py, pyproject.toml or setup.cfg",
            f"Did you mean its folder {inner[0]}?" if inner else "",
        )
    script = Script(parse_python(files.text("setup.py"), "setup.py"))
    declared = read_declared(files, script)
    name = _checked_name(name or declared.name)
    modules = top_modules(files, declared, name)
    native = _checked_native(files, script, declared, notes)
    needs = Needs(files, script, declared, modules, native, recipes, notes)
    to_run = needs.to_run()
    guesses = [str(path.with_name(each)) for path in modules.values() for each in _VERSION_MODULES]
    version_files = [*declared.version_files, *guesses, "version.txt", "VERSION"]
    return Extension(
        name=name,
        version=_checked_version(version or declared.version or version_in(files, version_files)),
        summary=declared.summary,
        home=declared.home,
        terms=read_terms(files, declared, notes),
        native=native,
        python=_python_bounds(declared, notes),
        modules=list(dict.fromkeys([*modules, *native.modules])),
        build_requirements=needs.to_build(to_run),
        run_requirements=to_run,
    )


def _checked_name(name: str | None) -> str:
    if not name:
        raise ChannelsmithError(
            "the source does not state its name in a form that can be read", "Give it with --name."
        )
    try:
        if len(name) <= MAX_NAME_LENGTH:
            return canonicalize_name(name, validate=True)
    except InvalidName:
        pass
    raise InputError(
        f"{name[:MAX_NAME_LENGTH]!r} is not a package name",
        f"Give --name up to {MAX_NAME_LENGTH} letters, digits, '-', '_' and '.'.",
    )


def _checked_version(version: str | None) -> str:
    if not version:
        raise ChannelsmithError(
            "the source does not state its version in a form that can be read", "Give it with --version."
        )
    try:
        # A local part, such as +cu118, names the machine that made the sdist.
        return Version(version).public
    except InvalidVersion as error:
        raise InputError(f"{version[:100]!r} is not a version", "Give one with --version.") from error


def _checked_native(files: SourceFiles, script: Script, declared: Declared, notes: list[str]) -> Native:
    builds_otherwise = not files.find("setup.py") and not (declared.backend or "setuptools").startswith(
        "setuptools"
    )
    native = read_native(
        files.folder, script, builds_otherwise or "ext-modules" in files.text("pyproject.toml")
    )
    if builds_otherwise and native.kind != "python":
        raise ChannelsmithError(
            f"the source is compiled by {declared.backend!r}, and add knows only setuptools",
            "Write this recipe by hand, with a build script of its own.",
        )
    if "--undefine" in (native.cpu_preparation or ()):
        notes.append("setup.py builds only with CUDA; CPU builds leave the kernels out, and may lack ops")
    if native.compiles_at_first_use:
        notes.append("the package can compile code at first use, which needs a compiler on the node")
    return native


def _python_bounds(declared: Declared, notes: list[str]) -> SpecifierSet:
    try:
        return SpecifierSet(declared.python or "")
    except InvalidSpecifier:
        notes.append(f"the Python bound {str(declared.python)[:60]!r} is not valid, and was passed over")
        return SpecifierSet()
