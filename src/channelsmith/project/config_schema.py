"""The JSON Schema of channel.yaml, for editors.

The model describes the settings after loading. The schema must describe them as people write them, and as
a standard YAML parser reads them: there `cuda: 12.4` is a number, while our loader keeps it as text.
"""

import re
from typing import Any

from pydantic.json_schema import JsonSchemaValue
from pydantic_core import core_schema

from channelsmith.conda.platforms import known_platforms
from channelsmith.project import config
from channelsmith.util.json_schema import SchemaGenerator, json_schema, rewritten

# The texts that pydantic reads as a boolean, in any case.
_BOOLEAN_WORDS = ("true", "false", "yes", "no", "on", "off", "t", "f", "y", "n", "1", "0")
_NULL = {"type": "null"}


def channel_config_schema() -> dict[str, Any]:
    schema = json_schema(config.ChannelConfig, "channel.yaml", _AsWritten)
    schema["properties"]["format"]["maximum"] = config.FORMAT
    # The pattern of platform names is long, so it is given once.
    platform = _platform_names()
    schema = rewritten(schema, lambda part: {"$ref": "#/$defs/Platform"} if part == platform else part)
    schema["$defs"]["Platform"] = platform
    return schema


class _AsWritten(SchemaGenerator):
    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return super().int_schema(schema) | {"type": ["integer", "string"], "pattern": r"^[0-9]+$"}

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        number = r"^[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?$"
        return super().float_schema(schema) | {"type": ["number", "string"], "pattern": number}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        words = {"type": "string", "pattern": f"^({_in_any_case(*_BOOLEAN_WORDS)})$"}
        return {"anyOf": [{"type": "boolean"}, words, {"enum": [0, 1]}]}

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        """Reject a key that does not fit the pattern for keys."""
        return {"additionalProperties": False} | super().dict_schema(schema)

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        """Describe what each of config's validators takes, rather than what it returns."""
        loaded = super().function_before_schema(schema)
        match schema["function"]["function"]:
            case config.as_list:
                return {"anyOf": [loaded, loaded["items"]]}
            case config.as_subdirs:
                return {"anyOf": [loaded | {"items": _platform_names()}, _platform_names()]}
            case config.as_subdir:
                return _platform_names()
            case config.checked_size:
                return {"type": "string", "pattern": config.SIZE_PATTERN}
        return loaded

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """An optional key may be left empty."""
        filled = self.generate_inner(schema["schema"])
        choices = filled.get("anyOf", [filled])
        default = {} if schema.get("default") is None else {"default": schema["default"]}
        return {"anyOf": choices if _NULL in choices else [*choices, _NULL], **default}


def _platform_names() -> JsonSchemaValue:
    """A conda platform or one of its aliases. The examples are for an editor's completions."""
    platforms = known_platforms()
    aliases = _in_any_case(*(alias for platform in platforms.values() for alias in platform.aliases))
    names = f"{_in_any_case(*platforms)}|({_in_any_case('linux-')})?({aliases})"
    return {"type": "string", "pattern": rf"^\s*({names})\s*$", "examples": list(platforms)}


def _in_any_case(*words: str) -> str:
    """A pattern for any of the words. JSON Schema's patterns have no flag to ignore case."""
    return "|".join(
        re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", word) for word in words
    )
