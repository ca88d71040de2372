from detection_models import register_model_checks
from detection_ops import register_checks
from smokekit import RECIPE_IMPORTS

register_checks(lambda smoke: smoke.load("maskrcnn_benchmark.layers"))

# On a stack that lacks the detector's dependencies, the recipe makes only the ops and does not import it.
if "maskrcnn_benchmark.modeling.detector" in RECIPE_IMPORTS:
    register_model_checks("maskrcnn_benchmark", "RetinaNet")
    register_model_checks("maskrcnn_benchmark", "Mask R-CNN")
