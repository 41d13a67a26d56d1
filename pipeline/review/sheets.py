"""The values that a reviewer is shown for one row."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property, lru_cache

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Extraction, Field, FieldType, FieldValue
from pipeline.core.text import DocumentText
from pipeline.extraction.document import Steps
from pipeline.extraction.exact.e_invoices import is_beside_the_point
from pipeline.extraction.extractor import Extractor
from pipeline.extraction.invoices.adjustments import Adjustments, find_adjustments
from pipeline.extraction.invoices.checks import failed_checks
from pipeline.extraction.splitting.cuts import Range
from pipeline.models.folder import Model
from pipeline.review.entries import (
    Entry,
    Line,
    Values,
    as_extraction,
    bare,
    choices_meant,
    from_page,
    meanings,
    to_page,
)
from pipeline.review.queue import Record, id_of
from pipeline.review.rows import Content, Rows
from pipeline.review.signs import is_credit_note, negated, turns_negative
from pipeline.review.wording import POSSIBLE_DUPLICATE
from pipeline.storage.cells import amount_text
from pipeline.storage.decisions import Pages
from pipeline.storage.queue_rows import SUMMARY
from pipeline.storage.texts import TextStore
from pipeline.values.conventions import Conventions, infer_conventions

CORNERS = ("x0", "y0", "x1", "y1")

_ORDER = (
    *("document_type", "vendor_name", "vendor_address", "vendor_tax_id", "iban", "payment_reference", "payment_terms"),
    *("customer_name", "customer_address", "customer_tax_id", "invoice_number", "po_number"),
    *("date", "due_date", "period_start", "period_end"),
    *("currency", "subtotal", "discount", "shipping", "tax", "total", "amount_due"),
    *(f"items.{name}" for name in ("description", "code", "quantity", "unit", "unit_price", "tax_rate", "amount")),
)
"""As on an invoice, with the sums next to the items. Other fields follow in the DEST's order."""


@dataclass(frozen=True, slots=True)
class Sheet:
    values: Values
    extracted: Values
    """The model's, before any decision."""
    rivals: dict[str, list[FieldValue]]
    reasons: dict[str, str | None]
    """Each with its note, if it has one."""
    decided: frozenset[str]
    """The fields and groups that a reviewer has set."""
    suspects: list[str]
    """The rows that the current view takes for the same invoice, or suspects to be."""

    @property
    def stamps(self) -> dict[str, str]:
        """Each changes when its field's value does. A page sends them back to say what it showed."""
        return {name: hashlib.sha256(repr(bare(e)).encode()).hexdigest()[:16] for name, e in self.values.items()}

    @property
    def summary(self) -> Record:
        """The values as the queue holds them."""
        cells = {column: self.values.get(name) for column, name in SUMMARY.items()}
        return {
            column: to_page(cell.value, "")["value"]
            if isinstance(cell, FieldValue) and cell.value is not None
            else None
            for column, cell in cells.items()
        }


class Sheets:
    def __init__(self, rows: Rows, model: Model) -> None:
        self._rows = rows
        self._model = model
        self.text = lru_cache(maxsize=16)(self._text)
        self._conventions = lru_cache(maxsize=64)(self._infer_conventions)
        self._adjustments = lru_cache(maxsize=64)(self._find_adjustments)
        self._reading = lru_cache(maxsize=64)(self._read)

    def sheet(self, content: Content, pages: Pages) -> Sheet:
        """The row's values. A part of a split has none of its own, so the model's reading is offered for it.

        That reading is stored only when it is confirmed, since retraining takes a decision's values for true.
        """
        row, fields = content.rows[pages], self._rows.fields
        decided = frozenset(row["decided"])
        values, extracted = stored_values(row["fields"] or {}, fields), self.extracted(content, pages)
        rivals = {name: [_found(cell) for cell in cells] for name, cells in row["rivals"].items()}
        reasons = {reason: row["review_notes"].get(reason) for reason in row["review_reasons"]}
        if row["is_split"] and row["state"] == "open" and (reading := self._reading(content.sha256, pages)):
            values |= {name: entry for name, entry in extracted.items() if name not in decided}
            rivals = {name: list(found) for name, found in reading.rivals.items()}
            reasons |= {reason: reading.review_notes.get(reason) for reason in reading.review_reasons}
        offered = {
            field.name: list(_rivals(field, [extracted[field.name], *rivals.get(field.name, ())], values))
            for field in fields
            if field.group is None
        }
        alike = [row["duplicate_of"], *(other for other in row["related"] if other["reason"] == POSSIBLE_DUPLICATE)]
        return Sheet(values, extracted, offered, reasons, decided, [id_of(other) for other in alike if other])

    def failed_checks(self, sha256: str, pages: Pages, values: Values) -> dict[str, str]:
        """As in extraction, a charge that the pages print can explain a gap in a sum."""
        extraction = as_extraction(values)
        failed = failed_checks(extraction, self._adjustments(sha256, pages))
        return {reason: note for reason, note in failed.items() if not is_beside_the_point(reason, extraction)}

    def extracted(self, content: Content, pages: Pages) -> Values:
        """What the model makes of these pages."""
        if pages in content.readings and not content.rows.get(pages, {}).get("is_split"):
            return stored_values(content.readings[pages], self._rows.fields)
        return dict(self._offered(self._reading(content.sha256, pages) or Extraction({})))

    def choices(self, field: Field) -> list[str]:
        """The values of a field that the model picks from a list."""
        return next((entry.choices for entry in self._model.manifest.fields if entry.field.path == field.path), [])

    def readings(
        self, sha256: str, pages: Pages, field: Field, text: str, *, clicked: bool, credit_note: bool
    ) -> list[dict[str, str]]:
        """The values that a text can have in a field of this row."""
        if field.type is FieldType.TEXT and (choices := self.choices(field)):
            values = choices_meant(field, text, choices)
        else:
            negative = credit_note and turns_negative(field)
            values = meanings(field, text, self._conventions(sha256, pages), clicked=clicked, negative=negative)
        return [to_page(value, text) for value in values]

    def _text(self, sha256: str) -> DocumentText:
        stored = TextStore(self._rows.dest).find("", sha256)
        return stored.decode() if stored else DocumentText(())

    def _infer_conventions(self, sha256: str, pages: Pages) -> Conventions:
        return infer_conventions([line.text for page in self._part(sha256, pages).pages for line in page.lines])

    def _find_adjustments(self, sha256: str, pages: Pages) -> Adjustments:
        return find_adjustments(self._part(sha256, pages), self._conventions(sha256, pages))

    def _part(self, sha256: str, pages: Pages) -> DocumentText:
        return DocumentText(self.text(sha256).pages[pages[0] - 1 : pages[1]])

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self._model)

    def _read(self, sha256: str, pages: Pages) -> Extraction | None:
        if not any(page.lines for page in self._part(sha256, pages).pages):
            return None
        return Steps(self._extractor).settle(self.text(sha256), Range(*pages, read_from=pages[0]))

    def _offered(self, reading: Extraction) -> Iterator[tuple[str, Entry]]:
        """In the fields that the model and the DEST share."""
        types = {entry.field.path: entry.type for entry in self._model.manifest.fields}

        def placed(field: Field, line: Line) -> FieldValue | None:
            return line.get(field.name) if types.get(field.path) is field.type else None

        for name, members in blocks(self._rows.fields).items():
            if members[0].group is None:
                yield name, placed(members[0], reading.fields)
            else:
                lines = [{f.name: placed(f, line) for f in members} for line in reading.groups.get(name, ())]
                yield name, [line for line in lines if any(line.values())]


def blocks(fields: Sequence[Field]) -> dict[str, list[Field]]:
    """What a decision sets as a whole: each single field alone, and then each group with its members."""
    found: dict[str, list[Field]] = {}
    for field in sorted(fields, key=lambda f: (f.group is not None, (*_ORDER, f.path).index(f.path))):
        found.setdefault(field.group or field.name, []).append(field)
    return found


def stored_values(stored: Record, fields: Sequence[Field]) -> Values:
    """From a row's `fields`, or from a decision's `cells`."""
    values: Values = {}
    for name, members in blocks(fields).items():
        if members[0].group is None:
            values[name] = _typed(members[0], stored.get(name))
        else:
            values[name] = [{f.name: _typed(f, line.get(f.name)) for f in members} for line in stored.get(name) or ()]
    return values


def _found(cell: Record) -> FieldValue:
    placed: Record = cell | {"box": cell["box"] and tuple(map(cell["box"].get, CORNERS))}
    return FieldValue(**placed)


def _typed(field: Field, cell: Record | None) -> FieldValue | None:
    return None if cell is None else _parsed(field, _found(cell))


def _parsed(field: Field, found: FieldValue) -> FieldValue:
    """Rivals and decisions store every value as a string, and results pad amounts with zeros."""
    if isinstance(found.value, Decimal):
        return replace(found, value=Decimal(amount_text(found.value)))
    try:
        return replace(found, value=from_page(field, found.value)) if isinstance(found.value, str) else found
    except TcpnError:
        return replace(found, value=None)


def _rivals(field: Field, candidates: list[Entry], values: Values) -> Iterator[FieldValue]:
    """Those with one reading that is not the field's own, each once, and negative on a credit note."""
    known = {bare(values[field.name])}
    for found in (_parsed(field, each) for each in candidates if isinstance(each, FieldValue)):
        if isinstance(found.value, Decimal) and found.value > 0 and is_credit_note(values) and turns_negative(field):
            found = negated(found)
        if found.value is not None and bare(found) not in known:
            known.add(bare(found))
            yield found
