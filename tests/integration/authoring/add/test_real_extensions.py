"""`add`, then `build`, with no edit between, for extensions that no rule knows."""

import json
import re

import pytest
from projects import jobs_of, stock_project

EXTENSIONS = {
    "spatial-correlation-sampler": "0.5.0",
    "torch-cluster": "1.6.3",
    "torch-scatter": "2.1.2",
    "torch-spline-conv": "1.2.2",
}

# This one takes CUDA for granted, so its CPU build is of a changed source, and its results are compared.
CORRELATION_CHECK = """
import torch
from smokekit import check


def shifted_products(first, second):
    height, width = first.shape[2:]
    padded = torch.nn.functional.pad(second, (1, 1, 1, 1))
    rows = [[(first * padded[..., y : y + height, x : x + width]).sum(1) for x in range(3)] for y in range(3)]
    return torch.stack([torch.stack(row, 1) for row in rows], 1)


@check("cpu")
def correlation(smoke):
    sampler = smoke.load("spatial_correlation_sampler").SpatialCorrelationSampler(patch_size=3)
    inputs = {"first": smoke.uniform(2, 3, 5, 6), "second": smoke.uniform(2, 3, 5, 6)}
    smoke.compare_op("correlation", sampler, shifted_products, inputs)
"""


@pytest.mark.full
def test_added_extensions_build_and_load_and_only_a_comparison_earns_evidence(channelsmith, tmp_path):
    project = stock_project(tmp_path / "project")
    for name, version in EXTENSIONS.items():
        added = json.loads(channelsmith("-C", project, "add", f"{name}=={version}", "--json").stdout)
        assert (added["recipe"], added["version"], added["license"]) == (name, version, "MIT")
        assert "cpu" in added["stacks"]
        assert added["warnings"] == []

    selection = [*EXTENSIONS, "--stack", "cpu", "--json"]
    built = jobs_of(channelsmith("-C", project, "build", *selection))
    assert all(built[name, "cpu", "linux-64"]["built"] for name in EXTENSIONS)

    # Its setup.py turns PyTorch's use of ninja off.
    log = (project / "channel/dist/logs/cpu/torch-scatter-linux-64.log").read_text()
    assert re.search(r"^\[2/2\] .* -c \S*scatter", log, re.MULTILINE)

    with (project / "recipes/spatial-correlation-sampler/smoke.py").open("a") as smoke_file:
        smoke_file.write(CORRELATION_CHECK)
    (result,) = json.loads(channelsmith("-C", project, "smoke", *selection).stdout)["results"]
    assert {outcome["name"]: len(outcome["checks"]) for outcome in result["packages"]} == {
        **dict.fromkeys(EXTENSIONS, 0),
        "spatial-correlation-sampler": 3,
    }
    planned = jobs_of(channelsmith("-C", project, "plan", *selection))
    assert {name: planned[name, "cpu", "linux-64"]["evidence"] for name in EXTENSIONS} == {
        **dict.fromkeys(EXTENSIONS, "audited"),
        "spatial-correlation-sampler": "ran-cpu",
    }
