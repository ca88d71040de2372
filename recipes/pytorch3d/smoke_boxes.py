"""The overlap of boxes in 3D, which has no gradient."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from smokekit import Smoke

# In the order that PyTorch3D asks for.
CORNERS = [[x, y, z] for z in (-1, 1) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
ROUNDING = 1e-9


class Box(NamedTuple):
    centre: Any
    # One unit vector in each row, and half the box's length along each.
    axes: Any
    reach: Any

    def corners(self) -> Any:
        return self.centre + (torch.tensor(CORNERS).double() * self.reach) @ self.axes

    def planes(self) -> tuple[Any, Any]:
        """The box is all x with normals @ x <= offsets."""
        normals = torch.cat([self.axes, -self.axes])
        return normals, normals @ self.centre + self.reach.repeat(2)


def random_box(smoke: Smoke, size: float = 1.0, shift: float = 0.0) -> Box:
    first, other = smoke.uniform(2, 3).double()
    second = torch.cross(first, other, dim=0)
    axes = torch.stack([first, second, torch.cross(first, second, dim=0)])
    reach = size * smoke.uniform(3, low=0.6, high=1.2).double()
    return Box(shift + smoke.uniform(3).double() / 3, axes / axes.norm(dim=1, keepdim=True), reach)


def shared_volume(box: Box, other: Box) -> float:
    """Sums a pyramid from the origin over each face, and finds its area from a triangle on each edge."""
    normals, offsets = (torch.cat(pair) for pair in zip(box.planes(), other.planes()))
    cosines = normals @ normals.t()
    # Each line in which the plane of a face meets another plane.
    face, side = torch.nonzero(cosines.abs() < 1 - ROUNDING, as_tuple=True)
    cosine = cosines[face, side]
    sine = (1 - cosine**2).sqrt()
    along = torch.cross(normals[face], normals[side], dim=1) / sine[:, None]
    outwards = torch.cross(along, normals[face], dim=1)
    height = (offsets[side] - offsets[face] * cosine) / sine
    start = offsets[face, None] * normals[face] + height[:, None] * outwards
    # The edge is what all the planes leave of that line.
    slope, room = along @ normals.t(), offsets - start @ normals.t()
    last = (room / slope).masked_fill(slope < ROUNDING, float("inf")).min(1)[0]
    first = (room / slope).masked_fill(slope > -ROUNDING, float("-inf")).max(1)[0]
    is_outside = ((slope.abs() < ROUNDING) & (room < -ROUNDING)).any(1)
    length = (last - first).clamp(min=0).masked_fill(is_outside, 0)
    return float((offsets[face] * height * length).sum() / 6)


def box_overlap(smoke: Smoke) -> None:
    boxes = [random_box(smoke) for _ in range(3)]
    # Two that cut the boxes, one that holds them and one that misses them.
    others = [random_box(smoke), random_box(smoke), random_box(smoke, size=5), random_box(smoke, shift=6)]
    corners = (torch.stack([box.corners() for box in each]) for each in (boxes, others))
    op = smoke.load("pytorch3d.ops").box3d_overlap
    volume, ratio = op(*(each.float().to(smoke.device) for each in corners))
    shared = torch.tensor([[shared_volume(box, other) for other in others] for box in boxes]).double()
    own, theirs = (torch.stack([8 * box.reach.prod() for box in each]) for each in (boxes, others))
    smoke.compare("box overlap volume", volume, shared, 1e-4)
    smoke.compare("box overlap IoU", ratio, shared / (own[:, None] + theirs - shared), 1e-4)
