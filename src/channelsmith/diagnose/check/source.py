"""What in an extension's source cannot work with a combination."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from channelsmith.diagnose.check.combination import Combination
from channelsmith.diagnose.check.judge import wording_values
from channelsmith.diagnose.check.preprocessor import Reach
from channelsmith.diagnose.check.tables import Dotted, Row, tables
from channelsmith.diagnose.check.tree import SourceTree
from channelsmith.diagnose.check.versions import below, show
from channelsmith.util.findings import Finding
from channelsmith.util.findings.catalogue import Rule, rules

_STANDARD = re.compile(r"(?:-std[=:](?:c|gnu)\+\+|CMAKE_(?:CXX|CUDA)_STANDARD[ =]+)([12]\d)")
_PYBIND11_VERSION = re.compile(r"#\s*define PYBIND11_VERSION_M(?:AJ|IN)OR (\d+)")


class Use(Row):
    """A piece of code, and the versions with which it stops working."""

    # A regular expression that captures the offending text as `name`.
    pattern: str
    language: Literal["native", "python"] = "native"
    from_pytorch: Dotted | None = None
    from_cuda: Dotted | None = None
    from_python: Dotted | None = None
    needs_architecture: Dotted | None = None
    # Found anywhere, this shows that the source supplies the missing thing. {name} is the match.
    unless: str | None = None
    certain: bool = True

    def applies_to(self, given: Combination) -> bool:
        bounds = (
            (given.pytorch, self.from_pytorch),
            (given.cuda, self.from_cuda),
            (given.python, self.from_python),
        )
        if any(bound and (version is None or version < bound) for version, bound in bounds):
            return False
        needed = self.needs_architecture
        return needed is None or any(architecture < needed for architecture in given.architectures)


class SourceRule(Row):
    """A rule of the catalogue, with its `detect` keys."""

    rule: Rule
    uses: tuple[Use, ...] = ()
    # Whether the torch-compat package or the built-in build logic fixes it.
    torch_compat: bool = False


@dataclass(frozen=True)
class _Place:
    where: str
    certain: bool
    values: dict[str, object]


@cache
def source_rules() -> dict[str, SourceRule]:
    return {name: SourceRule(rule=rule, **rule.detect) for name, rule in rules("check/source").items()}


def check_source(folder: Path, combination: Combination, *, torch_compat: bool = False) -> list[Finding]:
    """One finding a rule. It is an error only where the build is sure to compile the offending line."""
    tree = SourceTree(folder, with_cuda=bool(combination.cuda or combination.pytorch_cuda))
    special = {"source-old-standard": _old_standards, "source-old-pybind11": _old_pybind11}
    findings = []
    for rule_id, entry in source_rules().items():
        if torch_compat and entry.torch_compat:
            continue
        uses = [use for use in entry.uses if use.applies_to(combination)]
        places = [place for use in uses for place in _places(tree, use)]
        if rule_id in special:
            places += special[rule_id](tree, combination)
        if places:
            first = max(places, key=lambda place: place.certain)
            others = len({place.where for place in places}) - 1
            where = first.where + (f" (and {others} more)" if others else "")
            values = wording_values(combination) | first.values | {"where": where}
            findings.append(entry.rule.finding(values, certain=first.certain))
    return sorted(findings, key=lambda finding: finding.severity != "error")


def _where(name: str, text: str, offset: int) -> str:
    line = text.count("\n", 0, offset) + 1
    return f"{name}:{line}"


def _places(tree: SourceTree, use: Use) -> Iterator[_Place]:
    """The first sure use in each file, or else the first possible one."""
    pattern = re.compile(use.pattern, re.M)
    values: dict[str, object] = {"needed": show(use.needs_architecture or ())}
    if use.language == "python":
        for name, text in tree.python.items():
            if not tree.is_aside(name) and (match := pattern.search(text)):
                yield _Place(_where(name, text, match.start("name")), False, values | {"name": match["name"]})
        return

    @cache
    def is_supplied(word: str) -> bool:
        if any(f"/{name}".endswith(f"/{word}") for name in tree.native):
            return True
        if use.unless is None:
            return False
        supply = re.compile(use.unless.replace("{name}", re.escape(word)))
        return any(map(supply.search, (*tree.build.values(), *(file.text for file in tree.native.values()))))

    for name, file in tree.native.items():
        if not pattern.search(file.text):
            continue
        matches = [match for match in pattern.finditer(file.code) if not is_supplied(match["name"])]
        match = max(matches, key=lambda item: file.reach(item.start("name")), default=None)
        if match is None or (reach := file.reach(match.start("name"))) is Reach.NEVER:
            continue
        is_compiled = name in tree.compiled
        if is_compiled or not tree.is_aside(name):
            where = _where(name, file.code, match.start("name"))
            yield _Place(
                where, use.certain and is_compiled and reach is Reach.SURELY, values | {"name": match["name"]}
            )


def _old_standards(tree: SourceTree, given: Combination) -> Iterator[_Place]:
    pytorch = tables().pytorch_release(given.pytorch) if given.pytorch else None
    if pytorch is None:
        return
    flags = [
        (name, word, int(match[1]))
        for name, word in tree.build_words
        if (match := _STANDARD.search(word.text))
    ]
    # A script that also names a later standard may choose between them; CMake may raise its own.
    is_only_choice = all(standard < pytorch.standard for _, _, standard in flags)
    for name, word, standard in flags:
        if standard < pytorch.standard:
            certain = is_only_choice and name == "setup.py" and word.reach is Reach.SURELY
            yield _Place(
                f"{name}:{word.line}", certain, {"name": f"C++{standard}", "needed": pytorch.standard}
            )


def _old_pybind11(tree: SourceTree, given: Combination) -> Iterator[_Place]:
    needs = [need for need in tables().pybind11 if given.python and given.python >= need.python]
    for name, file in tree.native.items():
        if not needs or not name.endswith(("pybind11/detail/common.h", "pybind11/common.h")):
            continue
        version = tuple(map(int, _PYBIND11_VERSION.findall(file.text)))
        if len(version) != 2 or not below(version, needs[-1].supported_from):
            continue
        # PyTorch brings its own pybind11, so the bundled one counts only if the build points at it.
        is_used = name in tree.compiled or any(
            re.search(r"pybind11(?:/include)?/?$", word.text)
            and (word.text != "pybind11" or name.startswith("pybind11/"))
            for _, word in tree.build_words
        )
        fitting = next(need.python for need in tables().pybind11 if below(version, need.supported_from))
        values: dict[str, object] = {
            "name": show(version),
            "needed": show(needs[-1].supported_from),
            "last_python": show((fitting[0], fitting[1] - 1)),
        }
        yield _Place(name, is_used and below(version, needs[-1].broken_below or ()), values)
