from typing import Any

import torch
from detection_models import register_model_checks
from detection_ops import boxes_and_scores, kept_by_nms, register_checks
from smokekit import RECIPE_IMPORTS, Smoke, check


def load_layers(smoke: Smoke) -> Any:
    """0.1.9 has the ops in fcos_core. 0.9.8 has them under fcos, whose __init__ imports the whole trainer."""
    if any(smoke.prefix.glob("lib/python*/site-packages/fcos_core")):
        return smoke.load("fcos_core.layers")
    return smoke.load("fcos.core.layers", bypass=["fcos"])


register_checks(load_layers)


@check("gpu")
def multi_label_nms(smoke: Smoke) -> None:
    boxes, scores = boxes_and_scores(smoke)
    labels = torch.arange(len(boxes)) % 3
    kept = load_layers(smoke).ml_nms(
        *(each.to(smoke.device) for each in (boxes, scores, labels.float())), 0.4
    )
    smoke.compare("multi-label nms", kept.sort()[0], kept_by_nms(boxes, scores, 0.4, labels.tolist()), 0)


# On a stack that lacks the detector's dependencies, the recipe makes only the ops and does not import it.
for core in ("fcos_core", "fcos.core"):
    if f"{core}.modeling.detector" in RECIPE_IMPORTS:
        # 0.9.8 picks FCOS's detections with the multi-label nms, which has no CPU code.
        register_model_checks(core, "FCOS", infers_on_cpu=core == "fcos_core")
        register_model_checks(core, "RetinaNet")
        register_model_checks(core, "Mask R-CNN")
