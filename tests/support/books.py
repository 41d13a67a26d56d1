"""DESTs of invoices that bear on each other, written with no OCR or model."""

from dataclasses import replace
from datetime import date
from decimal import Decimal

from pipeline.core.fields import FieldValue
from pipeline.extraction.parties.clues import find_clues
from pipeline.storage.current import query
from pipeline.storage.reviewing import Reviewer
from pipeline.storage.store import open_store
from pipeline.synthetic.fields import FIELDS
from tests.support.results import result, subject
from tests.support.texts import document

IBAN, OTHER_IBAN = "DE89370400440532013000", "LT353250012345678901"
VALUES = ("vendor_name", "invoice_number", "date", "currency", "total", "tax", "due_date")


def invoice(name, *, page=None, is_pdf=False, unsure=(), reasons=(), day=0, **values):
    """By default an invoice of Acme's with a number and total of its own. A value of None is left out.

    `unsure` names fields that get a low confidence and the reason for it, and `page` is the text that clues come from.
    """
    serial = int.from_bytes(name.encode()) % 99_991
    usual = {"document_type": "invoice", "vendor_name": "Acme GmbH", "invoice_number": f"R-{serial}"}
    usual |= {"date": date(2025, 1, 9), "currency": "EUR", "total": Decimal(serial)}
    values = {field: value for field, value in (usual | values).items() if value is not None}
    row = result(name, values, day=day, reasons=[*reasons, *(f"low_confidence:{field}" for field in unsure)])
    fields = row.extraction.fields
    fields |= {field: value for field, value in values.items() if isinstance(value, FieldValue)}
    fields |= {field: replace(fields[field], confidence=0.4) for field in unsure}
    clues = find_clues(document(page or "Invoice"), row.extraction)
    return replace(row, clues=replace(clues, is_scanned=not is_pdf))


def as_read(text, value=None, origin="read"):
    return FieldValue(text, value, origin, 0.95, 1, (0.1, 0.2, 0.3, 0.4))


def clerk(dest):
    return Reviewer("ana", open_store(str(dest)), FIELDS)


def confirm(dest, row, **changes):
    """With every value, as the review page does. Returns the decision's id."""
    shown = {name: found.value for name, found in row.extraction.fields.items() if found}
    return clerk(dest).correct(subject(row), shown | changes, confirm=True)


def books(dest):
    """Every row that counts by its document's name, with its `view`, its `reasons` and its bare values."""
    values = ", ".join(f"fields.{name}.value AS {name}" for name in VALUES)
    sql = f"""SELECT document, view, review_reasons AS reasons, review_notes AS notes, vendor_id, copies, remembered,
        related, duplicate_of.document AS duplicate_of, fields, {values} FROM _readings"""
    return {row["document"]: row for row in query(dest, sql).to_pylist(maps_as_pydicts="strict")}


def column(rows, name):
    """Without the rows in which it is empty."""
    return {document: row[name] for document, row in rows.items() if row[name]}
