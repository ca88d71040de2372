"""The shared build logic that a recipe uses: the commands that name it, and the files behind them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from pathlib import Path

from channelsmith.project import builtin
from channelsmith.project.builtin import SHARED_FOLDER
from channelsmith.util.errors import InputError
from channelsmith.util.files import decode_text
from channelsmith.util.tree import tree_files


class Command(Enum):
    """A command that a recipe's script may call, with the built-in script that it stands for."""

    BUILD_EXTENSION = "extension/build_extension.py"
    BUILD_WHEEL = "backend/build_wheel.py"
    INSTALL_WHEELS = "wheel/install_wheels.py"
    LINK_WHEELS = "wheel_libraries/link_libraries.py"
    STRIP_CUDA = "cpu_only/prepare.py"
    REPACK_DEBIAN = "debian/repack.py"

    @property
    def word(self) -> str:
        return f"channelsmith-{self.name.lower().replace('_', '-')}"

    @property
    def folder(self) -> str:
        return self.value.partition("/")[0]

    def script(self, python: str) -> str:
        """The script that `python` runs for it. The build machine's Python must not install into itself."""
        return _FOR_CROSS_BUILDS.get(self, self.value) if python == BUILD_PYTHON else self.value


# In a cross-build the host environment's Python cannot run here.
BUILD_PYTHON = "$BUILD_PREFIX/bin/python"
_FOR_CROSS_BUILDS = {
    Command.INSTALL_WHEELS: "cross_wheel/install_for_target.py",
    Command.BUILD_WHEEL: "cross_backend/build_emulated.py",
}
CROSS_FOLDERS = frozenset(script.partition("/")[0] for script in _FOR_CROSS_BUILDS.values())

# The folder of logic for recipes that compile a Python package with a script of their own.
COMPILED = "compiled"

_BY_WORD = {command.word: command for command in Command}
_WORD = re.compile(rf"(?<![\w./-])(?:{'|'.join(_BY_WORD)})(?![\w./-])")
_CALL = re.compile(rf"({_WORD.pattern})([^\n;&|]*)")
_COMMENT = re.compile(r"(?m)(?:^|(?<=\s))#.*$")
_PATH = re.compile(rf"{SHARED_FOLDER}/([\w-]+)")


@dataclass(frozen=True)
class BuildLogic:
    """What a recipe's scripts say about its build."""

    # The commands that they call, each with its arguments.
    calls: dict[Command, list[str]]
    # The folders of build logic that the build needs, whether a command or a path names them.
    folders: frozenset[str]
    # Each file of those folders, by its path under _shared.
    files: dict[str, Path]

    def uses(self, command: Command) -> bool:
        return command.folder in self.folders


def expand_commands(script: str, python: str) -> str:
    """`script` with each command spelled out, so that any engine can run it with no channelsmith at hand."""
    folder = f"$RECIPE_DIR/../{SHARED_FOLDER}"
    return _WORD.sub(lambda match: f"{python} {folder}/{_BY_WORD[match[0]].script(python)}", script)


def _files_in(folder: Path) -> dict[str, Path]:
    return {str(path.relative_to(folder)): path for path in tree_files(folder)}


# Unlike a project's files, these do not change while the program runs.
_builtin_files = lru_cache(_files_in)


def shared_folder(shared: Path, name: str) -> dict[str, Path]:
    """The files of one folder of build logic. A file in the project's `shared` replaces the built-in one."""
    own = _files_in(shared / name)
    prefix = f"{SHARED_FOLDER}/{name}/"
    copied = [path.removeprefix(prefix) for path in builtin.released_copies() if path.startswith(prefix)]
    # A project that has not been upgraded holds a whole copy. A file added to it would rebuild everything.
    if copied and own.keys() >= set(copied):
        return own
    return _builtin_files(builtin.LOGIC / name) | own


@lru_cache(maxsize=256)
def _folders_named_in(content: bytes) -> tuple[str, ...]:
    return tuple(_PATH.findall(decode_text(content, strict=False)))


def read_build_logic(
    recipe: str, shared: Path, scripts: Iterable[str], other_text: str = "", python: str = "$PYTHON"
) -> BuildLogic:
    """Commands count in `scripts`. A path under _shared counts anywhere, also inside the logic itself."""
    script = "\n".join(scripts)
    calls: dict[Command, list[str]] = {}
    for word, arguments in _CALL.findall(_COMMENT.sub("", script).replace("\\\n", " ")):
        calls.setdefault(_BY_WORD[word], []).extend(arguments.split())
    waiting = [command.script(python).partition("/")[0] for command in calls]
    waiting += _PATH.findall(f"{script}\n{other_text}")
    folders: set[str] = set()
    files: dict[str, Path] = {}
    while waiting:
        if (folder := waiting.pop()) in folders:
            continue
        folders.add(folder)
        if not ((shared / folder).is_dir() or (builtin.LOGIC / folder).is_dir()):
            raise InputError(f"the recipe {recipe} uses {shared / folder}, which is not a folder")
        for name, path in shared_folder(shared, folder).items():
            files[f"{folder}/{name}"] = path
            if "." in name and "/" not in name:
                waiting += _folders_named_in(path.read_bytes())
    return BuildLogic(calls, frozenset(folders), files)
