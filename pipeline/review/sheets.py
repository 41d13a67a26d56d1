"""The values that a reviewer is shown for one row."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from pipeline.core.fields import Extraction, Field, FieldValue
from pipeline.core.text import DocumentText
from pipeline.extraction.extractor import Extractor
from pipeline.models.folder import Model
from pipeline.review.entries import to_page
from pipeline.review.rows import Content, Record, Rows
from pipeline.storage.decisions import Pages
from pipeline.storage.texts import TextStore
from pipeline.values.conventions import Conventions, infer_conventions

Line = dict[str, FieldValue | None]
Entry = FieldValue | list[Line] | None

CORNERS = ("x0", "y0", "x1", "y1")


@dataclass(frozen=True, slots=True)
class Sheet:
    values: dict[str, Entry]
    """By single field or group."""
    reasons: tuple[str, ...]
    decided: frozenset[str]
    """The fields and groups that a reviewer has set."""

    @property
    def stamps(self) -> dict[str, str]:
        """Each changes when its field's value does. A page sends them back to say what it showed."""
        return {name: hashlib.sha256(repr(_bare(e)).encode()).hexdigest()[:16] for name, e in self.values.items()}

    @property
    def extraction(self) -> Extraction:
        single = {name: entry for name, entry in self.values.items() if not isinstance(entry, list)}
        return Extraction(single, {name: entry for name, entry in self.values.items() if isinstance(entry, list)})


class Sheets:
    def __init__(self, rows: Rows, model: Model) -> None:
        self._rows = rows
        self._model = model
        self.choices = {entry.field.path: list(entry.choices) for entry in model.manifest.fields if entry.choices}
        self.text = lru_cache(maxsize=8)(self._text)
        self.conventions = lru_cache(maxsize=64)(self._conventions)
        self._reading = lru_cache(maxsize=64)(self._read)

    def sheet(self, content: Content, pages: Pages) -> Sheet:
        """The row's values. A part of a split has none of its own, so the model's reading is offered for it.

        That reading is stored only when it is confirmed, since retraining takes a decision's values for true.
        """
        row = content.rows[pages]
        decided = frozenset(row["decided"])
        values = dict(_entries(row["fields"] or {}, self._rows.fields))
        reasons = tuple(row["review_reasons"])
        if row["is_split"] and row["needs_review"] and (reading := self._reading(content.sha256, pages)):
            values |= {name: entry for name, entry in self._offered(reading, pages[0]) if name not in decided}
            reasons += reading.review_reasons
        return Sheet(values, reasons, decided)

    def _text(self, sha256: str) -> DocumentText:
        stored = TextStore(self._rows.dest).find("", sha256)
        return stored.decode() if stored else DocumentText(())

    def _conventions(self, sha256: str, pages: Pages) -> Conventions:
        return infer_conventions([line.text for page in self._part(sha256, pages).pages for line in page.lines])

    def _part(self, sha256: str, pages: Pages) -> DocumentText:
        return DocumentText(self.text(sha256).pages[pages[0] - 1 : pages[1]])

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self._model)

    def _read(self, sha256: str, pages: Pages) -> Extraction | None:
        text = self._part(sha256, pages)
        return self._extractor.extract(text) if any(page.lines for page in text.pages) else None

    def _offered(self, reading: Extraction, first_page: int) -> Iterator[tuple[str, Entry]]:
        """In the fields that the model and the DEST share, with pages counted from the start of the file."""
        types = {entry.field.path: entry.type for entry in self._model.manifest.fields}

        def placed(field: Field, line: Line) -> FieldValue | None:
            found = line.get(field.name) if types.get(field.path) is field.type else None
            return found and replace(found, page=found.page and found.page + first_page - 1)

        for name, members in blocks(self._rows.fields).items():
            if members[0].group is None:
                yield name, placed(members[0], reading.fields)
            else:
                lines = [{f.name: placed(f, line) for f in members} for line in reading.groups.get(name, ())]
                yield name, [line for line in lines if any(line.values())]


def blocks(fields: Sequence[Field]) -> dict[str, list[Field]]:
    """What a decision sets as a whole: each single field alone, and then each group with its members."""
    found: dict[str, list[Field]] = {}
    for field in sorted(fields, key=lambda field: field.group is not None):
        found.setdefault(field.group or field.name, []).append(field)
    return found


def _entries(stored: Record, fields: Sequence[Field]) -> Iterator[tuple[str, Entry]]:
    for name, members in blocks(fields).items():
        if members[0].group is None:
            yield name, _found(stored.get(name))
        else:
            yield name, [{f.name: _found(line.get(f.name)) for f in members} for line in stored.get(name) or ()]


def _found(cell: Record | None) -> FieldValue | None:
    if cell is None:
        return None
    placed: Record = cell | {"box": cell["box"] and tuple(map(cell["box"].get, CORNERS))}
    return FieldValue(**placed)


def _bare(entry: Entry) -> object:
    if isinstance(entry, list):
        return [list(map(_bare, line.values())) for line in entry]
    return entry and ((entry.text,) if entry.value is None else to_page(entry.value, "")["shown"])
