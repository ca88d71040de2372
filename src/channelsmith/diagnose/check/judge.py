"""From a combination to findings, each with the nearest combination that works."""

from collections.abc import Iterator
from dataclasses import replace

from channelsmith.diagnose.check.combination import Combination
from channelsmith.diagnose.check.conflicts import conflicts_in
from channelsmith.diagnose.check.nearest import nearest_working
from channelsmith.diagnose.check.tables import tables
from channelsmith.diagnose.check.versions import show, show_all
from channelsmith.util.findings import Finding
from channelsmith.util.findings.catalogue import rules


def check_combination(combination: Combination) -> list[Finding]:
    """Conflicts among the values, errors first, then a warning for each value that the tables lack."""
    given = _with_one_cuda(combination)
    findings = []
    if conflicts := conflicts_in(given):
        nearest = nearest_working(given)
        advice = f" Nearest combination that works: {nearest.describe()}." if nearest else ""
        for conflict in conflicts:
            values = wording_values(given) | conflict.values
            finding = rules("check/versions")[conflict.rule].finding(values, certain=conflict.certain)
            findings.append(replace(finding, fix=finding.fix + advice))
    findings.sort(key=lambda finding: finding.severity != "error")
    unknown = rules("check/versions")["version-not-known"]
    return findings + [unknown.finding({"version": name, "known": known}) for name, known in _unknown(given)]


def wording_values(given: Combination) -> dict[str, object]:
    return {
        **{name: show(getattr(given, name) or ()) for name in ("cuda", "gcc", "pytorch", "python")},
        "architectures": show_all(given.architectures),
        "platform": given.platform,
        "cxx_standard": given.cxx_standard,
        "cxx11_abi": int(bool(given.cxx11_abi)),
    }


def _with_one_cuda(given: Combination) -> Combination:
    """A tag such as +cu121 implies the toolkit, and a bare "12" means whichever 12.x suits best."""
    if given.cuda is None:
        return replace(given, cuda=given.pytorch_cuda)
    series = [
        replace(given, cuda=row.version) for row in tables().cuda_series() if row.version[:1] == given.cuda
    ]

    def trouble(candidate: Combination) -> tuple[int, int]:
        conflicts = conflicts_in(candidate)
        return sum(conflict.certain for conflict in conflicts), len(conflicts)

    return min(reversed(series), key=trouble, default=given)


def _unknown(given: Combination) -> Iterator[tuple[str, str]]:
    known = tables()
    if given.cuda and not known.cuda_release(given.cuda):
        yield f"CUDA {show(given.cuda)}", f"{show(known.cuda[0].version)} to {show(known.cuda[-1].version)}"
    if given.gcc and given.gcc[0] not in known.gcc:
        yield f"GCC {show(given.gcc)}", f"{known.gcc[0]} to {known.gcc[-1]}"
    if given.pytorch and not known.pytorch_release(given.pytorch):
        first, last = known.pytorch[0].version, known.pytorch[-1].version
        yield f"PyTorch {show(given.pytorch)}", f"{show(first)} to {show(last)}"
    if given.python and given.python not in known.python:
        yield f"Python {show(given.python)}", f"{show(known.python[0])} to {show(known.python[-1])}"
    if given.cxx_standard and given.cxx_standard not in known.standards:
        yield f"C++{given.cxx_standard}", f"C++{min(known.standards)} to C++{max(known.standards)}"
    for architecture in given.architectures:
        if not known.cuda_for_architecture(architecture):
            first, last = known.cuda[0].architectures[0], known.cuda[-1].architectures[-1]
            yield f"GPU architecture {show(architecture)}", f"{show(first)} to {show(last)}"
