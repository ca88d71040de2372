"""channelsmith-build-wheel for another platform: its Python runs the back end, under an emulator."""

from __future__ import annotations

import argparse
import os
import runpy
import shlex
import sys
from pathlib import Path

BACKEND = Path(__file__).resolve().parents[2] / "_shared/backend"
# Under an emulator, the interpreter's own path cannot be run.
WITH_EXECUTABLE = (
    "import runpy, sys; sys.executable = sys.argv.pop(); runpy.run_path(sys.argv.pop(), run_name='__main__')"
)


def main() -> None:
    sys.path.insert(0, str(BACKEND))
    native = runpy.run_path(str(BACKEND / "build_wheel.py"))
    parser = argparse.ArgumentParser()
    native["add_options"](parser)
    python = Path(os.environ["SRC_DIR"]).with_name("target-python")
    words = [os.environ["CROSS_EMULATOR"], os.environ["PREFIX"] + "/bin/python"]
    python.write_text(f'#!/bin/sh\nexec {" ".join(map(shlex.quote, words))} "$@"\n')
    python.chmod(0o755)
    command = [str(python), "-c", WITH_EXECUTABLE, str(BACKEND / "pep517.py"), str(python)]
    sys.exit(native["run_backend"](command, parser.parse_args(), dict(os.environ)))


if __name__ == "__main__":
    main()
