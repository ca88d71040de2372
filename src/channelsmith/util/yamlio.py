"""Reads and writes YAML. Every scalar stays the text that was typed, so 3.10 never becomes 3.1."""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from channelsmith.util.errors import InputError, suggest
from channelsmith.util.files import read_text

MAX_BYTES = 2**20
MAX_DEPTH = 32
MAX_VALUES = 200_000

Model = TypeVar("Model", bound=BaseModel)
Location = tuple[str | int, ...]

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Document:
    """Parsed YAML that remembers the line of each key. An empty value is None."""

    def __init__(self, text: str, origin: str | Path) -> None:
        self.origin = origin
        self._lines: dict[Location, int] = {}
        # Text copied from a web page has these where YAML needs plain spaces.
        text = text.replace("\N{NO-BREAK SPACE}", " ")
        try:
            self._refuse_deep_nesting(text)
            root = yaml.compose(text, Loader=_Loader)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            line = mark.line + 1 if mark else 1
            content = "".join(text.splitlines()[line - 1 : line])
            raise InputError(
                f"{origin}:{line}: not valid YAML: {getattr(error, 'problem', error)}",
                "Indent with spaces, not tabs." if "\t" in content else f"The line reads: {content[:200]}",
            ) from error
        self.data: Any = None if root is None else self._convert(root, ())

    @classmethod
    def read(cls, path: Path) -> "Document":
        return cls(read_text(path, MAX_BYTES), path)

    def where(self, *location: str | int) -> str:
        """The `file:line` of a value, or of its nearest parent if the value is missing."""
        while location and location not in self._lines:
            location = location[:-1]
        return f"{self.origin}:{self._lines.get(location, 1)}"

    def validated(self, model: type[Model]) -> Model:
        """The document as a `model`. A validation error names the file and line."""
        try:
            return model.model_validate(self.data or {})
        except ValidationError as error:
            # A mistyped key also shows up as a missing one; the mistype is the cause.
            problem = min(error.errors(), key=lambda item: item["type"] != "extra_forbidden")
            location = problem["loc"]
            if problem["type"] == "extra_forbidden":
                key = str(location[-1])
                raise InputError(
                    f"{self.where(*location)}: unknown key '{key}'", suggest(key, _keys_of(model))
                ) from error
            reason = problem["msg"].removeprefix("Value error, ")
            name = ".".join(map(str, location)) or "the file"
            raise InputError(f"{self.where(*location)}: {name}: {reason}") from error

    def _refuse_deep_nesting(self, text: str) -> None:
        depth = 0
        for event in yaml.parse(text, Loader=_Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise InputError(f"{self.origin}: nested more than {MAX_DEPTH} levels deep")

    def _convert(self, node: yaml.Node, location: Location) -> Any:
        self._lines.setdefault(location, node.start_mark.line + 1)
        if len(location) > MAX_DEPTH or len(self._lines) > MAX_VALUES:
            raise InputError(f"{self.origin}: more than {MAX_VALUES} values or {MAX_DEPTH} levels")
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style or node.value not in ("", "~", "null") else None
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*location, index)) for index, item in enumerate(node.value)]
        merged: dict[str, Any] = {}
        mapping: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key, line = key_node.value, key_node.start_mark.line + 1
            if not isinstance(key, str):
                raise InputError(f"{self.origin}:{line}: a key must be plain text")
            if key in mapping:
                raise InputError(f"{self.origin}:{line}: '{key}' is given twice", "Keep one of them.")
            self._lines[(*location, key)] = line
            value = self._convert(value_node, (*location, key))
            if key == "<<" and isinstance(value, dict):
                merged.update(value)
            else:
                mapping[key] = value
        return merged | mapping


def _keys_of(model: type[BaseModel]) -> set[str]:
    schema = model.model_json_schema()
    return {key for part in (schema, *schema.get("$defs", {}).values()) for key in part.get("properties", ())}


class _QuotingDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style='"' if text[:1].isdigit() else None)


_QuotingDumper.add_representer(str, _QuotingDumper.represent_text)


def dump_yaml(data: object, *, sort_keys: bool = False) -> str:
    """Block-style YAML in which anything that looks like a version is quoted."""
    return yaml.dump(data, Dumper=_QuotingDumper, sort_keys=sort_keys, width=2**20, allow_unicode=True)
