"""apex's `amp` where it is installed, and otherwise its full-precision behaviour. Added by torch-compat."""

import contextlib
import functools
from typing import Any, Callable, Iterator

import torch


class _FullPrecision:
    @staticmethod
    def float_function(function: Callable) -> Callable:
        def widened(value: Any) -> Any:
            is_half = isinstance(value, torch.Tensor) and value.dtype in (torch.float16, torch.bfloat16)
            return value.float() if is_half else value

        @functools.wraps(function)
        def call(*arguments: Any, **options: Any) -> Any:
            return function(*map(widened, arguments), **{name: widened(v) for name, v in options.items()})

        return call

    @staticmethod
    def init(enabled: bool = True, **_: Any) -> None:
        if enabled:
            raise RuntimeError("mixed precision through apex needs apex's amp; use float32 or torch.autocast")

    @classmethod
    def initialize(
        cls, models: Any, optimizers: Any = None, enabled: bool = True, opt_level: str = "O1", **_: Any
    ) -> Any:
        cls.init(enabled and opt_level != "O0")
        return models if optimizers is None else (models, optimizers)

    @staticmethod
    @contextlib.contextmanager
    def scale_loss(loss: Any, *_: Any, **__: Any) -> Iterator[Any]:
        yield loss


try:
    from apex import amp
except ImportError:
    amp = _FullPrecision
