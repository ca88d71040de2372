"""What is promised of a package."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from channelsmith.package.audit.contents import CLAIMS_FILE, Contents
from channelsmith.package.audit.gpu_code import images_named
from channelsmith.util.errors import InputError

NEWEST_FORMAT = 1


@dataclass(frozen=True)
class Claims:
    """What a stack promises. A field left unset is taken from the package's info/channelsmith.json."""

    # As in TORCH_CUDA_ARCH_LIST: "8.0", "9.0+PTX".
    gpu_architectures: tuple[str, ...] = ()
    # Set when the package must hold kernels.
    cuda: str | None = None
    cxx11_abi: bool | None = None
    # Package files of its dependencies, to see which libraries they provide.
    dependencies: Sequence[Path] = ()


class _Recorded(BaseModel):
    model_config = ConfigDict(strict=True)

    format: int
    gpu_architectures: list[str] | None = None
    cuda: str | None = None
    cxx11_abi: bool | None = None


def complete_claims(given: Claims, contents: Contents) -> Claims:
    recorded = _recorded_in(contents)
    claims = Claims(
        gpu_architectures=tuple(given.gpu_architectures or recorded.gpu_architectures or ()),
        cuda=given.cuda or recorded.cuda,
        cxx11_abi=recorded.cxx11_abi if given.cxx11_abi is None else given.cxx11_abi,
        dependencies=given.dependencies,
    )
    try:
        images_named(claims.gpu_architectures)
    except ValueError as error:
        raise InputError(f"{contents.package}: {error}") from error
    return claims


def _recorded_in(contents: Contents) -> _Recorded:
    data = contents.recorded_claims
    if data is None:
        return _Recorded(format=NEWEST_FORMAT)
    where = f"{contents.package}: {CLAIMS_FILE}"
    if isinstance(data.get("format"), int) and data["format"] > NEWEST_FORMAT:
        raise InputError(
            f"{where} has format {data['format']}; this release reads up to {NEWEST_FORMAT}",
            "Upgrade channelsmith.",
        )
    try:
        return _Recorded.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{where}: {problem['loc'][0]}: {problem['msg']}") from error
