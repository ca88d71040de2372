"""Rewrite what PyTorch, NumPy and apex have dropped or changed, in the files of a source folder.

Usage: rewrite.py FOLDER

In Python it works on tokens, so strings and comments stay as they are, and every line keeps its number.
Each replacement also works on the old libraries. Runs on Python 3.7 and later.
"""

from __future__ import annotations

import codecs
import io
import json
import re
import shutil
import sys
import tokenize
from pathlib import Path
from tokenize import TokenInfo
from typing import Iterator, List, Tuple

HERE = Path(__file__).resolve().parent
RULES = json.loads((HERE / "rules.json").read_text())
NATIVE_SUFFIXES = (".cpp", ".cc", ".cu", ".cuh", ".h", ".hpp")
LAYOUT = (tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT)
# Methods that only read a tensor, so that it cannot matter whether they are given a view or a copy.
ONLY_READ = re.compile(
    r"(\.(float|double|half|int|long|byte|bool|cpu|abs)\(\))*"
    r"\.(sum|mean|prod|std|var|norm|(arg)?(min|max)|any|all|nonzero|sort|topk|tolist)\("
)

# The first and last token to replace, and the new text.
Edit = Tuple[TokenInfo, TokenInfo, str]
Statement = List[TokenInfo]


def statements(text: str) -> Iterator[Statement]:
    current: Statement = []
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        starts_import = token.string == "import" and current and current[0].string != "from"
        starts_from = token.string == "from" and current and current[-1].string == ":"
        if (
            token.type in (tokenize.NEWLINE, tokenize.ENDMARKER)
            or token.string == ";"
            or starts_import
            or starts_from
        ):
            if current:
                yield current
            current = [token] if starts_import or starts_from else []
        elif token.type not in LAYOUT:
            current.append(token)


def imported_names(tokens: Statement) -> list[tuple[str, str]]:
    """(name, alias) for each entry of an import's list; the alias may be empty."""
    words = "".join(" as " if t.string == "as" else t.string for t in tokens if t.string not in "()")
    return [entry.partition(" as ")[::2] for entry in words.split(",") if entry]


def rewrite_from(statement: Statement, package: str | None) -> str | None:
    split = [token.string for token in statement].index("import")
    module = "".join(token.string for token in statement[1:split])
    parts, changed = [], False
    for name, alias in imported_names(statement[split + 1 :]):
        dotted = f"{module}.{name}"
        template = RULES["imports"].get(dotted)
        if dotted in RULES["attributes"]:
            template = "{name} = " + RULES["attributes"][dotted]
        if template and (package or "{package}" not in template):
            parts.append(template.format(name=alias or name, package=package))
            changed = True
        else:
            parts.append(f"from {module} import {name}" + (f" as {alias}" if alias else ""))
    return "; ".join(parts) if changed else None


def attribute_edits(statement: Statement, modules: dict[str, str]) -> Iterator[Edit]:
    for start, token in enumerate(statement):
        if token.string not in modules or (start and statement[start - 1].string == "."):
            continue
        dotted, end = modules[token.string], start
        while end + 2 < len(statement) and statement[end + 1].string == ".":
            end += 2
            dotted += "." + statement[end].string
            # `np.float = float` is somebody's own workaround, and must not become `float = float`.
            is_assigned = start == 0 and end + 1 < len(statement) and statement[end + 1].string == "="
            if dotted in RULES["attributes"] and not is_assigned:
                yield token, statement[end], RULES["attributes"][dotted]
                break


def view_edits(statement: Statement) -> Iterator[Edit]:
    """Since PyTorch 1.5 a result keeps the strides of a permuted input, and view() then fails on it."""
    words = [token.string for token in statement]
    for start in range(1, len(words)):
        if words[start - 1 : start + 2] != [".", "view", "("]:
            continue
        depth, arguments = 0, ""
        for end in range(start + 1, len(words)):
            depth += (words[end] in ("(", "[", "{")) - (words[end] in (")", "]", "}"))
            if depth == 0:
                break
            arguments += words[end] if depth == 1 else "_"
        # Only a -1 shows that the arguments are a shape, and not a dtype.
        if "-1" in arguments[1:].split(",") and ONLY_READ.match("".join(words[end + 1 :])):
            yield statement[start], statement[start], "reshape"


def function_edits(parsed: list[Statement]) -> Iterator[Edit]:
    """Fix faulty statements of functions that many projects have copied from one another."""
    fixes: dict[str, str] = {}
    for statement in parsed:
        if statement[0].string == "def" and len(statement) > 1:
            # A project's own rules.json may be older than this key.
            fixes = RULES.get("statements", {}).get(statement[1].string, {})
        fixed = fixes.get("".join(token.string for token in statement))
        if fixed:
            yield statement[0], statement[-1], fixed


def find_edits(text: str, package: str | None) -> list[Edit]:
    parsed = list(statements(text))
    modules = {}
    edits = list(function_edits(parsed))
    for statement in (each for each in parsed if each[0].string == "import"):
        names = imported_names(statement[1:])
        modules.update(
            {alias or name.split(".")[0]: name if alias else name.split(".")[0] for name, alias in names}
        )
        if [name for name, _ in names] == ["torch._six"]:
            edits.append((statement[0], statement[-1], "import torch"))
    for statement in parsed:
        if statement[0].string == "from" and any(token.string == "import" for token in statement):
            replacement = rewrite_from(statement, package)
            if replacement:
                edits.append((statement[0], statement[-1], replacement))
        elif statement[0].string != "import":
            edits += [*attribute_edits(statement, modules), *view_edits(statement)]
    return sorted(edits, key=lambda edit: edit[0].start)


def rewrite_text(text: str, package: str | None) -> str:
    """`package` is the top-level package that the file belongs to, if any."""
    lines = io.StringIO(text).readlines()
    for first, last, replacement in reversed(find_edits(text, package)):
        (top, left), (bottom, right) = first.start, last.end
        joined = lines[top - 1][:left] + replacement + lines[bottom - 1][right:]
        lines[top - 1 : bottom] = [joined, *["\n"] * (bottom - top)]
    return "".join(lines)


def top_package(path: Path, root: Path) -> Path | None:
    packages = [
        folder for folder in path.parents if root in folder.parents and (folder / "__init__.py").exists()
    ]
    return packages[-1] if packages else None


def with_thrust_includes(text: bytes) -> bytes:
    """Thrust's headers used to include one another. Every line keeps its number."""
    missing = [
        f"#include <{header}>\n"
        for header, names in RULES["thrust"].items()
        if re.search(rf"\bthrust::(?:{names})\b".encode(), text) and header.encode() not in text
    ]
    if not missing:
        return text
    start = len(codecs.BOM_UTF8) if text.startswith(codecs.BOM_UTF8) else 0
    return f"#ifdef __CUDACC__\n{''.join(missing)}#endif\n#line 1\n".encode() + text[start:]


def rewrite_native(root: Path) -> None:
    for path in sorted(root.rglob("*")):
        if path.suffix in NATIVE_SUFFIXES and path.is_file() and not path.is_symlink():
            original = rewritten = path.read_bytes()
            for rule in RULES["native"]:
                rewritten = re.sub(rule["find"].encode(), rule["replace"].encode(), rewritten)
            # A bundled copy of Thrust or CUB is whole as it is.
            if not {"thrust", "cub", "cccl"}.intersection(path.relative_to(root).parts):
                rewritten = with_thrust_includes(rewritten)
            if rewritten != original:
                path.write_bytes(rewritten)
                print(f"torch-compat: rewrote {path.relative_to(root)}")


def rewrite_python(root: Path) -> None:
    for path in sorted(root.rglob("*.py")):
        if path.is_symlink() or not path.is_file() or path.name == "_apex_amp.py":
            continue
        package = top_package(path, root)
        try:
            with tokenize.open(path) as stream:
                text, encoding = stream.read(), stream.encoding
            rewritten = rewrite_text(text, package.name if package else None)
        except (SyntaxError, UnicodeDecodeError, tokenize.TokenError) as error:
            print(f"torch-compat: left {path.relative_to(root)} alone, as it is not Python 3: {error}")
            continue
        if rewritten != text:
            path.write_text(rewritten, encoding=encoding)
            print(f"torch-compat: rewrote {path.relative_to(root)}")
            if package and "._apex_amp import" in rewritten:
                shutil.copyfile(HERE / "apex_amp.py", package / "_apex_amp.py")


if __name__ == "__main__":
    rewrite_python(Path(sys.argv[1]).resolve())
    rewrite_native(Path(sys.argv[1]).resolve())
