"""Runs the smoke tests of an installed environment's packages, and writes a result file."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

HERE = Path(__file__).resolve().parent

if TYPE_CHECKING:
    from channelsmith.smoke.manifest import BundleManifest
    from channelsmith.smoke.payload import machine, session
else:
    # In isolated mode Python leaves the script's own folder off the path.
    sys.path.insert(0, str(HERE))
    import machine
    import session


def has_nvcc() -> bool:
    toolkits = [f"{home}/bin" for home in (os.environ.get("CUDA_HOME"), "/usr/local/cuda") if home]
    return bool(shutil.which("nvcc") or shutil.which("nvcc", path=os.pathsep.join(toolkits)))


def main() -> int:
    manifest: BundleManifest = json.loads((HERE / "manifest.json").read_text())
    parser = argparse.ArgumentParser(prog="self-test", description=__doc__)
    parser.add_argument("--device", choices=("cpu", "gpu"), default=manifest["device"])
    parser.add_argument("--output", type=Path, default=Path("self-test-result.json"), metavar="FILE")
    options = parser.parse_args()
    if options.device == "gpu" and not machine.gpu_name():
        sys.exit(
            "error: this machine has no working NVIDIA GPU\n"
            "Run self-test on a compute node, or test the CPU ops here with --device cpu."
        )
    packages = []
    for package in manifest["packages"]:
        if options.device == "gpu" and package["needs_nvcc"] and not has_nvcc():
            print(f"NOT RUN {package['file']}: its test needs nvcc, on the PATH or under CUDA_HOME")
        else:
            packages.append(package)
    if not packages:
        sys.exit("error: no package here has a smoke test that can be run, so nothing is proven")
    if not os.access(options.output.absolute().parent, os.W_OK) or options.output.is_dir():
        sys.exit(f"error: cannot write {options.output.absolute()}\nName another file with --output.")
    launcher = list(filter(None, [os.environ.get("SELF_TEST_EMULATOR")]))
    prefix = os.environ["CONDA_PREFIX"]
    # Beside the result, not in /tmp, which clusters often mount noexec.
    with tempfile.TemporaryDirectory(prefix=".self-test-", dir=options.output.absolute().parent) as scratch:
        tempfile.tempdir = os.environ["TMPDIR"] = scratch
        result = session.run_packages(
            HERE,
            packages,
            [*launcher, f"{prefix}/bin/python", "-I"],
            {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")},
            prefix=prefix,
            device=options.device,
            runtime="installed",
            launcher=launcher,
        )
    return session.write_and_print(result, options.output)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"error: {error}")
