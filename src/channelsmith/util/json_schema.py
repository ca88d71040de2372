"""Generate JSON Schemas from typed models, in one style."""

import inspect
from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema


class SchemaGenerator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        """A field's title would only repeat its key."""
        return False

    def dataclass_schema(self, schema: core_schema.DataclassSchema) -> JsonSchemaValue:
        """Describe a plain dataclass by its docstring, as pydantic does for its own models."""
        return super().dataclass_schema(schema) | {"description": inspect.getdoc(schema["cls"])}


def json_schema(model: Any, title: str, generator: type[SchemaGenerator] = SchemaGenerator) -> dict[str, Any]:
    schema = rewritten(TypeAdapter(model).json_schema(schema_generator=generator), _tidied)
    return {"$schema": generator.schema_dialect} | schema | {"title": title}


def _tidied(part: JsonSchemaValue) -> JsonSchemaValue:
    # JSON Schema defines no format "path", and strict validators refuse a schema with an unknown one.
    if part.get("format") == "path":
        del part["format"]
    # Older releases of pydantic wrap a described reference in allOf.
    if len(part.get("allOf", ())) == 1:
        part |= part.pop("allOf")[0]
    return part


def rewritten(
    schema: JsonSchemaValue, change: Callable[[JsonSchemaValue], JsonSchemaValue]
) -> JsonSchemaValue:
    """A copy of the schema in which `change` has been applied to every object."""

    def copied(value: Any) -> Any:
        if isinstance(value, list):
            return [copied(item) for item in value]
        return rewritten(value, change) if isinstance(value, dict) else value

    return change({key: copied(value) for key, value in schema.items()})
