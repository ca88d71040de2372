"""Run one package's smoke.py and its own tests, and write what happened as JSON.

Usage: runner.py REQUEST_FILE REPORT_FILE
"""

from __future__ import annotations

import importlib
import json
import re
import runpy
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Callable

HERE = Path(__file__).resolve().parent

if TYPE_CHECKING:
    from channelsmith.smoke.manifest import RunnerRequest
    from channelsmith.smoke.payload import kernels, machine, own_tests, smokekit, verdict
    from channelsmith.smoke.result import CheckResult, RunnerReport
else:
    # In isolated mode Python leaves the script's own folder off the path.
    sys.path.insert(0, str(HERE))
    import kernels
    import machine
    import own_tests
    import smokekit
    import verdict


def attempt(smoke: smokekit.Smoke, name: str, action: Callable[..., object], *arguments: object) -> bool:
    """Call `action`, and return whether it succeeded. An exception is recorded as a failed check."""
    try:
        action(*arguments)
    except Exception as error:
        traceback.print_exc()
        message = f"{type(error).__name__}: {error}"[:1000]
        smoke.results.append({"name": name, "passed": False, "max_error": None, "error": message})
        return False
    return True


def run_check(smoke: smokekit.Smoke, function: smokekit.Check) -> None:
    smoke.reseed()
    before = len(smoke.results)
    function(smoke)
    if len(smoke.results) == before:
        raise AssertionError("the check compared nothing")


def require_package_used(smoke: smokekit.Smoke, files: dict[str, str | None]) -> None:
    """Fail unless the checks used a compiled module of the package, or any of its files if it has none."""
    modules = {name for name in files if name.endswith(".so") and "site-packages/" in name}
    # Some packages open their library with dlopen, not import.
    mapped = Path("/proc/self/maps").read_text()
    used = [
        smoke.file(name) for name in modules if name in smoke.used_files or f"{smoke.prefix}/{name}" in mapped
    ]
    if not (used if modules else smoke.used_files):
        raise smokekit.WrongOriginError("the checks used no compiled file of the package")


def files_of(request: RunnerRequest) -> dict[str, str | None]:
    """The package's files, with those of its recipe's other outputs that conda has installed."""
    package, files = request["package"], {}
    for path in Path(request["prefix"]).glob("conda-meta/*.json"):
        if path.name.rsplit("-", 2)[0] in package.get("other_outputs", ()):
            files.update(dict.fromkeys(json.loads(path.read_bytes())["files"]))
    return {**files, **package["files"]}


def run_smoke_file(smoke: smokekit.Smoke, path: Path, device: str, files: dict[str, str | None]) -> None:
    if attempt(smoke, "smoke.py", runpy.run_path, str(path)):
        for function in smokekit.LOADERS:
            attempt(smoke, function.__name__, function, smoke)
        checks = [function for function, devices in smokekit.CHECKS if device in devices]
        for function in checks:
            attempt(smoke, function.__name__, run_check, smoke, function)
        if checks:
            attempt(smoke, "origin", require_package_used, smoke, files)


def missing_module(results: list[CheckResult], files: dict[str, str | None]) -> str | None:
    """Another package's module for want of which a check failed."""
    errors = (
        re.match(r"ModuleNotFoundError: No module named '(\w+)'", each.get("error", "")) for each in results
    )
    return next(
        (match[1] for match in errors if match and match[1] not in own_tests.top_modules(files)), None
    )


def is_pure_python(prefix: Path, files: dict[str, str | None]) -> bool:
    """A project that only names its dependencies counts too."""
    is_python = any(
        name.endswith((".py", ".dist-info/METADATA")) and "site-packages/" in name for name in files
    )
    return is_python and not own_tests.machine_code(prefix, files)


def judged(
    request: RunnerRequest, results: list[CheckResult], observed: own_tests.Observed, is_pure: bool
) -> RunnerReport:
    """`results` are those of the imports and smoke.py."""
    package = request["package"]
    report: RunnerReport = {}
    # A smoke.py with checks says itself on which devices the package has something to show.
    is_cpu_only = not smokekit.CHECKS and (is_pure or package.get("is_cpu_only", False))
    if is_pure and is_cpu_only and request["runtime"] == "installed":
        observed.passed += [f"import {module}" for module in package["imports"] if module in sys.modules]
    lack = None if results else verdict.lack_of_tests(observed)
    if not (results or lack or (is_pure and is_cpu_only)):
        lack = verdict.lack_of_calls(observed)
    if is_cpu_only:
        report["needs_no_gpu"] = True
    elif request["device"] == "gpu":
        coverage = kernels.coverage(package.get("kernels", ()), observed.launched)
        lack = lack or verdict.lack_of_launches(observed, coverage, has_compared=bool(results))
        if not observed.launches_unseen:
            report["kernels"] = coverage
    passed: list[CheckResult] = [
        {"name": name, "passed": True, "max_error": 0.0, "tolerance": 0.0} for name in observed.passed
    ]
    report["checks"] = [*results, *passed, *observed.failures]
    if observed.counts:
        report["suite"] = observed.counts
    if lack and all(check["passed"] for check in report["checks"]):
        # With nothing run, the summary has words of its own.
        if report["checks"] or observed.counts:
            report["unproven"] = lack
        report["checks"] = []
    return report


def run(request: RunnerRequest) -> RunnerReport:
    package, device = request["package"], request["device"]
    refusals = machine.mismatches(package, device)
    if refusals:
        return {"refused": refusals}
    if "torch" in sys.modules and hasattr(sys.modules["torch"].backends.cuda, "matmul"):
        sys.modules["torch"].backends.cuda.matmul.allow_tf32 = False
    prefix = Path(request["prefix"]).resolve()
    folder = HERE / "checks" / package["recipe"]
    sys.path[:0] = [str(folder), str(HERE / "checks" / "_shared")]
    if request["runtime"] == "site":
        sys.path[:0] = map(str, prefix.glob("lib/python*/site-packages"))
    sys.path.append(str(HERE / "support"))
    files = files_of(request)
    smoke = smokekit.Smoke(prefix, files, device, request["launcher"])
    smokekit.RECIPE_IMPORTS[:] = package.get("imports", ())
    is_pure, modules = is_pure_python(prefix, files), own_tests.top_modules(files)
    # Imports are all that such a package has to pass, so some must be its own.
    if (
        is_pure
        and package.get("imports")
        and not any(each.partition(".")[0] in modules for each in package["imports"])
    ):
        package["imports"] += modules
    # A site has PyTorch, but need not have the package's other dependencies.
    for module in package["imports"] if request["runtime"] == "installed" else ():
        attempt(smoke, f"import {module}", importlib.import_module, module)
    watch, unseen = kernels.LaunchWatch(package.get("kernels", ())), None
    if (folder / "smoke.py").exists():
        unseen = watch.start() if device == "gpu" and package.get("kernels") else None
        run_smoke_file(smoke, folder / "smoke.py", device, files)
        lacking = missing_module(smoke.results, files) if request["runtime"] == "site" else None
        # A wrong result is the package's fault, and must be recorded whatever else the machine lacks.
        is_wrong = any(each["max_error"] is not None and not each["passed"] for each in smoke.results)
        if lacking and not is_wrong:
            return {"refused": [f"this machine lacks the module {lacking}, which the package needs"]}
        is_empty = not (smokekit.CHECKS or smokekit.LOADERS or smoke.results)
        if is_empty and not (package.get("suite") or package.get("commands")):
            return {"refused": ["its smoke.py holds no check"]}
    observed = own_tests.OwnTests(request, files).run()
    if smokekit.CHECKS:
        observed.launched |= watch.launched
        observed.launches_unseen = observed.launches_unseen or unseen or ""
    report = judged(request, smoke.results, observed, is_pure)
    return {**report, "where": machine.describe(device)}


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(run(json.loads(Path(sys.argv[1]).read_text()))))
