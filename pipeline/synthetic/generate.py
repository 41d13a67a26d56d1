"""A labelled document from a seed."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from pipeline.core.text import Box, DocumentText
from pipeline.synthetic.draft import Draft, Sheet
from pipeline.synthetic.fields import FIELDS
from pipeline.synthetic.invoice import full_pages
from pipeline.synthetic.reading import Printed, Reader
from pipeline.synthetic.receipt import till_receipt
from pipeline.synthetic.wording import Dice

Place = tuple[int, Box]
"""A page's index, and a box in that page's frame."""


class PrintedPair(NamedTuple):
    """A caption, without its colon, and its value, as printed before noise. A value's lines are joined by newlines."""

    key: str
    value: str
    key_place: Place
    value_place: Place


@dataclass(frozen=True, slots=True)
class Sample:
    text: DocumentText
    fields: dict[str, str | None]
    """As printed, before noise. None where the document has none; left out where that is a matter of opinion."""
    groups: dict[str, list[dict[str, str | None]]]
    places: dict[str, list[Place]]
    """Everywhere a value is printed in its role, keyed as `total` or `items.0.amount`. Roles can share a place."""
    values: dict[str, date | Decimal]
    """The header's printed dates and amounts. A credit note's amounts are negative, however it prints them."""
    pairs: list[PrintedPair]
    """Every caption that has a value beside or below it, in the keys' reading order. Tables have none."""
    language: str
    sheets: tuple[Sheet, ...]
    """The typeset pages, for rendering."""


def _occurrences(pages: list[list[Printed]], currency_code: str) -> dict[str, list[tuple[str, Place]]]:
    """Each path's printings, with the lines of one value joined."""
    found: dict[str, list[tuple[str, Place]]] = defaultdict(list)
    for page, stretches in enumerate(pages):
        for path, text, box in stretches:
            if path.startswith("+"):
                before, (_, first) = found[path[1:]].pop()
                text = f"{before} {text}"
                box = (min(first[0], box[0]), first[1], max(first[2], box[2]), box[3])
            found[path.lstrip("+")].append((text, (page, box)))
    if codes := [printing for printing in found.get("currency", []) if printing[0] == currency_code]:
        found["currency"] = codes  # A code says more than the symbol beside it.
    return dict(found)


def _pairs(page: int, stretches: list[Printed]) -> list[PrintedPair]:
    """Of a key or value that wraps in running text, only the line next to the other is kept, so a box can hold it."""
    keys: dict[str, Printed] = {}
    values: dict[str, list[Printed]] = defaultdict(list)
    for stretch in stretches:
        role, number = stretch.path.split()
        if role == "value":
            values[number].append(stretch)
        elif role != "+value":
            keys.pop(number, None)
            keys[number] = stretch
    pairs = []
    for number, key in keys.items():
        if lines := values[number]:
            lefts, tops, rights, bottoms = zip(*(line.box for line in lines), strict=True)
            box = min(lefts), min(tops), max(rights), max(bottoms)
            pairs.append(PrintedPair(key.text, "\n".join(line.text for line in lines), (page, key.box), (page, box)))
    return pairs


def _groups(texts: dict[str, str]) -> dict[str, list[dict[str, str | None]]]:
    groups: dict[str, list[dict[str, str | None]]] = {}
    for group in ("items", "taxes"):
        members = [field.name for field in FIELDS if field.group == group]
        count = len({path.split(".")[1] for path in texts if path.startswith(f"{group}.")})
        groups[group] = [{name: texts.get(f"{group}.{i}.{name}") for name in members} for i in range(count)]
    return groups


def _values(draft: Draft) -> dict[str, date | Decimal]:
    sign = -draft.sign if draft.kind == "credit note" else 1
    amounts = {"subtotal": draft.sale.net, "tax": draft.sale.tax, "total": draft.paid_total}
    return {"date": draft.date, "due_date": draft.due_date, **{name: sign * value for name, value in amounts.items()}}


def generate(seed: int, noise: bool = True) -> Sample:
    """The same seed gives the same document, with or without the faults of OCR."""
    draft = Draft(seed)
    sheets = till_receipt(draft) if draft.till else full_pages(draft)
    reader = Reader(Dice(f"reader {seed}"), draft.words, noise)
    pages, printed, linked = zip(*(reader.read(sheet) for sheet in sheets), strict=True)
    found = {} if draft.kind == "other" else _occurrences(list(printed), draft.formats.code)
    # Of an address printed twice, the shorter has no separators between its parts.
    texts = {path: min((text for text, _ in printings), key=len) for path, printings in found.items()}
    names = [field.name for field in FIELDS if not field.group]
    fields = {name: texts.get(name) for name in names if name in texts or name not in draft.ambiguous}
    return Sample(
        text=DocumentText(pages),
        fields=fields | {"document_type": draft.kind},
        groups=_groups(texts),
        places={path: [place for _, place in printings] for path, printings in found.items()},
        values={name: value for name, value in _values(draft).items() if name in texts},
        pairs=[pair for page, stretches in enumerate(linked) for pair in _pairs(page, stretches)],
        language=draft.words.language,
        sheets=tuple(sheets),
    )
