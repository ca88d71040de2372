"""The ops that measure a mesh."""

from __future__ import annotations

import itertools
from typing import Any

import torch
from smokekit import Smoke, check

# An octahedron and a tetrahedron, so that a batch holds meshes of two sizes.
SOLIDS: list[Any] = [
    (
        [[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1]],
        list(itertools.product((0, 1), (2, 3), (4, 5))),
    ),
    ([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], list(itertools.combinations(range(4), 3))),
]
CLOUD_SIZES = [150, 40]


@check("cpu", "gpu")
def face_areas(smoke: Smoke) -> None:
    op = smoke.load("pytorch3d.ops").mesh_face_areas_normals
    faces = torch.tensor([[i, (i + 3) % 20, (i + 11) % 20] for i in range(20)])

    def normals(vertices: Any) -> Any:
        a, b, c = vertices[faces].unbind(1)
        return torch.cross(b - a, c - a, dim=1)

    inputs = {"vertices": smoke.uniform(20, 3)}
    smoke.compare_op(
        "face areas", lambda v: op(v, faces.to(smoke.device))[0], lambda v: normals(v).norm(dim=1) / 2, inputs
    )
    smoke.compare_op(
        "face normals",
        lambda v: op(v, faces.to(smoke.device))[1],
        lambda v: normals(v) / normals(v).norm(dim=1, keepdim=True),
        inputs,
        backward=False,
    )


def to_segments(points: Any, starts: Any, ends: Any) -> Any:
    """The squared distance from each point to each segment."""
    along, towards = ends - starts, points[:, None] - starts
    share = ((towards * along).sum(-1) / (along**2).sum(-1)).clamp(0, 1)
    return ((towards - share[..., None] * along) ** 2).sum(-1)


def to_edges(points: Any, vertices: Any, faces: list[Any]) -> Any:
    edges = sorted({pair for face in faces for pair in itertools.combinations(face, 2)})
    return to_segments(points, *vertices[torch.tensor(edges)].unbind(1))


def to_faces(points: Any, vertices: Any, faces: list[Any]) -> Any:
    """A point is nearest to a face's plane if it lies on the inner side of all three edges."""
    a, b, c = vertices[torch.tensor(faces)].unbind(1)
    normals, sides = torch.cross(b - a, c - a, dim=1), [(a, b), (b, c), (c, a)]
    inwards = [((points[:, None] - p) * torch.cross(normals, q - p, dim=1)).sum(-1) for p, q in sides]
    to_plane = ((points[:, None] - a) * normals).sum(-1) ** 2 / (normals**2).sum(-1)
    to_border = torch.stack([to_segments(points, p, q) for p, q in sides]).min(0)[0]
    return torch.where(torch.stack(inwards).min(0)[0] > 0, to_plane, to_border)


@check("cpu", "gpu")
def point_to_mesh_distance(smoke: Smoke) -> None:
    structures, losses = smoke.load("pytorch3d.structures"), smoke.load("pytorch3d.loss")
    corners = torch.tensor([corner for solid, _ in SOLIDS for corner in solid], dtype=torch.float32)
    sizes, faces = [len(solid) for solid, _ in SOLIDS], [each for _, each in SOLIDS]
    inputs = {
        "points": smoke.uniform(sum(CLOUD_SIZES), 3, low=-1.5, high=1.5),
        "vertices": corners + smoke.uniform(*corners.shape) / 4,
    }
    for kind, distances in (("edge", to_edges), ("face", to_faces)):

        def op(points: Any, vertices: Any, kind: str = kind) -> Any:
            indices = [torch.tensor(each, device=smoke.device) for each in faces]
            meshes = structures.Meshes(list(vertices.split(sizes)), indices)
            clouds = structures.Pointclouds(list(points.split(CLOUD_SIZES)))
            return getattr(losses, f"point_mesh_{kind}_distance")(meshes, clouds)

        def reference(points: Any, vertices: Any, distances: Any = distances) -> Any:
            tables = map(distances, points.split(CLOUD_SIZES), vertices.split(sizes), faces)
            return sum(each.min(0)[0].mean() + each.min(1)[0].mean() for each in tables) / len(SOLIDS)

        smoke.compare_op(f"point-to-{kind} distance", op, reference, inputs)
