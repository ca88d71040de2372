"""All that `add` learns from a source."""

from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidName, canonicalize_name
from packaging.version import InvalidVersion, Version

from channelsmith.add.licence import Terms, read_terms
from channelsmith.add.metadata import Declared, read_declared, version_in
from channelsmith.add.modules import foreign, imports_on_load, sure_imports, top_modules
from channelsmith.add.native import Native, read_native
from channelsmith.add.requirements import parse_requirements
from channelsmith.add.script import Script
from channelsmith.add.source_files import SourceFiles, parse_python
from channelsmith.add.tables import names
from channelsmith.errors import ChannelsmithError, InputError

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


def read_extension(folder: Path, name: str | None, version: str | None, notes: list[str]) -> Extension:
    """`name` and `version` replace the source's own. What the user should know is added to `notes`."""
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

    build = parse_requirements(declared.build_requirements, notes)
    beside_setup = {path.stem for path in files.folder.iterdir()} | set(modules)
    imported = foreign((dotted for _, dotted in sure_imports(script, in_functions=True)), beside_setup)
    build += _undeclared([*imported, *["Cython"] * native.has_cython], build, "setup.py", notes)
    run = parse_requirements(declared.requirements or (), notes)
    if declared.has_hidden_requirements:
        notes.append("the source computes its requirements; compare the recipe's run requirements with them")
    loaded = foreign(imports_on_load(files, modules), native.own_names)
    undeclared = _undeclared(loaded, run, "the package", notes)
    if any(
        module in modules
        for _, dotted in sure_imports(script, in_functions=True)
        for module in [dotted.partition(".")[0]]
    ):
        # setup.py imports the package, so the build needs all that the package loads.
        build += [
            each for each in (*run, *undeclared) if each.name.lower() not in {b.name.lower() for b in build}
        ]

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
        build_requirements=build,
        run_requirements=[*run, *undeclared],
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
    if native.compiles_at_first_use:
        notes.append("the package can compile code at first use, which needs a compiler on the node")
    return native


def _python_bounds(declared: Declared, notes: list[str]) -> SpecifierSet:
    try:
        return SpecifierSet(declared.python or "")
    except InvalidSpecifier:
        notes.append(f"the Python bound {str(declared.python)[:60]!r} is not valid, and was passed over")
        return SpecifierSet()


def _undeclared(
    modules: list[str], declared: list[Requirement], importer: str, notes: list[str]
) -> list[Requirement]:
    """Requirements for the modules that are imported, but that nothing declared supplies."""
    table = names()

    def conda_name(name: str) -> str:
        return table.conda.get(canonicalize_name(name), canonicalize_name(name))

    supplied = {conda_name(each.name) for each in declared}
    found = []
    for module in modules:
        project = table.imports.get(module, module)
        if conda_name(project) in supplied:
            continue
        supplied.add(conda_name(project))
        if module in table.imports or module in table.imports_of_same_name:
            found.append(Requirement(project))
        else:
            notes.append(f"{importer} imports {module}, which no requirement is known to supply")
    return found
