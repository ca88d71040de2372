from point_ops import compare_chamfer, compare_knn
from smokekit import Smoke, check


@check("cpu", "gpu")
def knn(smoke: Smoke) -> None:
    compare_knn(smoke, smoke.load("chamferdist.chamfer").knn_points)


@check("cpu", "gpu")
def chamfer_distance(smoke: Smoke) -> None:
    distance = smoke.load("chamferdist").ChamferDistance()
    compare_chamfer(smoke, lambda a, b: distance(a, b, bidirectional=True, point_reduction="mean"))
