from typing import Any

import torch
from point_ops import compare_chamfer, compare_knn
from smokekit import Smoke, check

IMAGE_SIZE = 24
DEPTH_LAYERS = 2


@check("cpu", "gpu")
def knn(smoke: Smoke) -> None:
    compare_knn(smoke, smoke.load("pytorch3d.ops").knn_points)


@check("cpu", "gpu")
def chamfer_distance(smoke: Smoke) -> None:
    loss = smoke.load("pytorch3d.loss").chamfer_distance
    compare_chamfer(smoke, lambda points, others: loss(points, others)[0])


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


def rasterised(vertices: Any) -> Any:
    """For each pixel's nearest faces: index, depth, barycentric weights and signed squared edge distance."""
    corners = vertices.reshape(-1, 3, 3)
    # PyTorch3D's x points left and its y up.
    centres = 1 - (2 * torch.arange(IMAGE_SIZE, dtype=torch.float64) + 1) / IMAGE_SIZE
    grid = [centres[None, :].expand(IMAGE_SIZE, -1), centres[:, None].expand(-1, IMAGE_SIZE)]
    pixels = torch.stack(grid, -1)[:, :, None, None]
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
    covers = (weights > 0).all(-1)
    values = torch.where(covers[..., None], values, -torch.ones_like(values))
    order = torch.argsort(depth.masked_fill(~covers, float("inf")), -1)[..., :DEPTH_LAYERS]
    return values.gather(2, order[..., None].expand(-1, -1, -1, values.shape[-1]))


@check("cpu", "gpu")
def mesh_rasterising(smoke: Smoke) -> None:
    meshes = smoke.load("pytorch3d.structures").Meshes
    rasterize = smoke.load("pytorch3d.renderer.mesh.rasterize_meshes").rasterize_meshes
    vertices = torch.cat([smoke.uniform(18, 2), smoke.uniform(18, 1, low=1, high=3)], 1)
    faces = torch.arange(18, device=smoke.device).reshape(6, 3)

    # Bin size 0 is the naive kernel; any other goes through a coarse and a fine one, which only CUDA has.
    for bin_size in (0, 8) if smoke.on_gpu else (0,):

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
