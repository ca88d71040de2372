"""Writes a new recipe's text, in which the source's words cannot act as Jinja, YAML or shell."""

import json
import re
from collections.abc import Mapping

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from channelsmith.authoring.add.dependencies import Dependency
from channelsmith.authoring.add.drafting import Draft
from channelsmith.authoring.add.tables import DATA
from channelsmith.plan.own_tests import SUITE_FILE
from channelsmith.plan.recipe import OPTIONS_FILE, SourceFacts
from channelsmith.util.yamlio import dump_yaml

MAX_SUMMARY_LENGTH = 200
FACTS_COMMENT = (
    "# What the source declares. A build stops if that changes, until `channelsmith update` has read it."
)

_ADDRESS = re.compile(r"https?://[\w.~:/?=&%+-]+", re.ASCII)
# Words by which planning finds shared logic, a CUDA compiler and late pins in a recipe.
_MARKERS = re.compile(r"(?<=_shared)(?=/)|(?<=compiler)(?=\()|(?<=@)(?=pin_)")


def quoted(text: str) -> str:
    """A YAML string in which no character can start a Jinja tag or a selector."""
    return re.sub(r"[{}\[\]#]", lambda match: f"\\x{ord(match[0]):02x}", json.dumps(text, ensure_ascii=False))


def plain_summary(text: str) -> str:
    """The summary on one line, with no brackets, which conda-build's second rendering would read."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    words = " ".join(printable.translate(str.maketrans("{[]}", "(())")).split())
    return _MARKERS.sub(" ", words)[:MAX_SUMMARY_LENGTH]


def requirement_line(dependency: Dependency) -> str:
    is_vision = dependency.name == "torchvision"
    spec = "{{ torchvision_package }} {{ torchvision_version }}.*" if is_vision else dependency.spec
    condition = " or ".join(f'stack == "{stack}"' for stack in dependency.stacks)
    return f"{spec}  # [{condition}]" if condition else spec


def filled(template: str, context: Mapping[str, object]) -> str:
    # Other delimiters, since what is written is itself a Jinja template.
    templates = Environment(
        "<%", "%>", "<<", ">>", "<#", "#>",
        loader=FileSystemLoader(DATA),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )  # fmt: skip
    templates.filters |= {"quoted": quoted, "line": requirement_line}
    return templates.get_template(template).render(context)


def recipe_files(draft: Draft) -> dict[str, str]:
    extension = draft.extension
    home = (extension.home or "").partition("#")[0]
    context = {
        "draft": draft,
        "extension": extension,
        "native": extension.native,
        "facts": extension.facts,
        "prebuilt": extension.prebuilt,
        "suite": extension.suite,
        "home": home if _ADDRESS.fullmatch(home) and not _MARKERS.search(home) else "not stated",
        "summary": plain_summary(extension.summary or "") or extension.name,
        "takes_version_from_git": any(each.name in ("setuptools_scm", "hatch-vcs") for each in draft.host),
    }
    names = ["meta.yaml", "smoke.py", *[SUITE_FILE] * bool(extension.suite)]
    files = {name: filled(f"{name}.in", context) for name in names}
    return files | {OPTIONS_FILE: facts_text(extension.facts)}


def facts_text(facts: SourceFacts) -> str:
    """The `source` section of the recipe's channelsmith.yaml."""
    known = facts.model_dump(exclude_defaults=True) | {"requirements": facts.requirements}
    return f"{FACTS_COMMENT}\n{dump_yaml({'source': known})}"
