"""Runs the detectors of maskrcnn-benchmark and its descendants, such as fcos, with tiny random weights.

The reference is a second copy of each model, on the CPU and in float64, which uses neither autograd nor nms.
"""

from __future__ import annotations

import copy
import importlib.util
import sys
import zlib
from types import ModuleType
from typing import Any
from unittest import mock

import torch
from detection_ops import kept_by_nms
from smokekit import Smoke, check

WIDTH, HEIGHT = 160, 64
# The corners and the class of the objects in each of two images.
OBJECTS: list[Any] = [
    [([9.3, 6.4, 50.2, 41.7], 1), ([21.6, 3.2, 155.4, 60.9], 2)],
    [([70.5, 20.8, 101.1, 55.3], 2), ([118.7, 9.1, 140.4, 27.6], 1)],
]
NMS_THRESHOLD = 0.4
STEP = 1e-8

# A ResNet-50 with a sixteenth of its channels. These keys, and those below, are under MODEL.
BACKBONE = {
    "RESNETS.STEM_OUT_CHANNELS": 8,
    "RESNETS.WIDTH_PER_GROUP": 4,
    "RESNETS.RES2_OUT_CHANNELS": 16,
    "RESNETS.BACKBONE_OUT_CHANNELS": 32,
}
ONE_STAGE = {"RPN_ONLY": True, "BACKBONE.CONV_BODY": "R-50-FPN-RETINANET", "RETINANET.USE_C5": False}
POOLER_SCALES = (1 / 4, 1 / 8, 1 / 16, 1 / 32)
SETTINGS: dict[str, dict[str, Any]] = {
    "FCOS": {**ONE_STAGE, "FCOS.NUM_CLASSES": 3, "FCOS.NUM_CONVS": 1, "FCOS.PRE_NMS_TOP_N": 20},
    "RetinaNet": {
        **ONE_STAGE,
        "RETINANET_ON": True,
        "RETINANET.NUM_CLASSES": 3,
        "RETINANET.NUM_CONVS": 1,
        "RETINANET.SCALES_PER_OCTAVE": 1,
        "RETINANET.PRE_NMS_TOP_N": 20,
    },
    "Mask R-CNN": {
        "MASK_ON": True,
        "BACKBONE.CONV_BODY": "R-50-FPN",
        "RESNETS.BACKBONE_OUT_CHANNELS": 8,
        "RPN.USE_FPN": True,
        "RPN.ANCHOR_STRIDE": (4, 8, 16, 32, 64),
        "RPN.ANCHOR_SIZES": (16, 24, 32, 48, 64),
        "RPN.STRADDLE_THRESH": 100,
        # More than there are anchors, so that the sampler takes them all and nothing is left to chance.
        "RPN.BATCH_SIZE_PER_IMAGE": 10_000,
        "RPN.PRE_NMS_TOP_N_TRAIN": 20,
        "RPN.PRE_NMS_TOP_N_TEST": 20,
        "RPN.FPN_POST_NMS_TOP_N_TRAIN": 30,
        "RPN.FPN_POST_NMS_TOP_N_TEST": 15,
        "ROI_HEADS.USE_FPN": True,
        "ROI_BOX_HEAD.FEATURE_EXTRACTOR": "FPN2MLPFeatureExtractor",
        "ROI_BOX_HEAD.PREDICTOR": "FPNPredictor",
        "ROI_BOX_HEAD.POOLER_SCALES": POOLER_SCALES,
        "ROI_BOX_HEAD.POOLER_RESOLUTION": 3,
        "ROI_BOX_HEAD.MLP_HEAD_DIM": 16,
        "ROI_BOX_HEAD.NUM_CLASSES": 3,
        "ROI_MASK_HEAD.FEATURE_EXTRACTOR": "MaskRCNNFPNFeatureExtractor",
        "ROI_MASK_HEAD.SHARE_BOX_FEATURE_EXTRACTOR": False,
        "ROI_MASK_HEAD.POOLER_SCALES": POOLER_SCALES,
        "ROI_MASK_HEAD.POOLER_RESOLUTION": 4,
        "ROI_MASK_HEAD.CONV_LAYERS": (8,),
        "ROI_MASK_HEAD.RESOLUTION": 8,
    },
}
SETTINGS["Faster R-CNN"] = {**SETTINGS["Mask R-CNN"], "MASK_ON": False}
# The key of the nms that picks each model's detections.
LAST_NMS = {"FCOS": "FCOS.NMS_TH", "RetinaNet": "RETINANET.NMS_TH"}
LAST_NMS.update(dict.fromkeys(("Mask R-CNN", "Faster R-CNN"), "ROI_HEADS.NMS"))
# The models import these compiled modules, which a node that runs a bundle may lack. Only masks use one.
MISSING = [name for name in ("cv2", "pycocotools") if not importlib.util.find_spec(name)]
PARTS = ("backbone.body", "backbone.fpn", "rpn", "roi_heads.box", "roi_heads.mask")


def noise(seed: str, *shape: int) -> Any:
    """Values from -1 to 1, as `smoke.uniform` gives, but fast enough for a model under an emulator."""
    generator = importlib.import_module("numpy").random.RandomState(zlib.crc32(seed.encode()))
    return torch.from_numpy(generator.uniform(-1, 1, shape)).float()


def random_weights(name: str, parameter: Any, seed: str = "") -> Any:
    """Upstream's own initial weights give every box nearly the same score, which leaves nms to rounding."""
    values = noise(seed + name, *parameter.shape)
    if parameter.dim() > 1:
        return values * (3 / parameter[0].numel()) ** 0.5
    return values / 10 + (0 if name.endswith("bias") else 1)


def allow_imports_of_missing_modules() -> None:
    """Each gets an empty module, so any use of it still fails."""
    for name in MISSING:
        sys.modules.setdefault(name, ModuleType(name))
    if "pycocotools" in MISSING:
        sys.modules.setdefault("pycocotools.mask", ModuleType("pycocotools.mask"))


class Detector:
    """One model on the device under test, and its reference."""

    def __init__(self, smoke: Smoke, package: str, name: str) -> None:
        self.smoke, self.package, self.name = smoke, package, name
        self.build = smoke.load(f"{package}.modeling.detector", package.split(".")[:-1]).build_detection_model
        self.images = noise("images", len(OBJECTS), 3, HEIGHT, WIDTH)
        self.model = self.new_model({LAST_NMS[name]: NMS_THRESHOLD}).to(smoke.device)
        # A threshold of 0 turns nms off.
        self.reference = self.new_model({LAST_NMS[name]: 0.0, "RPN.NMS_THRESH": 0.0}).double()
        if self.model.roi_heads:
            self.share_proposals()

    def module(self, name: str) -> Any:
        return importlib.import_module(f"{self.package}.{name}")

    def new_model(self, settings: dict[str, Any]) -> Any:
        config = self.module("config").cfg.clone()
        for key, value in {**BACKBONE, **SETTINGS[self.name], **settings}.items():
            config.merge_from_list([f"MODEL.{key}", value])
        config.MODEL.FCOS_ON = self.name == "FCOS"
        config.TEST.DETECTIONS_PER_IMG = 1000
        model = self.build(config)
        for name, parameter in model.named_parameters():
            parameter.data.copy_(random_weights(name, parameter))
        if self.name == "FCOS":
            # Its boxes would be too small to overlap.
            model.rpn.head.bbox_pred.bias.data += 3
        return model

    def share_proposals(self) -> None:
        """Give the reference the model's proposals: training treats them as constants."""
        proposals: list[Any] = []

        def keep(_module: Any, _inputs: Any, output: Any) -> None:
            proposals[:] = [each.to("cpu") for each in output[0]]

        self.model.rpn.register_forward_hook(keep)
        self.reference.rpn.register_forward_hook(lambda _, __, output: (copy.deepcopy(proposals), output[1]))
        for layer in self.reference.modules():
            if isinstance(layer, self.module("layers").ROIAlign):
                layer.register_forward_pre_hook(lambda _, inputs: (inputs[0], inputs[1].double()))

    def targets(self, device: str, dtype: Any) -> list[Any]:
        targets = []
        for objects in OBJECTS:
            corners, classes = zip(*objects)
            target = self.module("structures.bounding_box").BoxList(torch.tensor(corners), (WIDTH, HEIGHT))
            target.add_field("labels", torch.tensor(classes))
            if self.name == "Mask R-CNN":
                triangles = [[[left, top, right, top, left, bottom]] for left, top, right, bottom in corners]
                masks = self.module("structures.segmentation_mask").SegmentationMask
                target.add_field("masks", masks(triangles, (WIDTH, HEIGHT)))
            targets.append(target.to(device))
            # A BoxList makes its boxes float32, and FCOS's loss on old PyTorch cannot mix the two types.
            if self.name == "FCOS":
                targets[-1].bbox = targets[-1].bbox.to(dtype)
        return targets

    def reference_losses(self) -> dict[str, float]:
        functional = torch.nn.functional
        entropy = functional.binary_cross_entropy_with_logits

        def in_float64(logits: Any, labels: Any, *arguments: Any, **options: Any) -> Any:
            """PyTorch gives this loss the type of its labels, which the models make float32."""
            return entropy(logits, labels.double(), *arguments, **options)

        with torch.no_grad(), mock.patch.object(functional, entropy.__name__, in_float64):
            losses = self.reference(self.images.double(), self.targets("cpu", torch.float64))
        return {name: loss.item() for name, loss in losses.items()}

    def loss_after_step(self, direction: dict[str, Any]) -> float:
        """The reference's total loss, with its parameters moved a little."""
        parameters = dict(self.reference.named_parameters())
        before = {name: parameters[name].data for name in direction}
        for name, step in direction.items():
            parameters[name].data = before[name] + STEP * step
        loss = sum(self.reference_losses().values())
        for name, value in before.items():
            parameters[name].data = value
        return loss

    def compare_training(self) -> None:
        smoke = self.smoke
        if self.model.roi_heads and not smoke.on_gpu:
            # ROIAlign has no backward pass on the CPU, so there only the heads can be trained.
            self.model.backbone.requires_grad_(False)
        losses = self.model(self.images.to(smoke.device), self.targets(smoke.device, torch.float32))
        torch.autograd.backward(list(losses.values()))
        expected = self.reference_losses()
        for name, loss in losses.items():
            smoke.compare(f"{self.name} {name}", loss.item(), expected[name], 1e-4)

        trained = {name: each for name, each in self.model.named_parameters() if each.requires_grad}
        # FCOS has one scalar for each level, whose gradient is 0 if the level has no object.
        idle = [
            name
            for name, each in trained.items()
            if each.grad is None or not (each.dim() == 1 or each.grad.abs().max() > 0)
        ]
        if idle:
            raise AssertionError(f"{self.name} has no gradient for {', '.join(idle)}")
        for part in PARTS:
            direction = {
                name: random_weights(name, each, "direction").double()
                for name, each in trained.items()
                if name.startswith(part)
            }
            if direction:
                slope = sum((trained[name].grad.cpu().double() * direction[name]).sum() for name in direction)
                difference = (self.loss_after_step(direction) - sum(expected.values())) / STEP
                # Rounding can put a ReLU's input on the other side of 0 than the reference has it.
                smoke.compare(f"{self.name} backward to {part}", float(slope), difference, 1e-2)

    def compare_inference(self) -> None:
        with torch.no_grad():
            found = self.model.eval()(self.images.to(self.smoke.device))
            candidates = self.reference.eval()(self.images.double())
        expected = [after_nms(each) for each in candidates]
        if sum(map(len, expected)) == sum(map(len, candidates)):
            raise AssertionError(f"{self.name} found no boxes that overlap, so its nms was not tested")
        for field in ("boxes", *sorted(expected[0].fields())):
            name = f"{self.name} detections' {field}"
            self.smoke.compare(name, by_score(found, field), by_score(expected, field), 1e-4)


def after_nms(boxes: Any) -> Any:
    scores, labels = boxes.get_field("scores"), boxes.get_field("labels")
    return boxes[kept_by_nms(boxes.bbox, scores, NMS_THRESHOLD, labels.tolist())]


def by_score(detections: list[Any], field: str) -> Any:
    """One field of all the images' detections, with each image's in the order of their scores."""
    return torch.cat(
        [
            (each.bbox if field == "boxes" else each.get_field(field))[each.get_field("scores").argsort()]
            for each in detections
        ]
    )


def register_model_checks(package: str, name: str, infers_on_cpu: bool = True) -> None:
    """`name` is a key of SETTINGS, and `package` is the one that holds `modeling`, such as fcos_core."""
    if name == "Mask R-CNN" and "pycocotools" in MISSING:
        name = "Faster R-CNN"

    def run(smoke: Smoke) -> None:
        # cuDNN would otherwise round the inputs of each convolution to ten bits.
        torch.backends.cudnn.allow_tf32 = False
        # In PyTorch 1.6, oneDNN can loop for ever in the backward pass of layers this narrow.
        torch.backends.mkldnn.enabled = False
        # On a busy machine, threads would spend far longer waiting for each other than these layers take.
        torch.set_num_threads(1)
        allow_imports_of_missing_modules()
        detector = Detector(smoke, package, name)
        detector.compare_training()
        if smoke.on_gpu or infers_on_cpu:
            detector.compare_inference()

    run.__name__ = name
    check("cpu", "gpu")(run)
