"""Rasterising, texturing and antialiasing from their definitions, in plain PyTorch."""

from __future__ import annotations

from collections import Counter
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional


def _barycentrics(corners: Tensor, size: int, shift: tuple[float, float] = (0, 0)) -> Tensor:
    """[triangle, y, x, corner]: the mix of clip-space corners that projects onto each pixel's centre."""
    steps = torch.arange(size, dtype=torch.float64) + 0.5
    x, y = ((steps + offset) * 2 / size - 1 for offset in shift)
    rays = torch.stack(
        [x.expand(size, size), y[:, None].expand(size, size), torch.ones(size, size).double()], -1
    )
    weights = torch.einsum("yxa,tac->tyxc", rays, torch.linalg.inv(corners[..., [0, 1, 3]]))
    return weights / weights.sum(-1, keepdim=True)


def rasterize(positions: Tensor, triangles: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """For each pixel (u, v, depth, triangle from 1), and (du/dx, du/dy, dv/dx, dv/dy)."""
    corners = positions[triangles]
    weights = _barycentrics(corners, size)
    assert weights.abs().min() > 1e-5, "a pixel's centre lies on an edge, where rasterisers may differ"
    z, w = (torch.einsum("tyxc,tc->tyx", weights, corners[..., axis]) for axis in (2, 3))
    depth, nearest = (z / w).masked_fill((weights < 0).any(-1), 2).min(0)
    covered = (depth < 2)[..., None]

    def visible(values: Tensor) -> Tensor:
        return values.gather(0, nearest[None, ..., None].expand(1, size, size, 3))[0, ..., :2]

    step = 1e-4
    slopes = [
        visible(_barycentrics(corners, size, (x, y)) - _barycentrics(corners, size, (-x, -y))) / (2 * step)
        for x, y in ((step, 0), (0, step))
    ]
    image = torch.cat([visible(weights), depth[..., None], nearest[..., None] + 1.0], -1)
    return image * covered, torch.stack(slopes, -1).flatten(2) * covered


def interpolate(attributes: Tensor, uv: Tensor, ids: Tensor, triangles: Tensor) -> Tensor:
    weights = torch.cat([uv, 1 - uv.sum(-1, keepdim=True)], -1)
    return (attributes[triangles[ids - 1]] * weights[..., None]).sum(-2) * (ids > 0)[..., None]


def texture(texels: Tensor, uv: Tensor, boundary: str, mode: str = "bilinear") -> Tensor:
    if boundary == "wrap":
        texels, uv = texels.repeat(1, 3, 3, 1), (uv + 1) / 3
    padding = "border" if boundary == "clamp" else "zeros"
    sampled = functional.grid_sample(
        texels.permute(0, 3, 1, 2), uv * 2 - 1, mode, padding, align_corners=False
    )
    return sampled.permute(0, 2, 3, 1)


def mipmapped_texture(texels: Tensor, uv: Tensor, level: Tensor, levels: int) -> Tensor:
    total = torch.zeros(())
    for index in range(levels):
        smaller = functional.avg_pool2d(texels.permute(0, 3, 1, 2), 2**index).permute(0, 2, 3, 1)
        share = (1 - (level - index).abs()).clamp(min=0)
        total = total + share[..., None] * texture(smaller, uv, "wrap")
    return total


def antialias(colours: Tensor, positions: Tensor, ids: Tensor, triangles: Tensor) -> Tensor:
    """For a flat, convex mesh before a background.

    Where the outline passes between two neighbouring pixels, and is steeper than 45 degrees to the line
    that joins them, the pixel that it cuts takes on the other's colour for the part that is cut off.
    """
    size = len(ids)
    screen = (positions[:, :2] / positions[:, 3:] + 1) * size / 2
    edges = [[tuple(sorted((each[i], each[i - 1]))) for i in range(3)] for each in triangles.tolist()]
    uses = Counter(edge for three in edges for edge in three)
    result = colours.clone()
    for x, y, along, sign in product(range(1, size - 1), range(1, size - 1), (0, 1), (-1, 1)):
        inside, outside = (y, x), (y + sign * along, x + sign * (1 - along))
        if not ids[inside] or ids[outside]:
            continue
        centre, across = torch.tensor([x + 0.5, y + 0.5]), 1 - along
        for edge in edges[ids[inside] - 1]:
            start, end = screen[edge[0]] - centre, screen[edge[1]] - centre
            run = end - start
            if uses[edge] > 1 or start[across] * end[across] > 0 or run[across].abs() < run[along].abs():
                continue
            distance = sign * (start[along] - start[across] * run[along] / run[across])
            if 0 < distance < 1:
                cut = outside if distance > 0.5 else inside
                result[cut] = result[cut] + (distance - 0.5) * (colours[inside] - colours[outside])
    return result
