"""References for PyTorch3D's nearest-neighbour kernels, which chamferdist also carries."""

from typing import Any, Callable

import torch
from smokekit import Smoke

# (dimensions, neighbours). The CUDA code picks one of four kernels by these.
SHAPES = ((3, 1), (3, 8), (16, 36), (40, 5))


def squared_distances(points: Any, others: Any) -> Any:
    return ((points[:, :, None] - others[:, None]) ** 2).sum(-1)


def compare_knn(smoke: Smoke, knn_points: Callable) -> None:
    for dimensions, k in SHAPES:
        name = f"knn (D={dimensions}, K={k})"
        points, others = smoke.uniform(2, 37, dimensions), smoke.uniform(2, 53, dimensions)
        smoke.compare_op(
            name,
            lambda a, b, k=k: knn_points(a, b, K=k).dists,
            lambda a, b, k=k: squared_distances(a, b).sort(-1)[0][..., :k],
            {"points": points, "others": others},
        )
        found = knn_points(points.to(smoke.device), others.to(smoke.device), K=k).idx
        nearest = torch.argsort(squared_distances(points.double(), others.double()), -1)[..., :k]
        smoke.compare(f"{name} indices", found, nearest, tolerance=0)


def compare_chamfer(smoke: Smoke, chamfer: Callable) -> None:
    """`chamfer` gives the mean over both directions' points, summed, then averaged over the batch."""

    def reference(points: Any, others: Any) -> Any:
        distances = squared_distances(points, others)
        return distances.min(2)[0].mean() + distances.min(1)[0].mean()

    clouds = {"points": smoke.uniform(3, 200, 3), "others": smoke.uniform(3, 150, 3)}
    smoke.compare_op("chamfer distance", chamfer, reference, clouds)
