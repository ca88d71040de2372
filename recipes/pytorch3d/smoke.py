"""The checks are in the files beside this one, by subject."""

import smoke_meshes  # noqa: F401
import smoke_neighbours
import smoke_rendering  # noqa: F401
from pytorch3d import __version__
from smoke_boxes import box_overlap
from smokekit import check

# These ops came with 0.6.
if [int(part) for part in __version__.split(".")[:2]] >= [0, 6]:
    for function in (smoke_neighbours.ball_query, smoke_neighbours.farthest_points, box_overlap):
        check("cpu", "gpu")(function)
