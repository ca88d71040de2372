"""Finds the strings in a setup.py or CMake file, and how sure it is that each is used. Nothing is run."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from channelsmith.diagnose.check.preprocessor import Reach

_CUDA_WORD = re.compile("cuda|nvcc|gpu", re.I)
_COMPLEX_CONDITION = re.compile(r"version|major|minor|[<>]|(?<!is )\bnot\b|is None", re.I)


class Word(NamedTuple):
    """A string in a build script, such as a compiler flag or a file name."""

    text: str
    line: int
    reach: Reach


def words_of_python(script: str, *, with_cuda: bool) -> list[Word]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_strings(ast.parse(script), Reach.SURELY, with_cuda))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return [word._replace(reach=Reach.MAYBE) for word in words_of_cmake(script)]


def _strings(node: ast.AST, reach: Reach, with_cuda: bool) -> Iterator[Word]:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield Word(node.value, node.lineno, reach)
    for child, limit in _children(node, with_cuda):
        yield from _strings(child, min(reach, limit), with_cuda)


def _children(node: ast.AST, with_cuda: bool) -> list[tuple[ast.AST, Reach]]:
    """The children of a node, each with the highest reach that it can have."""

    def reach_under(target: ast.AST | None) -> Reach:
        is_for_cuda = target is not None and _CUDA_WORD.search(ast.unparse(target))
        return Reach.NEVER if is_for_cuda and not with_cuda else Reach.SURELY

    if isinstance(node, ast.If | ast.IfExp):
        taken, other = _branches(ast.unparse(node.test), with_cuda)
        body = node.body if isinstance(node.body, list) else [node.body]
        orelse = node.orelse if isinstance(node.orelse, list) else [node.orelse]
        return [*((child, taken) for child in body), *((child, other) for child in orelse)]
    if isinstance(node, ast.Dict):
        return [(value, reach_under(key)) for key, value in zip(node.keys, node.values, strict=True)]
    if isinstance(node, ast.Assign):
        return [(node.value, reach_under(node.targets[0]))]
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    limit = Reach.NEVER if is_docstring else Reach.MAYBE if isinstance(node, ast.Try) else Reach.SURELY
    return [(child, limit) for child in ast.iter_child_nodes(node)]


def _branches(test: str, with_cuda: bool) -> tuple[Reach, Reach]:
    """The reach of the two branches of an `if`. A plain test for CUDA is taken to follow `with_cuda`."""
    if test == "__name__ == '__main__'":
        return Reach.SURELY, Reach.NEVER
    if _CUDA_WORD.search(test) and not _COMPLEX_CONDITION.search(test):
        return (Reach.SURELY, Reach.MAYBE) if with_cuda else (Reach.NEVER, Reach.MAYBE)
    return Reach.MAYBE, Reach.MAYBE


def words_of_cmake(script: str) -> list[Word]:
    words: list[Word] = []
    depth = 0
    for number, line in enumerate(script.split("\n"), 1):
        code = re.sub(r"(_STANDARD)\s+", r"\1=", line.partition("#")[0])
        if block := re.match(r"\s*(end)?if\s*\(", code, re.I):
            depth += -1 if block[1] else 1
        reach = Reach.MAYBE if depth else Reach.SURELY
        words += (Word(text, number, reach) for text in re.findall(r"""[^\s"'(),\[\]]+""", code))
    return words
