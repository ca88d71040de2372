"""Run each package's smoke test in a process of its own, so that one crash hides no other result."""

from __future__ import annotations

import json
import subprocess
import tempfile
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Mapping, Sequence

RESULT_FORMAT = 1
TIME_LIMIT_SECONDS = 1800


def run_package(folder: Path, python: Sequence[str], env: Mapping[str, str], request: dict[str, Any]) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        request_file, result_file = Path(scratch, "request.json"), Path(scratch, "result.json")
        request_file.write_text(json.dumps(request))
        command = [*python, str(folder / "runner.py"), str(request_file), str(result_file)]
        try:
            finished = subprocess.run(
                command,
                cwd=scratch,
                env=env,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=TIME_LIMIT_SECONDS,
            )
            output, ending = finished.stdout.decode(errors="replace"), f"exit status {finished.returncode}"
            if not finished.returncode and result_file.exists():
                return {**json.loads(result_file.read_text()), "output": output[-4000:]}
        except subprocess.TimeoutExpired:
            output, ending = "", f"no result after {TIME_LIMIT_SECONDS} s"
    crash = {"name": "smoke.py", "passed": False, "max_error": None, "error": f"Python ended with {ending}"}
    return {"checks": [crash], "output": output[-4000:]}


def run_packages(
    folder: Path,
    packages: Sequence[dict[str, Any]],
    python: Sequence[str],
    env: Mapping[str, str],
    **setting: Any,
) -> dict[str, Any]:
    """`setting` holds `prefix`, `device`, `runtime` and `launcher`."""
    outcomes = [
        {
            **{key: package[key] for key in ("name", "file", "sha256", "smoke_digest")},
            **run_package(folder, python, env, {"package": package, **setting}),
        }
        for package in packages
    ]
    return {
        "format": RESULT_FORMAT,
        "at": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "device": setting["device"],
        "runtime": setting["runtime"],
        "emulated": bool(setting["launcher"]),
        "packages": outcomes,
    }


def is_failure(outcome: Mapping[str, Any]) -> bool:
    return bool(outcome.get("refused")) or not all(check["passed"] for check in outcome["checks"])


def summary(result: Mapping[str, Any]) -> list[str]:
    lines = []
    for outcome in result["packages"]:
        checks = outcome.get("checks", [])
        place = "under emulation" if result["emulated"] else f"on the {result['device'].upper()}"
        title = f"{outcome['file']} {place}"
        if outcome.get("refused"):
            lines += [f"FAILED  {title} was not run:", *(f"  {reason}" for reason in outcome["refused"])]
        elif is_failure(outcome):
            lines.append(f"FAILED  {title}:")
            for check in (check for check in checks if not check["passed"]):
                reason = (
                    check.get("error") or f"error {check['max_error']:.1e}, over {check['tolerance']:.0e}"
                )
                lines.append(f"  {check['name']}: {reason}")
            lines += [f"  | {line}" for line in outcome.get("output", "").splitlines()[-12:]]
        elif checks:
            largest = max(check["max_error"] for check in checks)
            lines.append(f"passed  {title}: {len(checks)} comparisons, largest error {largest:.1e}")
        else:
            lines.append(f"NOT RUN {title}: it has no checks for this device, and gains no evidence")
    return lines


def conclude(result: Mapping[str, Any], output: Path) -> int:
    """Write and print the result of a run at a site; the exit status."""
    output.write_text(json.dumps(result, indent=1))
    print("\n".join(summary(result)))
    print(f"Wrote {output}. In the project, run: channelsmith smoke --record {output.name}")
    outcomes = result["packages"]
    return int(any(map(is_failure, outcomes)) or not any(outcome["checks"] for outcome in outcomes))
