"""Progress bars on standard error, for work that takes long, on a terminal."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from bnclassify.basics.progress import reporting

_PATIENCE = 0.5  # seconds before a bar appears


class _Bars:
    def __init__(self) -> None:
        self._display: Any = None
        self._started = time.monotonic()

    def __call__(self, steps: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
        task = None
        try:
            for done, step in enumerate(steps):
                if task is None and time.monotonic() - self._started > _PATIENCE:
                    task = self._shown().add_task(description, total=total)
                if task is not None:
                    self._display.update(task, completed=done)
                yield step
        finally:
            if task is not None:
                self._display.remove_task(task)
                if not self._display.tasks:
                    self.close()

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()

    def _shown(self) -> Any:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

        if self._display is None:
            columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
            console = Console(stderr=True, markup=False, highlight=False)
            self._display = Progress(
                *columns, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False
            )
        self._display.start()
        return self._display


@contextmanager
def showing_progress() -> Iterator[None]:
    bars = _Bars()
    try:
        with reporting(bars if sys.stderr.isatty() else None):
            yield
    finally:
        bars.close()


@contextmanager
def waiting(message: str) -> Iterator[None]:
    """On a terminal, show a line for as long as the block runs."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console

    with Console(stderr=True, highlight=False).status(message):
        yield
