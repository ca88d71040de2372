"""Turns the conflicts of a combination into findings that suggest the nearest combination that works."""

from collections.abc import Iterator
from dataclasses import replace

from channelsmith.diagnose.check.combination import Combination
from channelsmith.diagnose.check.conflicts import conflicts_in
from channelsmith.diagnose.check.nearest import nearest_working
from channelsmith.diagnose.check.ranges import format_list
from channelsmith.diagnose.check.tables import tables
from channelsmith.util.findings import Finding
from channelsmith.util.findings.catalogue import rules
from channelsmith.util.versions import format_version


def check_combination(combination: Combination) -> list[Finding]:
    """Finds the conflicts among the versions, errors first. Versions that the tables lack are warnings."""
    given = _with_one_cuda(combination)
    findings = []
    if conflicts := conflicts_in(given):
        nearest = nearest_working(given)
        advice = f" Nearest combination that works: {nearest.describe()}." if nearest else ""
        for conflict in conflicts:
            values = template_values(given) | conflict.values
            finding = rules("check/versions")[conflict.rule_id].finding(values, certain=conflict.certain)
            findings.append(replace(finding, fix=finding.fix + advice))
    findings.sort(key=lambda finding: finding.severity != "error")
    unknown = rules("check/versions")["version-not-known"]
    return findings + [
        unknown.finding({"version": name, "known": known}) for name, known in _unknown_versions(given)
    ]


def template_values(given: Combination) -> dict[str, object]:
    """The values of a combination that any message of `check` may use."""
    return {
        **{name: format_version(getattr(given, name) or ()) for name in ("cuda", "gcc", "pytorch", "python")},
        "architectures": format_list(given.architectures),
        "platform": given.platform,
        "cxx_standard": given.cxx_standard,
        "cxx11_abi": int(bool(given.cxx11_abi)),
    }


def _with_one_cuda(given: Combination) -> Combination:
    """Settles the CUDA version: a tag such as +cu121 implies it, and "12" means the 12.x that fits best."""
    if given.cuda is None:
        return replace(given, cuda=given.pytorch_cuda)
    series = [
        replace(given, cuda=row.version) for row in tables().cuda_series() if row.version[:1] == given.cuda
    ]

    def conflict_counts(candidate: Combination) -> tuple[int, int]:
        conflicts = conflicts_in(candidate)
        return sum(conflict.certain for conflict in conflicts), len(conflicts)

    return min(reversed(series), key=conflict_counts, default=given)


def _unknown_versions(given: Combination) -> Iterator[tuple[str, str]]:
    """Each version that the tables lack, with the range that they do cover."""
    known = tables()
    if given.cuda and not known.cuda_release(given.cuda):
        yield (
            f"CUDA {format_version(given.cuda)}",
            f"{format_version(known.cuda[0].version)} to {format_version(known.cuda[-1].version)}",
        )
    if given.gcc and given.gcc[0] not in known.gcc:
        yield f"GCC {format_version(given.gcc)}", f"{known.gcc[0]} to {known.gcc[-1]}"
    if given.pytorch and not known.pytorch_release(given.pytorch):
        first, last = known.pytorch[0].version, known.pytorch[-1].version
        yield f"PyTorch {format_version(given.pytorch)}", f"{format_version(first)} to {format_version(last)}"
    if given.python and given.python not in known.python:
        yield (
            f"Python {format_version(given.python)}",
            f"{format_version(known.python[0])} to {format_version(known.python[-1])}",
        )
    if given.cxx_standard and given.cxx_standard not in known.standards:
        yield f"C++{given.cxx_standard}", f"C++{min(known.standards)} to C++{max(known.standards)}"
    for architecture in given.architectures:
        if not known.cuda_for_architecture(architecture):
            first, last = known.cuda[0].architectures[0], known.cuda[-1].architectures[-1]
            yield (
                f"GPU architecture {format_version(architecture)}",
                f"{format_version(first)} to {format_version(last)}",
            )
