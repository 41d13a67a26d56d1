"""How a document's amounts and dates relate to one another, which a network cannot work out from their digits."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.models.common.lattice import Lattice
from pipeline.models.common.spans import Kind
from pipeline.values.amounts import amount_readings
from pipeline.values.dates import date_readings

RELATIONS = 12
(COLUMN_SUM, COLUMN_TERM, PRODUCT, FACTOR, TAXED, TAX, GROSS) = range(7)
(EARLIEST, LATEST, REPEATED_DATE, TERM_START, TERM_END) = range(7, RELATIONS)

_PERCENT = re.compile(r"(?<![\d.,])(\d\d?(?:[.,]\d{1,3})?) ?%")
_TERMS = tuple(timedelta(days) for days in (7, 10, 14, 15, 20, 21, 28, 30, 31, 45, 60, 90))
_MOST_RATES, _MOST_IN_ROW = 8, 12


class _Amount(NamedTuple):
    tile: int
    start: int
    end: int
    cents: int
    row: int
    right: float
    """Its right edge, as a share of the width of its tile's text."""


def value_relations(lattices: Sequence[Lattice]) -> list[NDArray[np.float32]]:
    """(N, RELATIONS) for each of one document's lattices."""
    marks = [np.zeros((len(lattice.text), RELATIONS), np.float32) for lattice in lattices]
    amounts = [amount for tile, lattice in enumerate(lattices) for amount in _amounts(tile, lattice)]
    rates = [float(m[1].replace(",", ".")) / 100 for lattice in lattices for m in _PERCENT.finditer(lattice.text)]
    for amount, relation in (*_column_sums(amounts), *_products(amounts), *_taxes(amounts, rates)):
        marks[amount.tile][amount.start : amount.end, relation] = 1
    for tile, start, end, relations in _dates(lattices):
        marks[tile][start:end, EARLIEST:] = relations
    return marks


def _amounts(tile: int, lattice: Lattice) -> list[_Amount]:
    """The bare numbers, from the top. `1.500` is taken for thousands."""
    text, left = lattice.text, float(lattice.boxes[:, 0].min())
    width = max(float(lattice.boxes[:, 2].max()) - left, 1e-3)
    spans = lattice.spans[lattice.spans[:, 2] == Kind.AMOUNT, :2].tolist()
    found, reached = [], 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= reached and text[start].isdigit() and text[end - 1].isdigit():
            reached = end
            if cents := round(100 * max(amount_readings(text[start:end]).values(), default=0)):
                right = (float(lattice.boxes[end - 1, 2]) - left) / width
                found.append(_Amount(tile, start, end, cents, int(lattice.cells[start, 0]), right))
    return sorted(found, key=lambda amount: (amount.row, amount.right))


def _column_sums(amounts: Sequence[_Amount]) -> Iterator[tuple[_Amount, int]]:
    """A sum of the two or more amounts straight above, also across pages. It may stand again anywhere."""
    sums = set()
    columns: dict[tuple[int, int], list[_Amount]] = defaultdict(list)
    for amount in amounts:
        for shift in (0, 1):  # Two sets of bands, so that no column is lost on a band's edge.
            columns[shift, int(amount.right * 12 + shift / 2)].append(amount)
    for column in columns.values():
        before, running, marked = {0: 0}, 0, 0
        for number, amount in enumerate(column):
            first = before.get(running - amount.cents, number)
            if first < number - 1 and amount.cents > 1000:
                sums.add(amount.cents)
                yield from ((term, COLUMN_TERM) for term in column[max(first, marked) : number])
                marked = number
            running += amount.cents
            before[running] = number + 1
    yield from ((amount, COLUMN_SUM) for amount in amounts if amount.cents in sums)


def _products(amounts: Sequence[_Amount]) -> Iterator[tuple[_Amount, int]]:
    for _, level in groupby(amounts, lambda amount: (amount.tile, amount.row)):
        row = list(level)[-_MOST_IN_ROW:]
        for k, product in enumerate(row):
            for j, second in enumerate(row[:k]):
                for first in row[:j]:
                    if abs(first.cents * second.cents - 100 * product.cents) <= 100:
                        yield from ((first, FACTOR), (second, FACTOR), (product, PRODUCT))


def _taxes(amounts: Sequence[_Amount], rates: Sequence[float]) -> Iterator[tuple[_Amount, int]]:
    """Amounts that a printed percentage leads from or to."""
    printed = {amount.cents for amount in amounts if amount.cents < 10**15}
    roles: dict[int, set[int]] = defaultdict(set)
    for rate in list(dict.fromkeys(filter(None, rates)))[:_MOST_RATES]:
        for cents in printed:
            steps = ((TAXED, TAX, rate), (TAXED, GROSS, 1 + rate), (GROSS, TAX, rate / (1 + rate)))
            for own, other, factor in steps:
                for near in printed.intersection((int(cents * factor), int(cents * factor) + 1)):
                    if abs(near - cents * factor) < 0.8:
                        roles[cents].add(own)
                        roles[near].add(other)
    yield from ((amount, role) for amount in amounts for role in roles.get(amount.cents, ()))


def _dates(lattices: Sequence[Lattice]) -> Iterator[tuple[int, int, int, tuple[bool, ...]]]:
    """Day and month are read in the order that the most dates allow, then by a usual term, then by closeness."""
    found = [
        (tile, start, end, readings)
        for tile, lattice in enumerate(lattices)
        for end, start in {e: s for s, e in lattice.spans[lattice.spans[:, 2] == Kind.DATE, :2].tolist()[::-1]}.items()
        if (readings := date_readings(lattice.text[start:end]))
    ]
    orders = dict.fromkeys(order for *_, readings in found for order in readings)
    attempts: list[tuple[int, bool, timedelta, list[date]]] = []
    for order in orders:
        days = [readings.get(order) or next(iter(readings.values())) for *_, readings in found]
        misfits = sum(len(set(readings.values())) > 1 and order not in readings for *_, readings in found)
        attempts.append((misfits, max(days) - min(days) not in _TERMS, max(days) - min(days), days))
    if not attempts:
        return
    days = min(attempts)[-1]
    first, last, distinct = min(days), max(days), set(days)
    repeated = {day for day, same in groupby(sorted(days)) if len(list(same)) > 1}
    for (tile, start, end, _), day in zip(found, days, strict=True):
        starts, ends = (any(day + sign * term in distinct for term in _TERMS) for sign in (1, -1))
        yield tile, start, end, (day == first, day == last, day in repeated, starts, ends)
