"""A recipe after rendering, and the facts that the rest of channelsmith asks of it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from channelsmith.plan.build_logic import BuildLogic, Command, read_build_logic, shared_folder
from channelsmith.project import builtin
from channelsmith.project.stack import Stack
from channelsmith.project.variants import Pins
from channelsmith.util.errors import InputError
from channelsmith.util.files import decode_text
from channelsmith.util.yamlio import Document

SMOKE_FILE = "smoke.py"
OPTIONS_FILE = "channelsmith.yaml"
# In a cross-build the host environment's Python cannot run here.
BUILD_PYTHON = "$BUILD_PREFIX/bin/python"

_CUDA_COMPILER = re.compile(r"""compiler\(\s*['"]cuda['"]""")
_TEST_SCRIPTS = ("run_test.sh", "run_test.py")


def is_true(value: object) -> bool:
    return str(value).lower() in ("true", "yes", "on")


class Options(BaseModel):
    """A recipe's channelsmith.yaml. It is a file of its own, as conda-smithy allows no keys of ours."""

    model_config = ConfigDict(extra="forbid")

    any_stack: bool = False
    convertible: bool = False
    always_cuda: bool = False
    smoke_needs_nvcc: bool = False
    ignore_findings: list[str] = []


@dataclass(frozen=True, eq=False)
class Recipe:
    """A recipe, rendered for one stack and platform."""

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
        in_files = (decode_text(path.read_bytes(), strict=False) for path in self.folder.glob("*.sh"))
        scripts = [*self.texts("build", "script"), *in_files]
        return read_build_logic(self.folder.name, self.shared, scripts, str(self.meta))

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
        return self.is_extension or self.compiles_cuda

    @property
    def compiles_cuda(self) -> bool:
        arguments = self.logic.calls.get(Command.BUILD_EXTENSION)
        by_command = arguments is not None and "--cpu-only" not in arguments
        wants_cuda = by_command or bool(_CUDA_COMPILER.search(self.template))
        return self.options.always_cuda or (wants_cuda and self.stack.has_cuda)

    def requirements(self, kind: str) -> list[str]:
        return self.texts("test", "requires") if kind == "test" else self.texts("requirements", kind)

    @property
    def run_exports(self) -> list[str]:
        if isinstance(self.section("build").get("run_exports"), dict):
            return [spec for kind in ("weak", "strong") for spec in self.texts("build", "run_exports", kind)]
        return self.texts("build", "run_exports")

    @property
    def smoke_file(self) -> Path | None:
        path = self.folder / SMOKE_FILE
        return path if path.is_file() else None

    @property
    def smoke_helpers(self) -> list[Path]:
        """The modules that smoke.py may import.

        They go into the smoke digest, so the built-in ones count only if the test names one of them.
        """
        files = shared_folder(self.shared, "smoke")
        helpers = [files[name] for name in sorted(files) if name.endswith(".py") and "/" not in name]
        own = [path for path in helpers if path.is_relative_to(self.shared)]
        text = b"\n".join(path.read_bytes() for path in (*self.folder.glob("smoke*.py"), *own))
        return helpers if any(path.stem.encode() in text for path in helpers if path not in own) else own

    @property
    def tested_by_engine(self) -> bool:
        """Whether the engine runs the recipe's `test:` section.

        A test that only imports is left to the smoke test, which saves making the environment twice.
        """
        if self.texts("test", "commands") or any((self.folder / name).exists() for name in _TEST_SCRIPTS):
            return True
        return bool(self.texts("test", "imports")) and not self.smoke_file
