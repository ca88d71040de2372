"""The ops that search a point cloud."""

from typing import Any

import torch
from point_ops import compare_chamfer, compare_knn, squared_distances
from smokekit import Smoke, check


@check("cpu", "gpu")
def knn(smoke: Smoke) -> None:
    compare_knn(smoke, smoke.load("pytorch3d.ops").knn_points)


@check("cpu", "gpu")
def chamfer_distance(smoke: Smoke) -> None:
    loss = smoke.load("pytorch3d.loss").chamfer_distance
    compare_chamfer(smoke, lambda points, others: loss(points, others)[0])


def ball_query(smoke: Smoke) -> None:
    """It takes the first points within the radius, not the nearest. Some balls here are full, some empty."""
    op, limit, radius = smoke.load("pytorch3d.ops").ball_query, 4, 0.45
    clouds = {"centres": smoke.uniform(2, 37, 3), "points": smoke.uniform(2, 90, 3)}
    lengths = torch.tensor([90, 55])

    def query(centres: Any, points: Any) -> Any:
        found = op(centres, points, lengths2=lengths.to(smoke.device), K=limit, radius=radius)
        return found.dists, found.idx

    def reference(centres: Any, points: Any) -> Any:
        distances, positions = squared_distances(centres, points), torch.arange(points.shape[1])
        inside = (distances < radius**2) & (positions < lengths[:, None, None])
        first = torch.argsort(positions + len(positions) * (~inside).long(), -1)[..., :limit]
        unused = ~inside.gather(2, first)
        return distances.gather(2, first).masked_fill(unused, 0), first.masked_fill(unused, -1)

    smoke.compare_op("ball query", lambda a, b: query(a, b)[0], lambda a, b: reference(a, b)[0], clouds)
    found = query(*(each.to(smoke.device) for each in clouds.values()))[1]
    smoke.compare("ball query indices", found, reference(*(each.double() for each in clouds.values()))[1], 0)


def farthest_from_the_first(cloud: Any, count: int) -> Any:
    picked = [0]
    while len(picked) < count:
        picked.append(int(squared_distances(cloud[None, picked], cloud[None])[0].min(0)[0].argmax()))
    return torch.tensor(picked)


def farthest_points(smoke: Smoke) -> None:
    op, count = smoke.load("pytorch3d.ops").sample_farthest_points, 12
    # The CUDA code takes a block of threads to suit the longest cloud, up to 1024.
    for size in (50, 1500):
        name, lengths = f"farthest-point sampling (of {size})", [size, size // 2]
        points, sizes = smoke.uniform(2, size, 3), torch.tensor(lengths, device=smoke.device)
        picked = torch.stack(
            [
                farthest_from_the_first(cloud[:length].double(), count)
                for cloud, length in zip(points, lengths)
            ]
        )
        smoke.compare(f"{name} indices", op(points.to(smoke.device), sizes, count)[1], picked, 0)
        smoke.compare_op(
            name,
            lambda clouds, sizes=sizes: op(clouds, sizes, count)[0],
            lambda clouds, picked=picked: clouds[torch.arange(2)[:, None], picked],
            {"points": points},
        )
