"""The converter's tables, read from rules.yaml."""

from functools import cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from channelsmith.conda.platforms import Platform
from channelsmith.util.yamlio import Document


class DependencyRule(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    names: list[str]
    build: str = "*"
    only_on: list[str]
    why: str


class Rules(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    source_systems: list[str]
    dependencies: list[DependencyRule]
    folders: list[str]
    variant: dict[str, str]
    fields: dict[str, dict[str, str]]
    dropped: list[str]
    recipe_sources: list[str]


@cache
def rules() -> Rules:
    return Document.read(Path(__file__).with_name("rules.yaml")).validated(Rules)


def fill(template: str, platform: Platform) -> str:
    system, _, subdir_arch = platform.subdir.partition("-")
    return template.format(system=system, subdir_arch=subdir_arch, **platform.model_dump())
