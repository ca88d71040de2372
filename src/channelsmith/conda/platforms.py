"""Conda platforms, read from platforms.yaml."""

import platform
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from channelsmith.util.errors import InputError, suggest
from channelsmith.util.yamlio import Document


class Platform(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    subdir: str
    arch: str
    aliases: tuple[str, ...]
    selectors: tuple[str, ...]
    elf_machine: str
    triplet: str
    debian_arch: str
    cuda_target: str
    qemu_cpu: str


@cache
def known_platforms() -> dict[str, Platform]:
    table = Document.read(Path(__file__).with_suffix(".yaml")).data
    return {subdir: Platform(subdir=subdir, **facts) for subdir, facts in table.items()}


def platform_named(name: str) -> Platform:
    """A platform by its subdir or by a name that people use for it."""
    typed = name.strip().lower()
    for candidate in known_platforms().values():
        if typed == candidate.subdir or {typed, typed.removeprefix("linux-")} & set(candidate.aliases):
            return candidate
    raise InputError(f"unknown platform '{name}'", suggest(typed, known_platforms()))


def host_platform() -> Platform:
    return platform_named(platform.machine())
