import os
import re
import shutil
import subprocess
from pathlib import Path

from smokekit import Smoke, check

HEADERS = "include/nvidiacub"


def find_nvcc() -> str:
    toolkits = [os.environ.get("CUDA_HOME", ""), "/usr/local/cuda"]
    nvcc = shutil.which("nvcc") or shutil.which("nvcc", path=os.pathsep.join(f"{t}/bin" for t in toolkits))
    if not nvcc:
        raise FileNotFoundError("CUB is only headers, so its test needs nvcc on the PATH or under CUDA_HOME")
    return nvcc


def oldest_architecture(nvcc: str) -> str:
    """Its PTX runs on every GPU that this toolkit knows."""
    known = re.findall(r"'compute_(\d+)'", subprocess.check_output([nvcc, "--help"], text=True))
    return str(min(map(int, known)))


@check("gpu")
def reduction(smoke: Smoke) -> None:
    nvcc, source = find_nvcc(), Path(__file__).with_name("smoke_reduce.cu")
    command = [nvcc, f"-I{smoke.prefix / HEADERS}", f"-arch=compute_{oldest_architecture(nvcc)}", str(source)]
    included = subprocess.check_output([*command, "-M"], text=True)
    headers = re.findall(r"\S*/cub/\S+\.cuh", included)
    if not headers:
        raise AssertionError("nvcc read no CUB header")
    for header in headers:
        smoke.file(header)
    subprocess.run([*command, "-o", "reduce"], check=True)

    values = [(index * 7919) % 2003 - 1000 for index in range(100_000)]
    printed = subprocess.check_output(["./reduce"], input=" ".join(map(str, values)), text=True)
    total, largest = map(int, printed.split())
    smoke.compare("CUB block reduction, sum", total, sum(values), tolerance=0)
    smoke.compare("CUB block reduction, maximum", largest, max(values), tolerance=0)
