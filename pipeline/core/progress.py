"""How long work tells its caller how far it is, and the bars that show it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

Progress = Callable[[int, int], None]
"""Is told how many things are finished, and how many there are to do."""
StageProgress = Callable[[str, int, int], None]
"""The same, after the name of a stage."""

_SECONDS_BETWEEN_LOG_LINES = 30


@contextmanager
def stage_bars(screen: Console | None = None) -> Iterator[StageProgress]:
    """Takes a stage's name and its progress. Shows one bar on a terminal, and a line now and then in a log."""
    screen = screen or Console(stderr=True, markup=False, highlight=False)
    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    bar = progress.Progress(*columns, console=screen, transient=True, refresh_per_second=2)
    task = bar.add_task("Starting", total=None)
    logged = time.monotonic()

    def draw(stage: str, done: int, total: int) -> None:
        if stage != bar.tasks[0].description:
            bar.reset(task, description=stage)
        bar.update(task, completed=done, total=total)

    def log(stage: str, done: int, total: int) -> None:
        nonlocal logged
        if time.monotonic() - logged > _SECONDS_BETWEEN_LOG_LINES:
            logged = time.monotonic()
            screen.print(f"{stage}: {done:,} of {total:,}")

    if screen.is_terminal:
        with bar:
            yield draw
    else:
        yield log
