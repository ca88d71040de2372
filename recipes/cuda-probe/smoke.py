from __future__ import annotations

import os
import re
import subprocess

from smokekit import Smoke, check

COUNT = 2**20
SUM_OF_SQUARES = (COUNT - 1) * COUNT * (2 * COUNT - 1) // 6
NO_GPU = 3


def probe(smoke: Smoke, **variables: str) -> tuple[int, str]:
    command = [*smoke.launcher, str(smoke.file("bin/cuda-probe"))]
    result = subprocess.run(command, env={**os.environ, **variables}, stdout=subprocess.PIPE, text=True)
    print(result.stdout)
    return result.returncode, result.stdout


def compare_sums(smoke: Smoke, name: str, pattern: str, printed: str) -> None:
    # As differences, since the sum has more digits than a float holds.
    differences = [int(number) - SUM_OF_SQUARES for number in re.findall(pattern, printed)]
    smoke.compare(name, differences, [0] * len(differences), tolerance=0)


@check("cpu")
def without_a_gpu(smoke: Smoke) -> None:
    status, printed = probe(smoke, CUDA_VISIBLE_DEVICES="")
    compare_sums(smoke, "sum on the CPU", r"CPU sum: (-?\d+)", printed)
    smoke.compare("exit status without a GPU", status, NO_GPU, tolerance=0)


@check("gpu")
def reduction(smoke: Smoke) -> None:
    status, printed = probe(smoke)
    compare_sums(smoke, "CUB device reduction", r"GPU \d+ sum: (-?\d+)", printed)
    smoke.compare("exit status", status, 0, tolerance=0)
