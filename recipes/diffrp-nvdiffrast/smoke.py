from functools import partial
from typing import Any

import smoke_references as reference
import torch
from no_compiler import CompilerWatch
from smokekit import Smoke, check, loads
from torch import Tensor

WATCH = CompilerWatch("nvdiffrast.torch")

SIZE = 32
# x and y in pixels, on the grid of sixteenths to which the rasteriser snaps; then depth, and w.
VERTICES = [
    (4.1875, 5.3125, 0.1, 1.0),
    (26.8125, 3.0625, 0.2, 1.5),
    (29.3125, 24.6875, 0.3, 2.0),
    (7.5625, 28.1875, 0.2, 1.25),
    (1.3125, 14.8125, -0.5, 1.0),
    (20.25, 9.125, -0.4, 0.75),
    (14.0625, 30.9375, -0.3, 1.5),
]
# A quadrilateral, and a triangle in front of it.
TRIANGLES = torch.tensor([[0, 1, 2], [0, 2, 3], [4, 5, 6]])
POSITIONS = torch.tensor(
    [((x * 2 / SIZE - 1) * w, (y * 2 / SIZE - 1) * w, z * w, w) for x, y, z, w in VERTICES]
)


def ops(smoke: Smoke) -> Any:
    return smoke.load("nvdiffrast.torch")


def on_gpu(triangles: Tensor) -> Tensor:
    return triangles.int().cuda()


@loads
def plugin(smoke: Smoke) -> None:
    ops(smoke).get_log_level()
    smoke.load("nvdiffrast._plugin")


@check("gpu")
def rasterize(smoke: Smoke) -> None:
    context = ops(smoke).RasterizeCudaContext()

    def ours(positions: Tensor) -> Any:
        images = ops(smoke).rasterize(context, positions[None], on_gpu(TRIANGLES), (SIZE, SIZE))
        return [image[0] for image in images]

    exact = partial(reference.rasterize, triangles=TRIANGLES, size=SIZE)
    found, expected = ours(POSITIONS.cuda())[0], exact(POSITIONS.double())[0]
    smoke.compare("rasterize triangle ids", found[..., 3], expected[..., 3], 0)
    smoke.compare("rasterize depth", found[..., 2], expected[..., 2])
    inputs = {"positions": POSITIONS}
    smoke.compare_op("rasterize", lambda p: ours(p)[0][..., :2], lambda p: exact(p)[0][..., :2], inputs, 1e-4)
    smoke.compare_op("rasterize slopes", lambda p: ours(p)[1], lambda p: exact(p)[1], inputs, 1e-4)


@check("gpu")
def interpolate(smoke: Smoke) -> None:
    image = reference.rasterize(POSITIONS.double(), TRIANGLES, SIZE)[0].float()

    def ours(attributes: Tensor, uv: Tensor) -> Tensor:
        raster = torch.cat([uv, image[..., 2:].cuda()], -1)
        return ops(smoke).interpolate(attributes[None], raster[None], on_gpu(TRIANGLES))[0][0]

    exact = partial(reference.interpolate, ids=image[..., 3].long(), triangles=TRIANGLES)
    inputs = {"attributes": smoke.uniform(len(VERTICES), 5), "barycentrics": image[..., :2]}
    smoke.compare_op("interpolate", ours, exact, inputs)


@check("gpu")
def texture(smoke: Smoke) -> None:
    inputs = {"texels": smoke.uniform(2, 8, 16, 3), "uv": smoke.uniform(2, 9, 7, 2, low=-0.3, high=1.3)}
    for boundary in ("wrap", "clamp", "zero"):
        ours = partial(ops(smoke).texture, filter_mode="linear", boundary_mode=boundary)
        smoke.compare_op(f"texture {boundary}", ours, partial(reference.texture, boundary=boundary), inputs)
    uv = inputs["uv"]
    smoke.compare_op(
        "texture nearest",
        lambda texels: ops(smoke).texture(texels, uv.cuda(), filter_mode="nearest"),
        lambda texels: reference.texture(texels, uv.double(), "wrap", "nearest"),
        {"texels": inputs["texels"]},
    )
    smoke.compare_op(
        "texture mipmapped",
        lambda texels, uv, level: ops(smoke).texture(texels, uv, mip_level_bias=level, max_mip_level=2),
        partial(reference.mipmapped_texture, levels=3),
        {**inputs, "level": smoke.uniform(2, 9, 7, low=0.05, high=1.95)},
    )


@check("gpu")
def antialias(smoke: Smoke) -> None:
    mesh = TRIANGLES[:2]
    image = reference.rasterize(POSITIONS.double(), mesh, SIZE)[0].float()

    def ours(colours: Tensor, positions: Tensor) -> Tensor:
        return ops(smoke).antialias(colours[None], image[None].cuda(), positions[None], on_gpu(mesh))[0]

    exact = partial(reference.antialias, ids=image[..., 3].long(), triangles=mesh)
    # Its gradient to positions adds a thousandth of a pixel to a divisor.
    smoke.compare_op(
        "antialias", ours, exact, {"colours": smoke.uniform(SIZE, SIZE, 3), "positions": POSITIONS}, 1e-3
    )


@check("gpu")
def no_compiler(smoke: Smoke) -> None:
    WATCH.confirm(smoke)
