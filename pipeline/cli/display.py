"""What the commands share in talking to a terminal."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from pipeline.errors import TcpnError

_SECONDS_BETWEEN_LOG_LINES = 30


def console(stderr: bool = False) -> Console:
    """Names and values come from documents, so nothing in them is taken as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def plain(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def stage_bars(screen: Console | None = None) -> Iterator[Callable[[str, int, int], None]]:
    """Takes a stage's name and its progress. Shows one bar on a terminal, and a line now and then in a log."""
    screen = screen or console(stderr=True)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn())
    bar = Progress(*columns, console=screen, transient=True, refresh_per_second=2)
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


@contextmanager
def need_extra(extra: str) -> Iterator[None]:
    """Wraps the import of a part that is installed separately."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise TcpnError(
            f"This needs {error.name}: install tcpn with its {extra} extra, as in pip install '.[{extra}]'."
        ) from error
