"""Lock the tools of src/channelsmith/conda/data/tools.yaml for each platform. scripts/relock runs this."""

import argparse

from channelsmith.conda.download import UnreachableError
from channelsmith.conda.platforms import known_platforms
from channelsmith.conda.solver import Solver, UnsolvableError
from channelsmith.conda.tool_locks import (
    LOCKS,
    REFERENCE_PLATFORM,
    ToolLock,
    read_locks,
    solve_for_oldest_glibc,
    tool_specs,
    tool_table,
    version_pins,
    write_locks,
)


def lock_platform(solver: Solver, subdir: str, *, upgrade: bool) -> dict[str, ToolLock]:
    """The lock of each tool that solves for this platform, and whose files can be fetched."""
    earlier = {} if upgrade else read_locks(subdir)
    locks: dict[str, ToolLock] = {}
    for name in tool_table().tools:
        specs = tool_specs(name) + ([] if subdir == REFERENCE_PLATFORM else version_pins(name))
        # A new tool reuses the first tool's files where it can, which keeps caches and mirrors small.
        kept = earlier.get(name) or next(iter(locks.values()), None)
        try:
            lock = solve_for_oldest_glibc(
                solver, specs, subdir, tool_table().glibc, kept.records if kept else ()
            )
            solver.fetch(lock.records)
        except (UnreachableError, UnsolvableError) as error:
            if subdir == REFERENCE_PLATFORM:
                raise SystemExit(f"error: cannot lock {name}: {error.message}") from error
            print(f"{subdir}: {name} is not locked: {error.message.splitlines()[0].rstrip(':')}")
        else:
            print(f"{subdir}: {name} has {len(lock.records)} packages, for glibc {lock.glibc}")
            locks[name] = lock
    return locks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--upgrade", action="store_true", help="take the newest versions that fit")
    upgrade = parser.parse_args().upgrade
    solver = Solver(fresh=True)
    for subdir in dict.fromkeys([REFERENCE_PLATFORM, *known_platforms()]):
        if locks := lock_platform(solver, subdir, upgrade=upgrade):
            write_locks(subdir, locks)
        else:
            (LOCKS / f"{subdir}.json").unlink(missing_ok=True)


if __name__ == "__main__":
    main()
