"""Rows at the bottom of a terminal that are redrawn in place, while messages scroll above them."""

from collections.abc import Sequence

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Column, Table
from rich.text import Text


class LiveRows:
    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._spinner = Spinner("line")
        self._live: Live | None = None

    def show(self, rows: Sequence[Sequence[str]]) -> None:
        """Each row is a title, which is cut to fit, and three short cells. No rows clears the display."""
        if not rows:
            if self._live:
                self._live.stop()
            self._live = None
            return
        if not self._live:
            # Results must still go to standard output.
            self._live = Live(
                console=self._console, auto_refresh=False, transient=True, redirect_stdout=False
            )
            self._live.start()
        title = Column(ratio=1, no_wrap=True)
        state = [Column(no_wrap=True, max_width=self._console.width // 3) for _ in rows[0][1:]]
        table = Table.grid(Column(), title, *state, padding=(0, 1), expand=True)
        for row in rows:
            table.add_row(self._spinner, *map(Text, row))
        self._live.update(table, refresh=True)

    def print_above(self, text: str) -> None:
        self._console.print(Text.from_ansi(text), soft_wrap=True)
