"""Labelled documents turned into training examples, with what was learnt about the labels on the way."""

import random
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pipeline.core.fields import DateOrder, FieldType
from pipeline.core.text import Box, DocumentText, Line
from pipeline.labels.targets import LabelReader
from pipeline.models.common.examples import Example, LabelledPages, Roles
from pipeline.models.manifest import Manifest
from pipeline.training.architecture import Architecture
from pipeline.training.corpus import Labelled
from pipeline.values.dates import date_readings

ERASED_SHARE = 0.25
"""Books seldom say that a value is absent. Copies with one value erased teach the model to leave a field empty."""


class NotFound(NamedTuple):
    document: str
    row: int
    field: str
    value: str


class ExampleBuilder:
    """Turns documents into examples one by one, and counts which of their labels were found."""

    def __init__(self, manifest: Manifest, architecture: Architecture) -> None:
        self._manifest, self._architecture = manifest, architecture
        self._orders: list[tuple[str, set[DateOrder]]] = []
        self.examples: list[Example[Any]] = []
        self.not_found: list[NotFound] = []
        self.found: Counter[str] = Counter()
        """Labels found on their pages, by field path."""

    def add(
        self, document: Labelled, reader: LabelReader, roles: Roles | None = None, erased_share: float = ERASED_SHARE
    ) -> None:
        label = document.label
        pages = LabelledPages(document.text, label, self._manifest, reader, roles)
        examples = (
            [self._architecture.example(pages, self._manifest)] if pages.lattices and not document.held_out else []
        )
        self.not_found += [NotFound(label.document or "", label.row, *miss) for miss in pages.alignment.not_found]
        self.found.update(self._manifest.fields[target.field].field.path for target in pages.alignment.targets)
        self._note_date_orders(pages, document, reader)
        if not examples:
            return
        self.examples += examples
        chance = random.Random(document.sha256)
        single = [target for target in pages.alignment.targets if not self._manifest.fields[target.field].group]
        if single and chance.random() < erased_share:
            target = chance.choice(single)
            text = erase(document.text, [pages.box(place) for place in target.places + target.tolerated])
            label = replace(label, fields={**label.fields, self._manifest.fields[target.field].name: None}, pairs=None)
            erased = LabelledPages(text, label, self._manifest, reader, roles)
            self.examples += [self._architecture.example(erased, self._manifest)] if erased.lattices else []

    def date_order(self, ignored: Collection[str] = ()) -> DateOrder | None:
        """The order of the printed dates, if several show one and nearly none another. `ignored` names fields."""
        shown = [orders for name, orders in self._orders if name not in ignored]
        for order in DateOrder:
            if sum(order in orders for orders in shown) >= max(3, 0.97 * len(shown)):
                return order
        return None

    def _note_date_orders(self, pages: LabelledPages, document: Labelled, reader: LabelReader) -> None:
        for target in pages.alignment.targets:
            entry = self._manifest.fields[target.field]
            if entry.type is FieldType.DATE and not entry.group:
                meant = reader.values(entry.field, document.label.fields[entry.name] or "")
                printed = date_readings(pages.aligner.text(target.places[0]))
                orders = {order for order, day in printed.items() if order and day in meant}
                if orders and not {DateOrder.DMY, DateOrder.MDY} <= orders:
                    self._orders.append((entry.name, orders))


def erase(text: DocumentText, areas: Sequence[tuple[int, Box]]) -> DocumentText:
    """The text without the characters whose middles lie in the areas, each a page from 0 and a box."""
    pages = list(text.pages)
    for number, box in areas:
        lines = (_erase_line(line, box) for line in pages[number].lines)
        pages[number] = replace(pages[number], lines=tuple(line for line in lines if line.text.strip()))
    return DocumentText(tuple(pages))


def _erase_line(line: Line, box: Box) -> Line:
    if not box[1] <= (line.box[1] + line.box[3]) / 2 <= box[3]:
        return line
    characters = (
        " " if box[0] <= (line.edges[i] + line.edges[i + 1]) / 2 <= box[2] else c for i, c in enumerate(line.text)
    )
    return replace(line, text="".join(characters))
