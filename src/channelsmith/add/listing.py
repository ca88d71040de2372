"""Adding a recipe's name to the lists in channel.yaml, and changing nothing else in that file."""

import codecs
import copy
from collections.abc import Sequence
from pathlib import Path

import yaml

from channelsmith.errors import ChannelsmithError, InputError
from channelsmith.yamlio import Document


def _child(node: yaml.Node | None, key: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for name, value in pairs if name.value == key), None)


def _with_item(text: str, stack: str, name: str) -> str:
    recipes = _child(_child(_child(yaml.compose(text, yaml.BaseLoader), "stacks"), stack), "recipes")
    if isinstance(recipes, yaml.ScalarNode):
        start, end = recipes.start_mark.index, recipes.end_mark.index
        return f"{text[:start]}[{text[start:end]}, {name}]{text[end:]}"
    if not isinstance(recipes, yaml.SequenceNode):
        return text
    if not recipes.value:
        at, added = recipes.end_mark.index - 1, name
    elif recipes.flow_style:
        at, added = recipes.value[-1].end_mark.index, f", {name}"
    else:
        last = recipes.value[-1]
        newline = "\r\n" if "\r\n" in text else "\n"
        lead = text[last.start_mark.index - last.start_mark.column : last.start_mark.index]
        at, added = (text + newline).index(newline, last.end_mark.index), f"{newline}{lead}{name}"
    return text[:at] + added + text[at:]


def listed_in(path: Path, name: str, stacks: Sequence[str]) -> bytes:
    """The file's bytes with the recipe under each of the stacks. Its encoding and line ends stay."""
    raw = path.read_bytes()
    encodings = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    mark = next((mark for mark in encodings if raw.startswith(mark)), b"")
    encoding = encodings.get(mark, "utf-8")
    text = raw.removeprefix(mark).decode(encoding)

    def recipes(stack: str) -> list[str]:
        value = Document(text, path).data["stacks"][stack]["recipes"]
        return [value] if isinstance(value, str) else list(value)

    expected = copy.deepcopy(Document(text, path).data)
    for stack in stacks:
        if name not in recipes(stack):
            expected["stacks"][stack]["recipes"] = [*recipes(stack), name]
    try:
        for stack in stacks:
            if name not in recipes(stack):
                text = _with_item(text, stack, f'"{name}"' if name == "null" else name)
        is_right = Document(text, path).data == expected
    except (InputError, yaml.YAMLError):
        is_right = False
    if not is_right:
        raise ChannelsmithError(
            f"{name} cannot be listed in {path} for just {', '.join(stacks)}: an alias shares the list",
            "Nothing was changed. Give each stack a list of its own, or name all that share it with --stack.",
        )
    return mark + text.encode(encoding)
