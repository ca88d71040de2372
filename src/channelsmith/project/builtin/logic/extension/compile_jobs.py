"""How many compilers can run at once without the kernel killing one."""

from __future__ import annotations

import os
from pathlib import Path

GIB = 2**30
# Room for one compiler that parses PyTorch's headers.
BYTES_PER_JOB = {"cxx": 2 * GIB, "nvcc": 4 * GIB}


def free_memory(root: Path = Path("/")) -> int:
    """The machine's available memory, or less if a container or a batch job sets a limit."""
    fields = dict(line.split(":") for line in (root / "proc/meminfo").read_text().splitlines())
    limits = [int(fields.get("MemAvailable", fields["MemFree"]).split()[0]) * 1024]
    groups = root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers not in ("", "memory"):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        relative = Path(group.lstrip("/"))
        for folder in (relative, *relative.parents):
            path = root / "sys/fs/cgroup" / controllers / folder / name
            if os.access(path, os.R_OK) and path.read_text().strip().isdigit():
                limits.append(int(path.read_text()))
    return min(limits)


def compile_jobs(with_cuda: bool, root: Path = Path("/"), files: int = 0) -> int:
    """How many compilers to run. $COMPILE_SHARE replaces the core count where builds run together."""
    if os.environ.get("MAX_JOBS", "").isdigit():
        return max(1, int(os.environ["MAX_JOBS"]))
    fitting = free_memory(root) // BYTES_PER_JOB["nvcc" if with_cuda else "cxx"]
    jobs = max(1, min(fitting, int(os.environ.get("COMPILE_SHARE") or len(os.sched_getaffinity(0)))))
    # Three files on two cores end sooner all at once than with one core idle in a second round.
    evened = -(-files // (files // jobs)) if files > jobs else jobs
    return evened if 2 * evened <= fitting else jobs


def nvcc_threads(compilers: int, root: Path = Path("/")) -> int:
    """GPU architectures that each of `compilers` may work on at once, where a build has the whole machine.

    It is what uses the cores after an edit to one file, or where there are fewer files than cores.
    """
    if os.environ.get("MAX_JOBS") or os.environ.get("COMPILE_SHARE"):
        return 1
    fitting = free_memory(root) // BYTES_PER_JOB["nvcc"]
    return max(1, min(len(os.sched_getaffinity(0)), fitting // max(1, compilers)))
