"""The API with which a recipe's smoke.py defines its checks."""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import math
import random
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, Sequence

if TYPE_CHECKING:
    from channelsmith.smoke.result import CheckResult

Check = Callable[["Smoke"], None]
CHECKS: list[tuple[Check, Sequence[str]]] = []
LOADERS: list[Check] = []
# The modules under the recipe's test/imports, as it renders for this stack.
RECIPE_IMPORTS: list[str] = []


def check(*devices: str) -> Callable[[Check], Check]:
    """Mark a function as a check, for the devices that the op exists on: "cpu", "gpu" or both."""
    if not devices or set(devices) - {"cpu", "gpu"}:
        raise ValueError('write @check("cpu"), @check("gpu") or @check("cpu", "gpu")')

    def register(function: Check) -> Check:
        CHECKS.append((function, devices))
        return function

    return register


def loads(function: Check) -> Check:
    """Mark a function that only loads the package. It can fail the test, but it earns no evidence."""
    LOADERS.append(function)
    return function


class WrongOriginError(Exception):
    """A file that the test used is not the package's."""


def _flat(values: Any) -> tuple[tuple[int, ...], list[float]]:
    if hasattr(values, "detach"):
        return tuple(values.shape), values.detach().cpu().double().reshape(-1).tolist()
    if hasattr(values, "ravel"):
        return tuple(values.shape), values.astype(float).ravel().tolist()
    listed = list(values) if isinstance(values, (list, tuple)) else [values]
    return (len(listed),), [float(value) for value in listed]


class Smoke:
    """What each check is given: the device, the package's files, and ways to compare results."""

    def __init__(self, prefix: Path, files: dict[str, str | None], device: str, launcher: list[str]) -> None:
        self.prefix = prefix
        self.on_gpu = device == "gpu"
        # As PyTorch names it.
        self.device = "cuda" if self.on_gpu else "cpu"
        # What to put in front of one of the package's programs: an emulator, or nothing.
        self.launcher = launcher
        self.results: list[CheckResult] = []
        self.used_files: set[str] = set()
        self._files = files
        self._random = random.Random(0)

    def reseed(self) -> None:
        self._random.seed(0)

    def file(self, path: str | Path) -> Path:
        """The full path of a file of the package. It raises if the file is not the package's, or differs."""
        full = (self.prefix / path).resolve()
        name = str(full.relative_to(self.prefix)) if self.prefix in full.parents else None
        if name not in self._files:
            raise WrongOriginError(f"{full} is not a file of the package under test")
        if self._files[name] not in (None, hashlib.sha256(full.read_bytes()).hexdigest()):
            raise WrongOriginError(f"{full} differs from the package's own file")
        self.used_files.add(name)
        return full

    def load(self, name: str, bypass: Sequence[str] = ()) -> Any:
        """Import a module of the package. The __init__.py of the packages in `bypass` is not run.

        That reaches the ops on a machine that has PyTorch but not the package's other dependencies.
        """
        for package in bypass:
            spec = None if package in sys.modules else importlib.util.find_spec(package)
            if spec:
                sys.modules[package] = importlib.util.module_from_spec(spec)
        module = importlib.import_module(name)
        top = name.partition(".")[0]
        for loaded_name, loaded in list(sys.modules.items()):
            if loaded_name.partition(".")[0] == top and getattr(loaded, "__file__", None):
                self.file(str(loaded.__file__))
        return module

    def uniform(self, *shape: int, low: float = -1.0, high: float = 1.0) -> Any:
        """A random float32 CPU tensor, with the same values on every version of PyTorch."""
        torch = importlib.import_module("torch")
        count = 1
        for size in shape:
            count *= size
        values = [self._random.uniform(low, high) for _ in range(count)]
        return torch.tensor(values, dtype=torch.float32).reshape(shape)

    def compare(self, name: str, actual: Any, expected: Any, tolerance: float = 1e-5) -> None:
        """Record whether `actual` matches the reference `expected`.

        The error is the largest difference, relative to the largest value of the reference.
        """
        (shape, found), (expected_shape, wanted) = _flat(actual), _flat(expected)
        result: CheckResult = {"name": name, "passed": False, "max_error": None, "tolerance": tolerance}
        if shape != expected_shape or not wanted:
            result["error"] = f"the result has shape {shape}, the reference {expected_shape}"
        elif not all(map(math.isfinite, found + wanted)):
            result["error"] = "a value is NaN or infinite"
        else:
            scale = max(map(abs, wanted)) or 1.0
            error = max(abs(found[i] - value) for i, value in enumerate(wanted)) / scale
            result["max_error"], result["passed"] = error, error <= tolerance
        self.results.append(result)

    def compare_op(
        self,
        name: str,
        op: Callable[..., Any],
        reference: Callable[..., Any],
        inputs: dict[str, Any],
        tolerance: float = 1e-5,
        backward: bool = True,
    ) -> None:
        """Run `op` on the device and `reference` on the CPU in float64; compare results and gradients."""
        ours = [value.to(self.device).detach().requires_grad_(backward) for value in inputs.values()]
        exact = [value.double().detach().requires_grad_(backward) for value in inputs.values()]
        result, expected = op(*ours), reference(*exact)
        self.compare(f"{name} forward", result, expected, tolerance)
        if backward:
            weights = self.uniform(*expected.shape).to(result.dtype)
            result.backward(weights.to(self.device))
            expected.backward(weights.double())
            for index, key in enumerate(inputs):
                self.compare(f"{name} backward to {key}", ours[index].grad, exact[index].grad, tolerance)
