"""Finds the smallest change that leaves a combination without conflicts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from channelsmith.diagnose.check.combination import Combination
from channelsmith.diagnose.check.conflicts import conflicts_in
from channelsmith.diagnose.check.tables import tables

# What it costs a user to change each value: a flag is cheap, and a new PyTorch affects everything else.
_COSTS = {"cxx11_abi": 100, "cxx_standard": 100, "gcc": 200, "python": 300, "cuda": 400, "pytorch": 650}
_DEPENDENT_VALUES = ("cxx_standard", "cxx11_abi", "gcc", "python")


def nearest_working(given: Combination) -> Combination | None:
    """The closest combination that has no conflict.

    The platform never changes. GPU architectures are dropped only when no CUDA release supports them all.
    """
    start = replace(given, pytorch_cpu_only=False)
    if start.platform and conflicts_in(
        Combination(platform=start.platform, pytorch_builder=start.pytorch_builder)
    ):
        start = replace(start, pytorch_builder="other")
    for architectures in _architecture_sets(start):
        if found := _search(replace(start, architectures=architectures)):
            return found
    return None


def _architecture_sets(given: Combination) -> Iterator[tuple[Any, ...]]:
    """The sets of GPU architectures to try: all of them first, then ever fewer."""
    wanted = given.architectures
    served = {tuple(item for item in wanted if item in row.architectures) for row in tables().cuda}
    own = tables().cuda_release(given.cuda) if given.cuda else None
    kept = tuple(item for item in wanted if own and item in own.architectures)
    yield wanted
    yield from sorted((served | {()}) - {wanted}, key=lambda items: (-len(items), items != kept, items))


def _search(given: Combination) -> Combination | None:
    """Tries pairs of CUDA and PyTorch, cheapest first. Given a pair, the other values are independent."""
    pairs = sorted(
        (cuda_cost + pytorch_cost, cuda or (), pytorch or ())
        for (cuda_cost, cuda), (pytorch_cost, pytorch) in product(
            _choices(given, "cuda"), _choices(given, "pytorch")
        )
    )
    unsettled: dict[str, Any] = dict.fromkeys(_DEPENDENT_VALUES)
    best: tuple[int, Combination] | None = None
    for cost, cuda, pytorch in pairs:
        if best and cost >= best[0]:
            break
        bare = replace(
            given,
            cuda=cuda or None,
            pytorch=pytorch or None,
            # Another version of PyTorch is another binary, which the tag does not describe.
            pytorch_cuda=given.pytorch_cuda if pytorch == given.pytorch else None,
            **unsettled,
        )
        settled = _settle(given, bare)
        if settled and (best is None or cost + settled[0] < best[0]):
            best = (cost + settled[0], settled[1])
    return best[1] if best else None


def _settle(given: Combination, candidate: Combination) -> tuple[int, Combination] | None:
    """Fills in the cheapest working choice for each dependent value, and returns the total cost too."""
    if conflicts_in(candidate):
        return None
    total = 0
    for name in _DEPENDENT_VALUES:
        for cost, value in _choices(given, name):
            if not conflicts_in(trial := replace(candidate, **{name: value})):
                total, candidate = total + cost, trial
                break
        else:
            return None
    return total, candidate


def _choices(given: Combination, name: str) -> list[tuple[int, Any]]:
    """The choices for one value with their costs: the value itself, then every known one, closest first."""
    current = getattr(given, name)
    if current is None:
        return [(0, None)]
    known: dict[str, Sequence[Any]] = {
        "cuda": [row.version for row in tables().cuda_series()],
        "pytorch": [row.version for row in tables().pytorch_series()],
        "gcc": [(major,) for major in tables().gcc],
        "python": tables().python,
        "cxx_standard": list(tables().standards),
        "cxx11_abi": [False, True],
    }
    place = sum(value <= current for value in known[name]) - 1
    others = [(_COSTS[name] + 5 * abs(index - place), value) for index, value in enumerate(known[name])]
    return [(0, current), *sorted(others)]
