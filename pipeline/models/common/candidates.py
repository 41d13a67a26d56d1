"""What a model proposes for a document, before any value is chosen."""

from dataclasses import dataclass

from pipeline.core.text import Box


@dataclass(frozen=True, slots=True)
class Candidate:
    text: str
    score: float
    """Log odds against the field being absent."""
    page: int
    """From 0."""
    rows: tuple[int, int]
    """The first and last of the page's rows that it covers."""
    box: Box
    """In the page's upright frame."""
    doubt: float
    """One less the reader's confidence in its least certain character."""
    respelled: str | None = None
    """The decoder's version of the text, where it ran and was sure."""


@dataclass(frozen=True, slots=True)
class Link:
    key: Candidate
    value: Candidate
    score: float
    """Log odds that the one captions the other."""


@dataclass(frozen=True, slots=True)
class Proposals:
    """The first two are keyed by a field's path."""

    candidates: dict[str, list[Candidate]]
    """Best first. Those of a group's member do not overlap."""
    choices: dict[str, dict[str, float]]
    """The probability of each value of a category."""
    links: list[Link] | None = None
