"""Shows messages and running steps on standard error: live on a terminal, and as lines in a log."""

import logging
import os
import sys
import threading
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from channelsmith.util.errors import InputError
from channelsmith.util.progress import Step, is_step_state, running_steps
from channelsmith.util.redact import redact

if TYPE_CHECKING:
    from channelsmith.cli.live import LiveRows

INTERVAL_VARIABLE = "CHANNELSMITH_PROGRESS_INTERVAL"
DEFAULT_INTERVAL_SECONDS = 30
REFRESH_SECONDS = 0.2
# Work that has no steps, such as verifying a channel, is shown as the command itself once it takes this long.
QUIET_SECONDS = 3

# The title, the phase, the files compiled and the elapsed time.
Row = tuple[str, str, str, str]


def _row(step: Step, now: float) -> Row:
    """A step inside another, such as a tool's install during a build, is shown as the outer one's phase."""
    outermost = step
    while outermost.outer:
        outermost = outermost.outer
    phase = step.phase if step is outermost else step.title
    compiled = f"{outermost.compiled} files" if outermost.compiled else ""
    elapsed = timedelta(seconds=int(now - outermost.started))
    return redact(outermost.title), redact(phase), compiled, str(elapsed)


def _interval() -> float:
    text = os.environ.get(INTERVAL_VARIABLE) or str(DEFAULT_INTERVAL_SECONDS)
    if not text.replace(".", "", 1).isdecimal() or not 0 < float(text) <= 86400:
        raise InputError(
            f"{INTERVAL_VARIABLE} is {text!r}", "Set it to a number of seconds from 0.1 to 86400."
        )
    return float(text)


class Display(logging.Handler):
    """Prints the library's messages. Between `start` and `stop`, it also shows what is running."""

    def __init__(self) -> None:
        super().__init__()
        self._drawing = threading.Lock()
        self._stopped = threading.Event()
        self._is_live = False
        self._rows: LiveRows | None = None

    def start(self, command: str) -> None:
        self._is_live = sys.stderr.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")
        self._stopped = threading.Event()
        seconds = REFRESH_SECONDS if self._is_live else _interval()
        threading.Thread(
            target=self._watch, args=(Step(command), seconds, self._stopped), daemon=True
        ).start()

    def stop(self) -> None:
        with self._drawing:
            self._stopped.set()
            self._is_live = False
            if self._rows:
                self._rows.show([])

    def emit(self, record: logging.LogRecord) -> None:
        if self._is_live and is_step_state(record):
            return
        text = redact(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())
        with self._drawing:
            if self._rows and self._is_live:
                self._rows.print_above(text)
            else:
                click.echo(text, err=True)

    def _watch(self, command: Step, seconds: float, stopped: threading.Event) -> None:
        while not stopped.wait(seconds):
            with self._drawing:
                if stopped.is_set():
                    return
                now, steps = time.monotonic(), running_steps()
                if not steps and (not self._is_live or now - command.started >= QUIET_SECONDS):
                    steps = [command]
                self._show([_row(step, now) for step in steps])

    def _show(self, rows: Sequence[Row]) -> None:
        if not self._is_live:
            for title, *state, elapsed in rows:
                text = ", ".join(filter(None, [title, *state]))
                click.echo(f"  still running after {elapsed}: {text}", err=True)
            return
        if rows and not self._rows:
            # Imported here, so that quick commands never load rich.
            from channelsmith.cli.live import LiveRows

            self._rows = LiveRows()
        if self._rows:
            self._rows.show(rows)


display = Display()
