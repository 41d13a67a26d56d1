"""A labelled document from a seed."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from pipeline.core.text import Box, DocumentText
from pipeline.synthetic.catalogue import Genre
from pipeline.synthetic.draft import Draft, Sheet
from pipeline.synthetic.fields import ALL_FIELDS
from pipeline.synthetic.outline import outline
from pipeline.synthetic.pages import full_pages
from pipeline.synthetic.reading import Printed, Reader
from pipeline.synthetic.receipt import till_receipt
from pipeline.synthetic.scope import EVERYTHING, Scope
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
    """Everywhere a value is printed in its role, keyed as `total` or `items.0.amount`. Roles can share a place.
    A description that crosses a page has one place on each."""
    values: dict[str, date | Decimal]
    """The header's printed dates and amounts. A credit note's amounts are negative, however it prints them,
    and a discount is positive."""
    pairs: list[PrintedPair]
    """Every caption that has a value beside or below it, in the keys' reading order. Tables have none."""
    language: str
    kinds: tuple[str, ...]
    """The names of its kinds of layout, from the catalogue."""
    sheets: tuple[Sheet, ...]
    """The typeset pages, for rendering."""


_Printing = tuple[str, list[Place]]
"""A value's text, and its place on each page that it runs over."""


def _occurrences(pages: list[list[Printed]], currency_code: str) -> dict[str, list[_Printing]]:
    """Each path's printings, with the lines of one value joined."""
    found: dict[str, list[_Printing]] = defaultdict(list)
    for page, stretches in enumerate(pages):
        for path, text, box in stretches:
            places: list[Place] = []
            if path.startswith("+"):
                before, places = found[path[1:]].pop()
                text = f"{before} {text}"
                if places[-1][0] == page:
                    first = places.pop()[1]
                    box = (min(first[0], box[0]), first[1], max(first[2], box[2]), box[3])
            found[path.lstrip("+")].append((text, [*places, (page, box)]))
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


def _groups(texts: dict[str, str], scope: Scope) -> dict[str, list[dict[str, str | None]]]:
    groups: dict[str, list[dict[str, str | None]]] = {}
    for group in ("items", "taxes"):
        if members := [field.name for field in ALL_FIELDS if field.group == group and field.path in scope.fields]:
            count = max((int(path.split(".")[1]) + 1 for path in texts if path.startswith(f"{group}.")), default=0)
            groups[group] = [{name: texts.get(f"{group}.{i}.{name}") for name in members} for i in range(count)]
    return groups


def _values(draft: Draft) -> dict[str, date | Decimal]:
    sign = -draft.sign if draft.genre.name == "credit note" else 1
    sale, balance = draft.sale, draft.balance
    amounts = {"subtotal": sale.net, "tax": sale.tax, "total": balance.total, "amount_due": balance.due}
    return {
        **{name: getattr(draft, name) for name in ("date", "due_date", "period_start", "period_end")},
        **{name: sign * amount for name, amount in amounts.items()},
        **{name: abs(amount) if name == "discount" else sign * amount for name, amount in sale.adjustments},
    }


def _wanted(found: dict[str, list[_Printing]], genre: Genre, scope: Scope) -> dict[str, list[_Printing]]:
    """Under the paths that they have in this genre, and only those that the caller asked for."""
    renamed = {genre.relabel.get(path, path): each for path, each in found.items() if path not in genre.unknown}
    return {path: each for path, each in renamed.items() if re.sub(r"\.\d+", "", path) in scope.fields}


def generate(seed: int, noise: bool = True, scope: Scope = EVERYTHING) -> Sample:
    """The same seed and scope give the same document, with or without the faults of OCR."""
    chosen = outline(seed, scope)
    draft = Draft(seed, chosen)
    sheets = till_receipt(draft) if draft.till else full_pages(draft)
    reader = Reader(Dice(f"reader {seed}"), draft.words, noise)
    pages, printed, linked = zip(*(reader.read(sheet) for sheet in sheets), strict=True)
    found, unknown = {}, set[str]()
    if chosen.type != "other":
        found = _wanted(_occurrences(list(printed), draft.formats.code), draft.genre, scope)
        unknown = draft.ambiguous.union(draft.genre.unknown)
    # Of an address printed twice, the shorter has no separators between its parts.
    texts = {path: min((text for text, _ in printings), key=len) for path, printings in found.items()}
    names = [field.name for field in ALL_FIELDS if not field.group and field.name in scope.fields]
    stated = texts | {"document_type": chosen.type}
    return Sample(
        text=DocumentText(pages),
        fields={name: stated.get(name) for name in names if name in stated or name not in unknown},
        groups=_groups(texts, scope),
        places={path: [place for _, places in printings for place in places] for path, printings in found.items()},
        values={name: value for name, value in _values(draft).items() if name in texts},
        pairs=[pair for page, stretches in enumerate(linked) for pair in _pairs(page, stretches)],
        language=draft.words.language,
        kinds=chosen.kinds,
        sheets=tuple(sheets),
    )
