"""Quiver's ops have no gradients: samples are indices, and features are constants."""

from __future__ import annotations

import random
from typing import Any

import torch
from no_compiler import CompilerWatch
from smokekit import Smoke, check

WATCH = CompilerWatch("quiver")

NODES = 300
_random = random.Random(0)
# Degrees from 0 to more than two warps.
NEIGHBOURS = [sorted(_random.sample(range(NODES), (node * 7) % 71)) for node in range(NODES)]
SEEDS = [*_random.sample(range(1, NODES), 99), 0]
# Quiver pins host memory and never lets go of it, so what it has pinned must not be freed.
PINNED: list[Any] = []


def library(smoke: Smoke) -> Any:
    smoke.load("torch_quiver")
    return smoke.load("quiver")


def topology(smoke: Smoke) -> Any:
    edges = [(node, other) for node, others in enumerate(NEIGHBOURS) for other in others]
    return library(smoke).CSRTopo(edge_index=torch.tensor(edges).t().contiguous())


def samplers(smoke: Smoke, sizes: list[int]) -> dict[str, Any]:
    """UVA leaves the graph in host memory."""
    modes = ("GPU", "UVA") if smoke.on_gpu else ("CPU",)
    made = {mode: library(smoke).GraphSageSampler(topology(smoke), sizes, 0, mode) for mode in modes}
    PINNED.extend(made.values())
    return made


@check("cpu", "gpu")
def whole_neighbourhoods(smoke: Smoke) -> None:
    for mode, sampler in samplers(smoke, [-1, -1]).items():
        nodes, _, layers = sampler.sample(torch.tensor(SEEDS[:3]))
        frontier = SEEDS[:3]
        for hop, layer in enumerate(reversed(layers), 1):
            edges = [(other, node) for node in frontier for other in NEIGHBOURS[node]]
            found = nodes[layer.edge_index].t()
            smoke.compare(f"{mode} edges of hop {hop}", found, torch.tensor(edges), 0)
            frontier = list(dict.fromkeys([*frontier, *(other for other, _ in edges)]))
        smoke.compare(f"{mode} nodes reached", nodes, frontier, 0)


@check("cpu", "gpu")
def sampled_neighbourhoods(smoke: Smoke) -> None:
    size, draws, hub = 10, 20_000, 10
    wanted = [min(size, len(NEIGHBOURS[node])) for node in SEEDS]
    for mode, sampler in samplers(smoke, [size]).items():
        picked, counts = sampler.sample_layer(torch.tensor(SEEDS), size)
        smoke.compare(f"{mode} sample sizes", counts, wanted, 0)
        parts = picked.cpu().split(wanted)
        genuine = [len(set(parts[i].tolist()) & set(NEIGHBOURS[node])) for i, node in enumerate(SEEDS)]
        smoke.compare(f"{mode} distinct true neighbours", genuine, wanted, 0)

        picked, _ = sampler.sample_layer(torch.full((draws,), hub), size)
        shares = torch.bincount(picked.cpu(), minlength=NODES)[NEIGHBOURS[hub]] / draws
        degree = len(NEIGHBOURS[hub])
        # The tolerance is seven standard deviations of a fair draw.
        smoke.compare(f"{mode} evenness of the draw", shares, [size / degree] * degree, 0.12)


@check("gpu")
def feature_lookup(smoke: Smoke) -> None:
    table = smoke.uniform(NODES, 50)
    wanted = torch.tensor([*SEEDS, *SEEDS[:5], NODES - 1])
    layouts = {
        "on the GPU": {"device_cache_size": "1M"},
        "in host memory": {"device_cache_size": 0},
        "split": {"device_cache_size": "20K"},
        "split by degree": {"device_cache_size": "20K", "csr_topo": topology(smoke)},
    }
    library(smoke).init_p2p([0])
    for name, layout in layouts.items():
        features = library(smoke).Feature(0, [0], **layout)
        features.from_cpu_tensor(table.clone())
        PINNED.append(features)
        smoke.compare(f"features {name}", features[wanted], table[wanted], 0)


@check("cpu", "gpu")
def no_compiler(smoke: Smoke) -> None:
    WATCH.confirm(smoke)
