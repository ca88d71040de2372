"""The claims that an audit checks a package against."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from channelsmith.package.audit.gpu_code import images_named
from channelsmith.package.metadata import NEWEST_CLAIMS_FORMAT, PackageMetadata, RecordedClaims
from channelsmith.util.errors import InputError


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


def complete_claims(given: Claims, metadata: PackageMetadata) -> Claims:
    """Fills the unset fields of `given` from the claims recorded in the package."""
    recorded = metadata.claims or RecordedClaims(format=NEWEST_CLAIMS_FORMAT)
    claims = Claims(
        gpu_architectures=tuple(given.gpu_architectures or recorded.gpu_architectures or ()),
        cuda=given.cuda or recorded.cuda,
        cxx11_abi=recorded.cxx11_abi if given.cxx11_abi is None else given.cxx11_abi,
        dependencies=given.dependencies,
    )
    try:
        images_named(claims.gpu_architectures)
    except ValueError as error:
        raise InputError(f"{metadata.package}: {error}") from error
    return claims
