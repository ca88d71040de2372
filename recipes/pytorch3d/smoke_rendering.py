"""The rasterisers, and the ops that blend each pixel's points."""

from __future__ import annotations

from typing import Any

import torch
from smokekit import Smoke, check

IMAGE_SIZE = 24
DEPTH_LAYERS = 2
POINT_RADIUS = 0.2
CLOUD_SIZES = [70, 30]


def bin_sizes(smoke: Smoke) -> tuple[int, ...]:
    """Size 0 is the naive kernel; any other goes through a coarse and a fine one, which only CUDA has."""
    return (0, 8) if smoke.on_gpu else (0,)


def pixel_centres() -> Any:
    # PyTorch3D's x points left and its y up.
    centres = 1 - (2 * torch.arange(IMAGE_SIZE, dtype=torch.float64) + 1) / IMAGE_SIZE
    grid = [centres[None, :].expand(IMAGE_SIZE, -1), centres[:, None].expand(-1, IMAGE_SIZE)]
    return torch.stack(grid, -1)


def nearest_layers(values: Any, covers: Any) -> Any:
    """The values of the nearest things that cover each pixel, or -1. The second value is the depth."""
    order = torch.argsort(values[..., 1].masked_fill(~covers, float("inf")), -1)[..., :DEPTH_LAYERS]
    values = torch.where(covers[..., None], values, -torch.ones_like(values))
    return values.gather(2, order[..., None].expand(-1, -1, -1, values.shape[-1]))


def rasterised(vertices: Any) -> Any:
    """For each pixel's nearest faces: index, depth, barycentric weights and signed squared edge distance."""
    corners = vertices.reshape(-1, 3, 3)
    pixels = pixel_centres()[:, :, None, None]
    # Edge i lies opposite corner i.
    starts, ends = corners[:, [1, 2, 0], :2], corners[:, [2, 0, 1], :2]
    along, towards = ends - starts, pixels - starts
    areas = along[..., 0] * towards[..., 1] - along[..., 1] * towards[..., 0]
    weights = areas / areas.sum(-1, keepdim=True)
    depth = (weights * corners[..., 2]).sum(-1)
    share = ((towards * along).sum(-1) / (along**2).sum(-1)).clamp(0, 1)
    distance = ((towards - share[..., None] * along) ** 2).sum(-1).min(-1)[0]

    index = torch.arange(len(corners), dtype=torch.float64).expand_as(depth)
    values = torch.cat([index[..., None], depth[..., None], weights, -distance[..., None]], -1)
    return nearest_layers(values, (weights > 0).all(-1))


@check("cpu", "gpu")
def mesh_rasterising(smoke: Smoke) -> None:
    meshes = smoke.load("pytorch3d.structures").Meshes
    rasterize = smoke.load("pytorch3d.renderer.mesh.rasterize_meshes").rasterize_meshes
    vertices = torch.cat([smoke.uniform(18, 2), smoke.uniform(18, 1, low=1, high=3)], 1)
    faces = torch.arange(18, device=smoke.device).reshape(6, 3)

    for bin_size in bin_sizes(smoke):

        def op(vertices: Any, bin_size: int = bin_size) -> Any:
            index, depth, weights, distance = rasterize(
                meshes([vertices], [faces]), IMAGE_SIZE, 0.0, DEPTH_LAYERS, bin_size, 10
            )
            return torch.cat([index.float()[..., None], depth[..., None], weights, distance[..., None]], -1)[
                0
            ]

        smoke.compare_op(
            f"mesh rasterising (bin size {bin_size})", op, rasterised, {"vertices": vertices}, 1e-4
        )


def rasterised_points(points: Any) -> Any:
    """For each pixel's nearest points: index in the whole batch, depth and squared distance."""
    distance = ((pixel_centres()[:, :, None] - points[:, :2]) ** 2).sum(-1)
    index, depth = torch.arange(len(points)).double().expand_as(distance), points[:, 2].expand_as(distance)
    values, covers = torch.stack([index, depth, distance], -1), (distance < POINT_RADIUS**2) & (depth >= 0)
    clouds = zip(values.split(CLOUD_SIZES, 2), covers.split(CLOUD_SIZES, 2))
    return torch.stack([nearest_layers(*cloud) for cloud in clouds])


@check("cpu", "gpu")
def point_rasterising(smoke: Smoke) -> None:
    clouds = smoke.load("pytorch3d.structures").Pointclouds
    rasterize = smoke.load("pytorch3d.renderer.points.rasterize_points").rasterize_points
    # Some lie behind the camera.
    points = torch.cat([smoke.uniform(sum(CLOUD_SIZES), 2), smoke.uniform(sum(CLOUD_SIZES), 1, high=3)], 1)
    # An error is relative to the largest value, so the indices would hide one in a distance.
    units = torch.tensor([sum(CLOUD_SIZES), 3, POINT_RADIUS]).double()

    for bin_size in bin_sizes(smoke):

        def op(points: Any, bin_size: int = bin_size) -> Any:
            batch = clouds(list(points.split(CLOUD_SIZES)))
            index, *rest = rasterize(batch, IMAGE_SIZE, POINT_RADIUS, DEPTH_LAYERS, bin_size, len(points))
            return torch.stack([index.float(), *rest], -1) / units.to(points)

        name = f"point rasterising (bin size {bin_size})"
        smoke.compare_op(name, op, lambda points: rasterised_points(points) / units, {"points": points})


def seen_through_nearer(alphas: Any) -> Any:
    let_through = torch.cumprod(1 - alphas, 1)[:, :-1]
    return alphas * torch.cat([torch.ones_like(alphas[:, :1]), let_through], 1)


# How each op turns the alphas of a pixel's layers into the weights of their features.
BLENDS: dict[str, Any] = {
    "alpha_composite": seen_through_nearer,
    "weighted_sum": lambda alphas: alphas,
    "norm_weighted_sum": lambda alphas: alphas / alphas.sum(1, keepdim=True).clamp(min=1e-4),
}


@check("cpu", "gpu")
def compositing(smoke: Smoke) -> None:
    ops, shape = smoke.load("pytorch3d.renderer.compositing"), (2, 4, 6, 6)
    # Each pixel has from none to four of the 30 points, and -1 in its other layers.
    is_empty = torch.arange(4)[:, None, None] >= smoke.uniform(2, 1, 6, 6, low=0, high=5).long()
    index = smoke.uniform(*shape, low=0, high=30).long().masked_fill(is_empty, -1)
    inputs = {"alphas": smoke.uniform(*shape, low=0.1, high=0.9), "features": smoke.uniform(3, 30)}
    for name, blend in BLENDS.items():

        def op(alphas: Any, features: Any, name: str = name) -> Any:
            return getattr(ops, name)(index.to(smoke.device), alphas, features)

        def reference(alphas: Any, features: Any, blend: Any = blend) -> Any:
            weights = blend(alphas.masked_fill(is_empty, 0))
            return (features[:, index.clamp(min=0)] * weights).sum(2).transpose(0, 1)

        smoke.compare_op(f"compositing ({name})", op, reference, inputs)
