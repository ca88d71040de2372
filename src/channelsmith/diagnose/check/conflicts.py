"""Finds the values of a combination that the compatibility tables rule out."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from channelsmith.diagnose.check.combination import Combination
from channelsmith.diagnose.check.ranges import format_list, format_range, is_older
from channelsmith.diagnose.check.tables import Builder, CudaRelease, PytorchRelease, tables
from channelsmith.util.versions import format_version


@dataclass(frozen=True)
class Conflict:
    """A rule that a combination breaks, with the values for its message. If uncertain, it is a warning."""

    rule_id: str
    values: dict[str, object] = field(default_factory=dict)
    certain: bool = True


def conflicts_in(given: Combination) -> list[Conflict]:
    cuda = tables().cuda_release(given.cuda) if given.cuda else None
    pytorch = tables().pytorch_release(given.pytorch) if given.pytorch else None
    found = [*_standard_conflicts(given), *_binary_conflicts(given)]
    if cuda:
        found += [*_host_compiler_conflicts(given, cuda), *_target_conflicts(given, cuda)]
    if pytorch:
        found += [
            *_pytorch_cuda_conflicts(given, pytorch),
            *_python_conflicts(given, pytorch),
            *_language_conflicts(given, pytorch),
            *_abi_conflicts(given, pytorch),
        ]
    if not given.cuda:
        found += _unreachable_architectures(given, pytorch)
    return found


def _host_compiler_conflicts(given: Combination, cuda: CudaRelease) -> Iterator[Conflict]:
    if not given.gcc:
        return
    oldest, newest = cuda.gcc
    broken = cuda.broken_from_gcc
    if given.gcc[0] > newest:
        accepting = tables().cuda_for_gcc(given.gcc)
        newer_cuda = format_range(accepting) if accepting else None
        safe = broken[0] - 1 if broken else newest
        yield Conflict(
            "gcc-too-new-for-cuda", {"newest": newest, "working_gcc": safe, "newer_cuda": newer_cuda}
        )
    elif given.gcc[0] < oldest:
        yield Conflict("gcc-too-old-for-cuda", {"oldest": oldest})
    elif broken and not is_older(given.gcc, broken):
        values = {
            "broken": format_version(broken),
            "working_gcc": broken[0] - 1,
            "fixed_cuda": format_version(tables().cuda_for_gcc(broken)[0]),
        }
        yield Conflict("gcc-headers-break-nvcc", values, certain=len(given.gcc) > 1)


def _target_conflicts(given: Combination, cuda: CudaRelease) -> Iterator[Conflict]:
    for architecture in given.architectures:
        capable = tables().cuda_for_architecture(architecture)
        if capable and architecture not in cuda.architectures:
            yield Conflict(
                "cuda-lacks-architecture",
                {"architecture": format_version(architecture), "cuda_versions": format_range(capable)},
            )
    last = tables().last_cuda.get(given.platform or "")
    if last and cuda.version[:2] > last:
        yield Conflict("cuda-lacks-platform", {"last_cuda": format_version(last)})


def _unreachable_architectures(given: Combination, pytorch: PytorchRelease | None) -> Iterator[Conflict]:
    """Checks, when no CUDA is given, that some release suits the GPUs, the platform and PyTorch at once."""
    wanted = {item for item in given.architectures if tables().cuda_for_architecture(item)}
    if not wanted:
        return
    last = tables().last_cuda.get(given.platform or "")
    capable = [
        row.version
        for row in tables().cuda_series()
        if wanted <= set(row.architectures) and (last is None or row.version <= last)
    ]
    if not capable:
        yield Conflict("no-cuda-fits", {"others": given.platform or "any platform"})
    elif pytorch and not any(version[0] == built[0] for version in capable for built in pytorch.cuda):
        others = (
            f"PyTorch {format_version(pytorch.version)}, which is built for CUDA {format_list(pytorch.cuda)}"
        )
        yield Conflict("no-cuda-fits", {"others": others}, certain=_may_be_upstream(given))


def _standard_conflicts(given: Combination) -> Iterator[Conflict]:
    if given.cxx_standard in tables().standards:
        yield from _compiler_lacks(given, given.cxx_standard)


def _compiler_lacks(given: Combination, standard: int, needed_by: str | None = None) -> Iterator[Conflict]:
    needs = tables().standards[standard]
    values = {"standard": standard, "needed_by": needed_by}
    if given.gcc and given.gcc[0] < needs.gcc:
        yield Conflict("gcc-lacks-standard", {**values, "oldest": needs.gcc})
    if given.cuda and is_older(given.cuda, needs.cuda):
        yield Conflict("cuda-lacks-standard", {**values, "oldest": format_version(needs.cuda)})


def _binary_conflicts(given: Combination) -> Iterator[Conflict]:
    """Conflicts that come from how the PyTorch binary was built, whatever its version."""
    if given.cuda and given.pytorch_cpu_only:
        yield Conflict("pytorch-lacks-cuda")
    if given.cuda and given.pytorch_cuda:
        values: dict[str, object] = {"built": format_version(given.pytorch_cuda)}
        if given.cuda[0] != given.pytorch_cuda[0]:
            yield Conflict("pytorch-cuda-mismatch", values)
        elif given.cuda[:2] != given.pytorch_cuda[: len(given.cuda)]:
            yield Conflict("pytorch-cuda-minor-mismatch", values, certain=False)
    builder = _builder(given)
    if builder.platforms and given.platform and given.platform not in builder.platforms:
        yield Conflict("pytorch-lacks-platform", {"platforms": ", ".join(builder.platforms)})


def _builder(given: Combination) -> Builder:
    return tables().builders.get(given.pytorch_builder or "", Builder())


def _may_be_upstream(given: Combination) -> bool:
    return given.pytorch_builder is None or _builder(given).is_upstream


def _outside_upstream_table(
    given: Combination, rule: str, values: dict[str, object], near: bool
) -> list[Conflict]:
    """The conflict for a pair of versions that upstream did not build.

    Other builders often go one release past upstream's range, which is what `near` means, but seldom further.
    """
    if not _may_be_upstream(given):
        return [] if near else [Conflict(rule, values, certain=False)]
    return [Conflict(rule, values, certain=not near or given.pytorch_builder is not None)]


def _pytorch_cuda_conflicts(given: Combination, pytorch: PytorchRelease) -> Iterator[Conflict]:
    # A tag such as +cu121 gives the binary's own CUDA version, which _binary_conflicts checks.
    if (
        given.pytorch_cuda
        or given.pytorch_cpu_only
        or not given.cuda
        or not tables().cuda_release(given.cuda)
    ):
        return
    values: dict[str, object] = {"built": format_list(pytorch.cuda)}
    if all(built[0] != given.cuda[0] for built in pytorch.cuda):
        series = tables().pytorch_series()
        place = [row.version for row in series].index(pytorch.version[:2])
        neighbours = series[max(place - 1, 0) : place + 2]
        near = any(built[0] == given.cuda[0] for row in neighbours for built in row.cuda)
        yield from _outside_upstream_table(given, "pytorch-cuda-mismatch", values, near)
    elif given.cuda[:2] not in pytorch.cuda and _may_be_upstream(given):
        yield Conflict("pytorch-cuda-minor-mismatch", values, certain=False)


def _python_conflicts(given: Combination, pytorch: PytorchRelease) -> Iterator[Conflict]:
    if given.python is None or given.python not in tables().python:
        return
    oldest, newest = pytorch.python
    values: dict[str, object] = {"oldest": format_version(oldest), "newest": format_version(newest)}
    if given.python < oldest:
        yield Conflict("python-too-old-for-pytorch", values)
    elif given.python > newest:
        near = given.python == (newest[0], newest[1] + 1)
        yield from _outside_upstream_table(given, "python-too-new-for-pytorch", values, near)


def _language_conflicts(given: Combination, pytorch: PytorchRelease) -> Iterator[Conflict]:
    if given.gcc and given.gcc[0] < pytorch.oldest_gcc:
        yield Conflict("gcc-too-old-for-pytorch", {"oldest": pytorch.oldest_gcc})
    if given.cxx_standard is None or given.cxx_standard < pytorch.standard:
        lacks = _compiler_lacks(given, pytorch.standard, needed_by=format_version(pytorch.version))
        yield from (conflict for conflict in lacks if conflict.rule_id == "cuda-lacks-standard")
    safe = pytorch.safe_standard or pytorch.standard
    if given.cxx_standard and given.cxx_standard < safe:
        certain = given.cxx_standard < pytorch.standard
        yield Conflict("standard-too-old-for-pytorch", {"standard": safe}, certain)


def _abi_conflicts(given: Combination, pytorch: PytorchRelease) -> Iterator[Conflict]:
    if given.cxx11_abi is None:
        return
    if _may_be_upstream(given):
        expected, builder_name = pytorch.cxx11_abi, "Upstream"
        if pytorch.other_abi_with_cuda:
            built = given.pytorch_cuda or given.cuda
            if built is None:
                return
            expected ^= built[:2] == pytorch.other_abi_with_cuda
    elif (fixed := _builder(given).cxx11_abi) is not None:
        expected, builder_name = fixed, f"{given.pytorch_builder}'s"
    else:
        return
    if given.cxx11_abi != expected:
        all_agree = all(row.cxx11_abi in (None, expected) for row in tables().builders.values())
        certain = all_agree or given.pytorch_builder is not None or given.pytorch_cuda is not None
        yield Conflict("cxx11-abi-mismatch", {"expected": int(expected), "builder": builder_name}, certain)
