"""The least that a build could take: its compile and link commands alone, run by ninja with no cache.

builds.py has a recipe run this after its own script, so that the environment and the source are ready.

Usage: floor.py COMMANDS_FILE RESULT_FILE [ONLY]    with ONLY, the one compile that names that file
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Added to the compiler shim, ahead of its main block. It notes each command as the real compiler gets it.
RECORDER = """
if __name__ == "__main__":
    uncached = {{**json.loads(Path(sys.argv[1]).read_text()), "cache": None}}
    with open({commands!r}, "a") as record:
        print(json.dumps([os.getcwd(), real_command(sys.argv[2:], uncached)[0]]), file=record)
"""


def ninja_file(commands: list[tuple[str, list[str]]], only: str) -> str:
    def line(folder: str, command: list[str]) -> str:
        return f"cd {shlex.quote(folder)} && {shlex.join(command)}".replace("$", "$$")

    compiles = [line(*each) for each in commands if "-c" in each[1] and only in " ".join(each[1])]
    links = [line(*each) for each in commands if "-shared" in each[1]]
    if not compiles or not links:
        sys.exit(f"error: the build ran {len(compiles)} such compiles and {len(links)} links")
    objects = [f"object{number}" for number in range(len(compiles))]
    steps = [f"build {name}: run\n  line = {text}\n" for name, text in zip(objects, compiles, strict=True)]
    steps += [f"build link{n}: run {' '.join(objects)}\n  line = {text}\n" for n, text in enumerate(links)]
    return "rule run\n  command = $line\n" + "".join(steps)


def main() -> None:
    commands = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "build.ninja").write_text(ninja_file(commands, "".join(sys.argv[3:])))
        # conda's activation of nvcc would pass it a second -ccbin.
        env = {name: value for name, value in os.environ.items() if not name.startswith("NVCC_")}
        started = time.perf_counter()
        subprocess.run(["ninja", "-v"], cwd=folder, env=env, check=True)
        Path(sys.argv[2]).write_text(str(time.perf_counter() - started))


if __name__ == "__main__":
    main()
