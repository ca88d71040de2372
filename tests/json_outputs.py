"""Checking what a command printed against its committed JSON Schema."""

import json
from pathlib import Path

from jsonschema import Draft202012Validator

from channelsmith.util.json_schema import rewritten

SCHEMAS = Path(__file__).parents[1] / "schemas"


def validated(command, text):
    """The object in `text`, which must fit the command's schema and have no key that the schema lacks."""
    schema = json.loads((SCHEMAS / "output" / f"{command.replace(' ', '-')}.schema.json").read_text())
    closed = rewritten(
        schema, lambda part: part | {"additionalProperties": False} if "properties" in part else part
    )
    output = json.loads(text)
    Draft202012Validator(closed).validate(output)
    return output
