"""Check versions and a source together: the library call behind `channelsmith check` with versions."""

from pathlib import Path

from channelsmith.diagnose.check.combination import Combination
from channelsmith.diagnose.check.report import check_combination
from channelsmith.diagnose.check.source import check_source
from channelsmith.util.findings import Finding


def check_build_inputs(
    combination: Combination, source: Path | None = None, *, torch_compat: bool = False
) -> list[Finding]:
    """The conflicts among the versions, and then those between them and the unpacked `source`."""
    in_source = check_source(source, combination, torch_compat=torch_compat) if source else []
    return check_combination(combination) + in_source
