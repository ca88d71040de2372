"""Checks that binaries use the same C++ ABI as the PyTorch that they call."""

from collections.abc import Iterator, Sequence

from channelsmith.package.audit.binaries import Binary
from channelsmith.package.audit.contents import Contents
from channelsmith.package.audit.dependencies import Dependency
from channelsmith.package.audit.policy import policy
from channelsmith.package.audit.problems import Problem
from channelsmith.util.patterns import matches_any
from channelsmith.util.versions import parse_version


def check_cxx_abi(
    contents: Contents, binaries: Sequence[Binary], claimed: bool | None, dependencies: Sequence[Dependency]
) -> Iterator[Problem]:
    expected = {item.name: item.cxx11_abi for item in dependencies if item.cxx11_abi is not None}
    if claimed is not None:
        expected["the stack"] = claimed
    expected = expected or _implied_by_depends(contents)
    for binary in binaries:
        for abi in sorted(binary.torch_abis):
            uses = f"{binary.path} has _GLIBCXX_USE_CXX11_ABI={abi:d}"
            if others := [name for name, theirs in expected.items() if theirs != abi]:
                yield Problem("cxx-abi-mismatch", f"{uses} and {others[0]} has {not abi:d}")
            elif not expected and not abi and depends_on_torch(contents):
                yield Problem("cxx-abi-unpinned", uses)


def depends_on_torch(contents: Contents) -> bool:
    return any(matches_any(spec.name, policy().torch.packages) for spec in contents.depends)


def _implied_by_depends(contents: Contents) -> dict[str, bool]:
    return {
        spec.text: rule.cxx11_abi
        for spec in contents.depends
        for rule in policy().torch.abi
        if spec.name == rule.package and parse_version(rule.since) <= spec.floor < parse_version(rule.before)
    }
