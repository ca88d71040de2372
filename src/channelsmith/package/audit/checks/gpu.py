"""Checks that a package has GPU code for the architectures that it claims."""

from collections.abc import Iterable, Iterator, Sequence

from channelsmith.package.audit.binaries import Binary
from channelsmith.package.audit.checks.cxx_abi import depends_on_torch
from channelsmith.package.audit.claims import Claims
from channelsmith.package.audit.contents import Contents
from channelsmith.package.audit.gpu_code import Image, images_named
from channelsmith.package.audit.policy import policy
from channelsmith.package.audit.problems import Problem
from channelsmith.util.patterns import matches_any


def check_gpu_code(contents: Contents, native: Sequence[Binary], claims: Claims) -> Iterator[Problem]:
    with_kernels = [binary for binary in contents.binaries if binary.gpu_images]
    claimed = images_named(claims.gpu_architectures)
    if with_kernels and claimed:
        yield from _compare(with_kernels, claimed)
    elif not with_kernels and (claims.cuda or claimed):
        built_for = f"CUDA {claims.cuda}" if claims.cuda else ", ".join(claims.gpu_architectures)
        yield Problem("cuda-without-kernels", f"it was built for {built_for}")
    elif not with_kernels and native and contents.metadata.claims is None:
        yield from _check_build_string(contents, native)


def _compare(with_kernels: Sequence[Binary], claimed: set[Image]) -> Iterator[Problem]:
    # Each module must be complete by itself. Loose cubins and fatbins are chosen among at run time.
    groups: dict[str, set[Image]] = {}
    for binary in with_kernels:
        name = "the set of cubins and fatbins" if binary.kind in ("cubin", "fatbin") else binary.path
        groups.setdefault(name, set()).update(binary.gpu_images)
    for name, images in groups.items():
        if missing := claimed - images:
            yield Problem(
                "gpu-architecture-missing", f"{name} lacks {_names(missing)} (it has {_names(images)})"
            )
        if extra := images - claimed:
            yield Problem("gpu-architecture-extra", f"{name} has {_names(extra)}")


def _names(images: Iterable[Image]) -> str:
    return ", ".join(map(str, sorted(images)))


def _check_build_string(contents: Contents, native: Sequence[Binary]) -> Iterator[Problem]:
    build = contents.metadata.build
    if not policy().cuda.build_string.search(build):
        return
    links_cuda = any(
        matches_any(name, policy().cuda.libraries) for binary in native for name in binary.needed
    )
    is_torch = matches_any(contents.metadata.name, policy().torch.packages)
    if depends_on_torch(contents) and not links_cuda and not is_torch:
        yield Problem("cuda-without-kernels", f"its build string is {build}, and it links to no CUDA library")
    else:
        yield Problem("cuda-name-without-kernels", build)
