"""Rewrites the metadata files that record a package's platform."""

import json
from collections.abc import Iterator, Mapping

import yaml

from channelsmith.conda.platforms import Platform
from channelsmith.package.convert.rules import fill, rules
from channelsmith.package.metadata import INDEX_FILE

_ALWAYS_IN_INDEX = {"subdir": "{subdir}", "arch": "{arch}", "platform": "{system}"}


def rewrite(name: str, data: bytes, platform: Platform) -> bytes:
    """The new content of a file under `fields` in rules.yaml. Raises ValueError if it is damaged."""
    values = {key: fill(template, platform) for key, template in rules().fields[name].items()}
    if not name.endswith(".json"):
        return _rewrite_yaml(data.decode(), values).encode()
    document = json.loads(data)
    if not isinstance(document, dict):
        raise ValueError("not a JSON object")
    document |= {key: value for key, value in values.items() if key in document}
    if name == INDEX_FILE:
        document |= {key: fill(template, platform) for key, template in _ALWAYS_IN_INDEX.items()}
    return json.dumps(document, indent=2, sort_keys=True).encode()


def _rewrite_yaml(text: str, values: Mapping[str, str]) -> str:
    """Edits the text in place, so that comments, tags and versions such as 3.10 stay as they were."""
    if not any(key.rpartition(".")[2] in text for key in values):
        return text
    try:
        root = yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(getattr(error, "problem", None) or "not YAML") from error
    edits = {
        (node.start_mark.index, node.end_mark.index): value
        for key, value in values.items()
        for node in _scalars_at(root, key.split("."))
    }
    for (start, end), value in sorted(edits.items(), reverse=True):
        text = text[:start] + (json.dumps(value) if value.isdigit() else value) + text[end:]
    return text


def _scalars_at(node: yaml.Node | None, keys: list[str]) -> Iterator[yaml.Node]:
    if keys and isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            if key.value == keys[0]:
                yield from _scalars_at(value, keys[1:])
    elif not keys:
        # A list of one is this build's value. A longer list is the recipe's whole matrix, and stays.
        if isinstance(node, yaml.SequenceNode) and len(node.value) == 1:
            node = node.value[0]
        if isinstance(node, yaml.ScalarNode) and node.value:
            yield node
