"""What the commands share in talking to a terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console

from pipeline.core.errors import TcpnError


def console(stderr: bool = False) -> Console:
    """Names and values come from documents, so nothing in them is taken as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def plain(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def need_extra(extra: str) -> Iterator[None]:
    """Wraps the import of a part that is installed separately."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise TcpnError(
            f"This needs {error.name}: install tcpn with its {extra} extra, as in pip install '.[{extra}]'."
        ) from error
