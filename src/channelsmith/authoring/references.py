"""Rewriting a recipe that names the build logic by its path, so that it calls the logic's commands."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from channelsmith.conda.platforms import Platform, platform_named
from channelsmith.plan.build_logic import CROSS_FOLDERS, Command
from channelsmith.plan.render import render_recipe
from channelsmith.project import Project, variants
from channelsmith.project.builtin import SHARED_FOLDER
from channelsmith.project.editing import EditedFile
from channelsmith.util.errors import InputError
from channelsmith.util.files import read_text


def _variable(name: str) -> str:
    """In Jinja, in a recipe.yaml's template language, or in the shell."""
    return rf"(?:\$?\{{\{{ *{name} *\}}\}}|\${name}\b|\$\{{{name}\}})"


_BY_SCRIPT = {command.value: command for command in Command}
_PATH = rf"/\.\./{SHARED_FOLDER}/(?P<script>{'|'.join(map(re.escape, _BY_SCRIPT))})"
_CALL = re.compile(
    rf"""(?P<a>"?){_variable("PYTHON")}(?P=a) +(?P<b>"?){_variable("RECIPE_DIR")}{_PATH}(?P=b)"""
)

# The requirements that the extension command brings along, as `init` and `add` used to write them.
_ITEM, _END = r"^ +- +", r" *\r?\n"
_TOOL = (
    r"""\$?\{\{ *(?:compiler|stdlib)\(["'](?:c|cxx|cuda)["']\) *\}\}"""
    r"|cudatoolkit-dev \{\{ *cuda_compiler_version *\}\}\.\*"
)
_TOOLS = rf"(?:{_ITEM}(?:{_TOOL})(?: +# \[.*\])?{_END})+(?:{_ITEM}ninja{_END})?"
_DEVEL = rf"(?:{_ITEM}python{_END})?{_ITEM}\S.*-devel \* \$?\{{\{{ *stack *\}}\}}_\*{_END}"
_IMPLIED = re.compile(f"{_TOOLS}|{_DEVEL}", re.MULTILINE)
# A key whose list is now empty: no item follows before the next key.
_EMPTY_LIST = re.compile(rf"^( +)(?:build|host):{_END}(?=\1\w|\s*^\w)", re.MULTILINE)


@dataclass
class Rewriting:
    # The new bytes of each file that changes.
    contents: dict[Path, bytes] = field(default_factory=dict)
    # Each file that still has a path, with the reason.
    left: dict[Path, str] = field(default_factory=dict)


def is_linked(path: Path) -> bool:
    """Whether a file of the project lies elsewhere, behind a symbolic link."""
    return path.resolve() != path


def _with_commands(text: str) -> str:
    return _CALL.sub(lambda match: _BY_SCRIPT[match["script"]].word, text)


def _targets(project: Project, name: str) -> Iterator[tuple[str, Platform]]:
    """The stacks that list the recipe. If none does, any of them may need it."""
    listing = {stack: config for stack, config in project.config.stacks.items() if name in config.recipes}
    for stack, config in (listing or project.config.stacks).items():
        for platform in dict.fromkeys([*config.platforms, *config.also_for.get(name, ())]):
            yield stack, platform_named(platform)


def _meaning(project: Project, name: str, contents: dict[Path, bytes]) -> list[object]:
    """What the recipe would ask for on every stack, if its files had these contents."""
    with tempfile.TemporaryDirectory() as scratch:
        trial = Project(Path(scratch), project.config)
        (trial.recipes / name).mkdir(parents=True)
        for path in (
            project.root / variants.FILE_NAME,
            project.shared,
            *project.recipe_folder(name).iterdir(),
        ):
            copy = trial.root / path.relative_to(project.root)
            if path in contents:
                copy.write_bytes(contents[path])
            else:
                copy.symlink_to(path)
        return [_rendered(trial, name, stack, platform) for stack, platform in _targets(project, name)]


def _rendered(project: Project, name: str, stack: str, platform: Platform) -> object:
    try:
        recipe = render_recipe(project, name, stack, platform)
        if recipe.skipped:
            return "skipped"
        sections = {key: value for key, value in recipe.meta.items() if key != "build"}
        # In a cross-build a command also works where the path never did.
        return sections, recipe.compiles_cuda, recipe.logic.folders - CROSS_FOLDERS
    except InputError:
        return None


def rewritten_recipe(project: Project, name: str) -> Rewriting:
    """The recipe's shortest form that asks for just the same packages, so that its locks still hold.

    Nothing is written.
    """
    file, rewriting = project.recipe_file(name), Rewriting()
    for path in (file, *sorted(file.parent.glob("*.sh"))):
        if not re.search(_PATH, read_text(path, strict=False)):
            continue
        edited = EditedFile(path)
        if is_linked(path):
            rewriting.left[path] = "it is reached through a symbolic link, so other projects may use it too"
        elif re.search(_PATH, called := _with_commands(edited.text)):
            rewriting.left[path] = "it does not run the script with $PYTHON"
        else:
            rewriting.contents[path] = edited.encode(called)
    if not rewriting.contents:
        return rewriting
    forms = [rewriting.contents]
    if file not in rewriting.left and not is_linked(file):
        edited = EditedFile(file)
        shortest = edited.encode(_EMPTY_LIST.sub("", _IMPLIED.sub("", _with_commands(edited.text))))
        if shortest != file.read_bytes():
            forms.insert(0, rewriting.contents | {file: shortest})
    before = _meaning(project, name, {})
    for form in forms if any(before) else ():
        if _meaning(project, name, form) == before:
            return Rewriting(form, rewriting.left)
    reason = "the command would change its requirements" if any(before) else "it renders on no stack"
    return Rewriting({}, rewriting.left | dict.fromkeys(rewriting.contents, reason))
