"""The schema of channel/channel.yaml."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from channelsmith.conda.platforms import platform_named
from channelsmith.package.evidence import Level
from channelsmith.util.errors import InputError

FORMAT = 1


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _subdirs(value: Any) -> Any:
    try:
        return [platform_named(str(name)).subdir for name in _as_list(value)]
    except InputError as error:
        raise ValueError(f"{error.message}. {error.advice}") from error


Names = Annotated[list[str], BeforeValidator(_as_list)]
Platforms = Annotated[list[str], BeforeValidator(_subdirs)]
# A stack's name starts a conda build string, which cannot hold a dash; "_" ends it there.
StackName = Annotated[str, Field(pattern=r"^[a-z0-9]+$")]
PlainName = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_.-]*$")]
Release = Annotated[str, Field(pattern=r"^[0-9]{1,4}(\.[0-9]{1,4}){0,2}$")]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _empty_means_default(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}


class StackConfig(_Section):
    platforms: Annotated[Platforms, Field(min_length=1)]
    recipes: Names
    evidence: Level
    default: bool = False
    default_for: Platforms = []
    also_for: dict[str, Platforms] = {}
    label: PlainName | None = None
    extra_channels: Names = []
    cuda_home: str | None = None
    # Each platform's packages are built on a machine of that platform, never cross-built.
    native: bool = False
    hint: str = ""


class EnvironmentConfig(_Section):
    """What goes to an air-gapped site. `cuda` and `glibc` describe its nodes; the stack's pins by default."""

    stack: StackName
    packages: Annotated[Names, Field(min_length=1)]
    platforms: Platforms = []
    cuda: Release | None = None
    glibc: Release | None = None
    version: Annotated[str, Field(pattern=r"^[0-9][A-Za-z0-9_.]{0,63}$")] | None = None


# One line of a batch script's header.
Directive = Annotated[str, Field(pattern=r"^[^\r\n]+$")]


def _size(value: Any) -> Any:
    if not re.fullmatch(r"(?i)\d{1,9}(\.\d+)? ?[kmgt]i?b?", str(value)):
        raise ValueError("give a size with its unit, such as 64GB")
    return value


class PoolConfig(_Section):
    """One kind of batch job, each of which runs one worker. Most keys are dask-jobqueue's own."""

    cores: Annotated[int, Field(ge=1)]
    memory: Annotated[str, BeforeValidator(_size)]
    jobs: Annotated[int, Field(ge=1, le=1000)] = 1
    platform: Annotated[str, BeforeValidator(lambda name: _subdirs(str(name))[0])] | None = None
    gpu: bool = False
    queue: Directive | None = None
    account: Directive | None = None
    walltime: Directive | None = None
    python: Directive | None = None
    interface: Annotated[str, Field(pattern=r"^[\w.:-]+$")] | None = None
    job_extra_directives: Annotated[list[Directive], BeforeValidator(_as_list)] = []
    job_directives_skip: Names = []
    job_script_prologue: Names = []


class ClusterConfig(_Section):
    slurm: dict[PlainName, PoolConfig] = {}
    lsf: dict[PlainName, PoolConfig] = {}
    # The network on which batch jobs reach this machine.
    interface: str | None = None
    wait_seconds: Annotated[int, Field(ge=1)] = 60
    queue_wait_minutes: Annotated[float, Field(gt=0)] = 120


class ChannelConfig(_Section):
    format: int = FORMAT
    name: PlainName
    stacks: dict[StackName, StackConfig]
    support: Names = []
    acceptance: Names = []
    cluster: ClusterConfig = ClusterConfig()
    environments: dict[PlainName, EnvironmentConfig] = {}

    @field_validator("format")
    @classmethod
    def _is_readable(cls, value: int) -> int:
        if value > FORMAT:
            raise ValueError(f"this release reads formats up to {FORMAT}; upgrade channelsmith")
        return value
