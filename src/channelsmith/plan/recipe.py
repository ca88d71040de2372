"""A recipe after rendering, and the facts that the rest of channelsmith asks of it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from channelsmith.plan.build_logic import BUILD_PYTHON as BUILD_PYTHON
from channelsmith.plan.build_logic import COMPILED, BuildLogic, Command, read_build_logic, shared_folder
from channelsmith.plan.own_tests import SUITE_FILE, Suite, only_loads, rattler_commands, without_pip_check
from channelsmith.project import builtin
from channelsmith.project.stack import Stack
from channelsmith.project.variants import Pins
from channelsmith.util.errors import InputError
from channelsmith.util.files import decode_text
from channelsmith.util.yamlio import Document

SMOKE_FILE = "smoke.py"
# A test that names any built-in module gets all of these, as the digests of stored evidence count them all.
_FIRST_SMOKE_HELPERS = ("detection_ops", "no_compiler", "point_ops")
OPTIONS_FILE = "channelsmith.yaml"

# Under this key, the description of a recipe.yaml's output holds rattler-build's own rendering of it.
RATTLER_KEY = "rattler-build"
# A name that stays in a rendered recipe, because only the build knows its value.
LATE_NAME = re.compile(
    r"(?<!\$)\{\{ (PYTHON|PREFIX|BUILD_PREFIX|SRC_DIR|RECIPE_DIR|SP_DIR|STDLIB_DIR|CPU_COUNT|PERL|LUA|R) \}\}"
)

_CUDA_COMPILER = re.compile(r"""compiler\(\s*['"]cuda['"]""")
_TEST_SCRIPTS = ("run_test.sh", "run_test.py")


def is_true(value: object) -> bool:
    return str(value).lower() in ("true", "yes", "on")


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of part of a recipe, with `change` applied to each text in it."""
    if isinstance(value, dict):
        return {key: with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def in_shell(value: Any) -> Any:
    """Part of a recipe, with the names that only the build knows written as a shell's variables."""
    return with_texts(value, lambda text: LATE_NAME.sub(r"$\1", text) if "{{" in text else text)


def template_variables(template: str) -> list[str]:
    """The environment variables that a recipe.yaml asks for by name."""
    return sorted(set(re.findall(r"""\benv\s*\.\s*\w+\(\s*["'](\w+)["']""", template)))


def output_view(whole: Mapping[str, Any], output: Mapping[str, Any]) -> dict[str, Any]:
    """An entry of `outputs` in the shape of a recipe of its own. The two share their sections."""
    package = {key: output.get(key, "0") for key in ("name", "version")}
    shared = {key: whole[key] for key in ("source", "extra") if key in whole}
    return {"package": package, **shared, **{key: each for key, each in output.items() if key not in package}}


@dataclass(frozen=True)
class Variant:
    """The pins that one rendering has besides the project's."""

    # What tells it from the recipe's other variants on this stack. Empty if there are none.
    choices: Pins = field(default_factory=dict)
    # The choices as one word, for build strings and file names.
    tag: str = ""
    # Those of conda-forge's global pins that the recipe mentions.
    inherited: Pins = field(default_factory=dict)
    # conda-build's own settings, such as pin_run_as_build.
    settings: dict[str, Any] = field(default_factory=dict)
    # The environment variables that could change the rendering.
    variables: Sequence[str] = ()
    # Whether it read a source, a file outside the recipe's folder, or the time.
    reads_outside: bool = False


class SourceFacts(BaseModel):
    """What the source declared when `add` or `update` read it. A build stops if it now says otherwise."""

    model_config = ConfigDict(extra="forbid")

    # These two only where the recipe was given others than the source's.
    name: str | None = None
    version: str | None = None
    requirements: list[str] = []
    subdirectory: str = "."


class Options(BaseModel):
    """A recipe's channelsmith.yaml. It is a file of its own, as conda-smithy allows no keys of ours."""

    model_config = ConfigDict(extra="forbid")

    alias: bool = False
    any_stack: bool = False
    convertible: bool = False
    always_cuda: bool = False
    smoke_needs_nvcc: bool = False
    smoke_needs_dependencies: bool = False
    ignore_findings: list[str] = []
    source: SourceFacts | None = None


@dataclass(frozen=True, eq=False)
class Recipe:
    """A recipe, rendered for one stack, platform and variant; or one of the outputs of such a recipe."""

    folder: Path
    template: str
    stack: Stack
    meta: dict[str, Any]
    # The project's recipes/_shared, which need not exist.
    shared: Path
    # How the build's scripts run Python.
    python: str
    # Rendered for a build on a machine of its own platform, whichever this one is.
    is_native: bool = False
    file_name: str = "meta.yaml"
    variant: Variant = field(default_factory=Variant)
    # The recipe that this is an output of.
    parent: "Recipe | None" = field(default=None, repr=False)
    # Those that it names a compiler for, such as "cxx". Filled in as its requirements are completed.
    languages: set[str] = field(default_factory=set)
    # Whether the project asks a package of this name for more than an audit.
    must_run: Callable[[str], bool] = field(default=lambda name: False, repr=False)

    @property
    def whole(self) -> "Recipe":
        return self.parent or self

    @cached_property
    def stages(self) -> list["Recipe"]:
        """Each part that has environments of its own: the top level, and then any outputs."""
        views = (output_view(self.meta, output) for output in self.meta.get("outputs", ()))
        return [self, *(replace(self, meta=view, parent=self, languages=set()) for view in views)]

    @property
    def makes_package(self) -> bool:
        """False for the top level of a recipe with outputs, and for an output that only others build on."""
        return "outputs" not in self.meta and self.meta.get("type") != "staging"

    @property
    def is_part_of_stack(self) -> bool:
        """Whether it makes the stack's PyTorch, Python or mutex, which a site has in its own way."""
        return self.folder.name in builtin.recipe_names() or self.name == self.stack.pytorch_package

    @property
    def is_recipe_yaml(self) -> bool:
        return self.file_name == "recipe.yaml"

    @property
    def pins(self) -> Pins:
        return self.stack.pins

    @property
    def file(self) -> Path:
        return self.folder / self.file_name

    def section(self, *path: str) -> Mapping[str, Any]:
        found: Any = self.meta
        for key in path:
            found = found.get(key) or {}
            if not isinstance(found, dict):
                raise InputError(f"{self.file}: '{'/'.join(path)}' must hold keys")
        return dict(found)

    def texts(self, *path: str) -> list[str]:
        value = self.section(*path[:-1]).get(path[-1]) or []
        items = [item for item in (value if isinstance(value, list) else [value]) if item]
        if not all(isinstance(item, str) for item in items):
            raise InputError(f"{self.file}: '{'/'.join(path)}' must be a list of plain text")
        return items

    @property
    def name(self) -> str:
        """The package's name, which may differ from the folder's."""
        return str(self.section("package")["name"])

    @property
    def version(self) -> str:
        return str(self.section("package")["version"])

    @property
    def skipped(self) -> bool:
        return is_true(self.section("build").get("skip"))

    @property
    def noarch(self) -> bool:
        return bool(self.section("build").get("noarch"))

    @cached_property
    def options(self) -> Options:
        path = self.folder / OPTIONS_FILE
        return Document.read(path).validated(Options) if path.exists() else Options()

    @cached_property
    def logic(self) -> BuildLogic:
        in_files = (decode_text(path.read_bytes(), strict=False) for path in self._script_files())
        scripts = [*self.texts("build", "script"), *in_files]
        return read_build_logic(self.folder.name, self.shared, scripts, str(self.meta), self.python)

    def _script_files(self) -> list[Path]:
        if self.whole.makes_package:
            return list(self.folder.glob("*.sh"))
        script = self.section(RATTLER_KEY, "build").get("script")
        named = script.get("file") if isinstance(script, dict) else self.meta.get("script")
        # conda-build runs build.sh for the top level. rattler-build runs it for an output with no script.
        by_default = (self.parent is not None) == self.is_recipe_yaml and not self.texts("build", "script")
        names = [str(named), f"{named}.sh"] if named else ["build.sh"] * by_default
        return [path for name in names if (path := self.folder / name).is_file()]

    @cached_property
    def logic_files(self) -> dict[str, Path]:
        """The build logic that the whole recipe uses, by path under _shared."""
        logic = [stage.logic for stage in self.whole.stages]
        if any(stage.compiles_for_python for stage in self.whole.stages):
            logic.append(read_build_logic(self.folder.name, self.shared, [], f"_shared/{COMPILED}"))
        return {name: path for each in logic for name, path in each.files.items()}

    @property
    def calls_logic(self) -> bool:
        return any(stage.logic.calls for stage in self.whole.stages)

    # These two are kept for programs that were written against the first release.
    @property
    def shared_folders(self) -> list[Path]:
        own = (self.shared / name for name in sorted(self.logic.folders))
        return [folder if folder.is_dir() else builtin.LOGIC / folder.name for folder in own]

    def uses_shared(self, name: str) -> bool:
        return name in self.logic.folders

    @property
    def is_extension(self) -> bool:
        """Whether the logic for PyTorch extensions builds it."""
        return self.logic.uses(Command.BUILD_EXTENSION)

    @property
    def compiles(self) -> bool:
        return self.is_extension or self.compiles_cuda or self.compiles_itself

    @property
    def compiles_itself(self) -> bool:
        """Whether its own script, and not our logic for extensions, runs the compilers."""
        return bool(self.languages) and not self.is_extension

    @property
    def compiles_for_python(self) -> bool:
        return self.compiles_itself and "python" in self.host_names

    @property
    def host_names(self) -> set[str]:
        return {re.split(r"[^\w.-]", spec)[0] for spec in self.requirements("host")}

    @property
    def builds_against_pytorch(self) -> bool:
        return self.is_extension or bool(self.host_names & {self.stack.pytorch_package, "libtorch"})

    @property
    def compiles_cuda(self) -> bool:
        arguments = self.logic.calls.get(Command.BUILD_EXTENSION)
        by_command = arguments is not None and "--cpu-only" not in arguments
        # A recipe may name nvcc's package only on the stacks that take it from conda.
        in_template = self.whole.makes_package and bool(_CUDA_COMPILER.search(self.template))
        wants_cuda = by_command or in_template or "cuda" in self.languages
        return self.options.always_cuda or (wants_cuda and self.stack.has_cuda)

    def requirements(self, kind: str) -> list[str]:
        if kind == "test":
            return list(dict.fromkeys(spec for specs in self.test_environments for spec in specs))
        return self.texts("requirements", kind)

    @property
    def test_environments(self) -> list[list[str]]:
        """What each test needs besides the package. Only a recipe.yaml has more than one."""
        return self.section("test").get("environments") or [self.texts("test", "requires")]

    @property
    def passed_variables(self) -> list[str]:
        """The user's environment variables that the scripts of the whole recipe get."""
        listed = (name for stage in self.whole.stages for name in stage.texts("build", "script_env"))
        in_template = template_variables(self.template) if self.is_recipe_yaml else []
        return sorted({*(name for name in listed if "=" not in name), *in_template})

    @property
    def run_exports(self) -> list[str]:
        if isinstance(self.section("build").get("run_exports"), dict):
            return [spec for kind in ("weak", "strong") for spec in self.texts("build", "run_exports", kind)]
        return self.texts("build", "run_exports")

    @property
    def smoke_file(self) -> Path | None:
        path = self.folder / SMOKE_FILE
        return path if path.is_file() else None

    @cached_property
    def suite(self) -> Suite | None:
        """The source's pytest suite. Of several outputs, those that hold its files have it."""
        path = self.folder / SUITE_FILE
        if not path.is_file() or (self.parent and not self.stores_suite):
            return None
        return Document.read(path).validated(Suite)

    @property
    def _rattler_tests(self) -> list[dict[str, Any]]:
        return list(self.section(RATTLER_KEY).get("tests") or ())

    @property
    def stores_suite(self) -> bool:
        """Whether the package holds files for its tests, since the recipe's folder does not have them."""
        return bool(self.texts("test", "source_files")) or any(
            test.get("files") for test in self._rattler_tests
        )

    @cached_property
    def has_smoke_checks(self) -> bool:
        return bool(self.smoke_file and not only_loads(self.smoke_file))

    @property
    def _is_tested_only_once_installed(self) -> bool:
        """No engine can test a cross-build. The parts of the stack are loaded by all other tests."""
        is_exempt = self.options.convertible or self.options.alias or self.is_part_of_stack
        return self.python == BUILD_PYTHON and not is_exempt

    @cached_property
    def test_commands(self) -> list[str]:
        """The recipe's own test, as shell commands, unless the engine has run it and that is enough."""
        if (
            self.has_smoke_checks or not self.must_run(self.name)
        ) and not self._is_tested_only_once_installed:
            return []
        own = in_shell(self.texts("test", "commands"))
        own += [line for test in self._rattler_tests for line in rattler_commands(test)]
        scripts = [f"{'python' if path.suffix == '.py' else '.'} ./{path.name}" for path in self.test_scripts]
        return [*scripts, *without_pip_check(own)]

    @property
    def test_scripts(self) -> list[Path]:
        has_files = self.name == self.whole.name and not self.is_recipe_yaml
        return [path for name in _TEST_SCRIPTS if has_files and (path := self.folder / name).exists()]

    @property
    def has_own_tests(self) -> bool:
        return bool(self.suite or self.test_commands)

    @property
    def has_test(self) -> bool:
        """Whether `smoke` has anything to run. Imports alone are enough for a package of pure Python."""
        is_wanted = self.must_run(self.name) or self._is_tested_only_once_installed
        imports = is_wanted and self.texts("test", "imports")
        return bool(self.smoke_file or imports or self.has_own_tests)

    @property
    def test_requirements(self) -> list[str]:
        """What its own tests need besides the package."""
        for_suite = ["pytest", *(self.suite.requires or ())] if self.suite else []
        specs = [*for_suite, *(self.requirements("test") if self.has_own_tests else ())]
        return [spec for spec in dict.fromkeys(specs) if re.split(r"[^\w.-]", spec)[0] != self.name]

    @property
    def smoke_helpers(self) -> list[Path]:
        """The modules that smoke.py may import.

        They go into the smoke digest, so the built-in ones count only if the test names them.
        """
        files = shared_folder(self.shared, "smoke")
        helpers = [files[name] for name in sorted(files) if name.endswith(".py") and "/" not in name]
        own = [path for path in helpers if path.is_relative_to(self.shared)]
        text = b"\n".join(path.read_bytes() for path in (*self.folder.glob("smoke*.py"), *own))
        named = [path for path in helpers if path not in own and path.stem.encode() in text]
        together = _FIRST_SMOKE_HELPERS if named else ()
        return [path for path in helpers if path in own or path in named or path.stem in together]

    @property
    def tested_by_engine(self) -> bool:
        """Whether the engine runs the recipe's `test:` section.

        A test that only imports is left to the smoke test, which saves making the environment twice.
        """
        if not self.makes_package:
            return False
        test = self.section("test")
        if self.test_scripts or any(test.get(key) for key in ("commands", "script", "environments")):
            return True
        return bool(test.get("imports")) and not (self.smoke_file or (self.folder / SUITE_FILE).exists())
