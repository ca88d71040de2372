"""fcos's whole models on the stack cpu: as conda installs them, in a bundle, and broken on purpose."""

import json
import subprocess
import zipfile
from pathlib import Path

import pytest
from projects import edit, stock_project

from channelsmith.conda.tools import tool_environment
from channelsmith.plan.jobs import select_jobs
from channelsmith.plan.sources import Sources
from channelsmith.project import load_project

pytestmark = pytest.mark.full
FCOS = ("fcos", "--stack", "cpu")


@pytest.fixture(scope="module")
def folder(channelsmith, tmp_path_factory):
    folder = stock_project(tmp_path_factory.mktemp("fcos"))
    channelsmith("-C", folder, "build", *FCOS)
    return folder


def test_each_model_trains_and_detects(channelsmith, folder):
    (result,) = json.loads(channelsmith("-C", folder, "smoke", *FCOS, "--json").stdout)["results"]
    assert {check["name"] for check in result["packages"][0]["checks"] if check["passed"]} > {
        *(f"{model} backward to rpn" for model in ("FCOS", "RetinaNet", "Mask R-CNN")),
        *(f"{model} detections' boxes" for model in ("FCOS", "RetinaNet", "Mask R-CNN")),
    }


def test_a_bundle_needs_neither_opencv_nor_pycocotools(channelsmith, folder, tmp_path):
    channelsmith("-C", folder, "smoke", *FCOS, "--bundle", tmp_path / "smoke.pyz")
    assert "support/yacs/config.py" in zipfile.ZipFile(tmp_path / "smoke.pyz").namelist()
    bare = tool_environment("pytorch-cpu", ["python 3.12.*", "pytorch 2.10.* cpu_*", "numpy", "pyyaml"])
    ran = subprocess.run(
        [bare / "bin/python", "smoke.pyz"], cwd=tmp_path, env={}, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    (result,) = tmp_path.glob("*.json")
    assert "Faster R-CNN backward to rpn" in result.read_text() and "Mask R-CNN" not in result.read_text()


def test_faults_that_leave_every_number_finite_are_found(channelsmith, folder, tmp_path):
    (job,) = select_jobs(load_project(folder), ["fcos"], ["cpu"])
    checkout = Path(Sources().stage(job.recipe, tmp_path)[0]["path"])
    modeling = checkout / "fcos_core/modeling"
    edit(modeling / "rpn/fcos/fcos.py", "self.bbox_tower(feature)", "self.bbox_tower(feature.detach())")
    edit(
        modeling / "rpn/retinanet/inference.py",
        "boxlist_for_class, self.nms_thresh",
        "boxlist_for_class, self.nms_thresh * 2",
    )
    edit(modeling / "roi_heads/mask_head/mask_head.py", "self.predictor(x)", "self.predictor(x.detach())")
    channelsmith("-C", folder, "build", *FCOS, "--source", f"fcos={checkout}")
    said = channelsmith("-C", folder, "smoke", *FCOS, expect=1)
    for fault in (
        "FCOS backward to backbone.fpn: error",
        "RetinaNet detections' boxes: the result has shape",
        "Mask R-CNN has no gradient for roi_heads.mask.feature_extractor",
    ):
        assert fault in said.stdout + said.stderr
