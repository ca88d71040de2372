"""Runs py-rattler's coroutines from synchronous code."""

import asyncio
import sys
import threading
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")
SETTLE_SECONDS = 5


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self.callers: set[int] = set()

    def call_soon_threadsafe(self, *arguments: Any, **options: Any) -> asyncio.Handle:  # type: ignore[override]
        self.callers.add(threading.get_ident())
        return super().call_soon_threadsafe(*arguments, **options)


def wait_for(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Like asyncio.run, but also waits until rattler's threads have stopped running Python code.

    Such a thread delivers its result and then needs the interpreter once more. If the program has begun to
    exit by then, the process aborts.
    """
    loop = _Loop()
    try:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(coroutine)
    finally:
        foreign = loop.callers - {threading.get_ident()}
        deadline = time.monotonic() + SETTLE_SECONDS
        while foreign & sys._current_frames().keys() and time.monotonic() < deadline:
            time.sleep(0.001)
