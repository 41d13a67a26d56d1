"""Lays what an e-invoice's XML states over what the model made of its pages, and compares the two."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal

from pipeline.core.e_invoice import EInvoice
from pipeline.core.fields import Extraction, Field, FieldType, FieldValue, Value
from pipeline.core.text import DocumentText
from pipeline.documents.einvoice.sheet import lay_out
from pipeline.documents.einvoice.spelling import date_of, number_of
from pipeline.extraction.exact.printed import Place, Printed, is_same
from pipeline.extraction.extractor import Extractor
from pipeline.extraction.invoices.arithmetic import SUM, amount_of
from pipeline.extraction.invoices.checks import failed_checks
from pipeline.extraction.invoices.required import TYPE
from pipeline.extraction.notes import with_notes, without_reasons
from pipeline.values.conventions import Conventions
from pipeline.values.parsing import parse_field

XML_MISMATCH = "xml_mismatch"
SINGLE = frozenset(
    {
        *(TYPE, "invoice_number", "po_number", "payment_reference", "payment_terms", "iban", "currency"),
        *(f"{role}_{name}" for role in ("vendor", "customer") for name in ("name", "address", "tax_id")),
        *("date", "due_date", "period_start", "period_end", *SUM, "discount", "shipping", "amount_due"),
    }
)
PATHS = SINGLE | {
    *(f"taxes.{name}" for name in ("rate", "base", "amount")),
    *(f"items.{name}" for name in ("description", "code", "quantity", "unit", "unit_price", "tax_rate", "amount")),
}
"""The fields that an e-invoice can state."""

_PLAUSIBLE, _PLAIN = 0.3, 0.8
_Row = dict[str, FieldValue | None]


def is_bare(text: DocumentText) -> bool:
    """Whether its pages are only a sheet that was drawn from the XML."""
    return text.e_invoice is not None and text.pages[0].is_typeset


def needs_model(text: DocumentText, extractor: Extractor) -> bool:
    """A bare XML does only for fields that a user has trained."""
    manifest = extractor.manifest
    return not is_bare(text) or manifest.links or any(field.path not in PATHS for field in manifest.schema_fields)


def is_beside_the_point(check: str, extraction: Extraction) -> bool:
    """Whether a failed check only looks for a misreading, of values that were not read."""
    if check == "items_mismatch":
        return all(_is_stated(row.get("amount")) for row in extraction.groups["items"])
    return check == "tax_id_mismatch" and _is_stated(extraction.fields["vendor_tax_id"])


def pages_with_xml(file: DocumentText, first: int, last: int) -> DocumentText:
    """Of a file that a reviewer has split, the XML goes with the first page that prints its number."""
    text = file.part(first, last)
    if file.e_invoice and not text.e_invoice and not is_bare(file):
        place = Printed(file).find(FieldType.IDENTIFIER, file.e_invoice.fields.get("invoice_number") or "")
        if first <= (place[0] if place else 1) <= last:
            return replace(text, e_invoice=file.e_invoice)
    return text


def apply_e_invoice(invoice: EInvoice, text: DocumentText, read: Extraction | None, extractor: Extractor) -> Extraction:
    """`read` is the model's reading of the pages. It fills what the XML is silent on."""
    schema = extractor.manifest.schema_fields
    read = read or Extraction({})
    stated = _Stated(invoice, text, read)
    fields = {field.name: stated.single(field) for field in schema if not field.group}
    groups = {
        group: stated.rows(group, [field for field in schema if field.group == group])
        for group in dict.fromkeys(field.group for field in schema if field.group)
    }
    extraction = replace(read, fields=fields, groups=groups, rivals=stated.rivals)
    if not stated.filled:  # A model whose fields have other names.
        return read
    extraction = without_reasons(extraction, stated.settles)
    failed = failed_checks(Extraction({name: found for name, found in fields.items() if _is_stated(found)}))
    notes = {reason: note for reason, note in failed.items() if not is_beside_the_point(reason, extraction)}
    notes |= dict(_gaps(extraction, read, extractor))
    if invoice.type_doubt and TYPE in fields:
        notes[f"low_confidence:{TYPE}"] = invoice.type_doubt
    if differences := [] if is_bare(text) else list(_differences(invoice, stated.printed, read)):
        notes[XML_MISMATCH] = " ".join(differences)
    return with_notes(extraction, notes)


class _Stated:
    """Gives each field its value, and notes which ones the XML has settled."""

    def __init__(self, invoice: EInvoice, text: DocumentText, read: Extraction) -> None:
        self._invoice, self._read, self._is_bare = invoice, read, is_bare(text)
        self.printed = Printed(text)
        self._places: Mapping[Hashable, Place] = {}
        if self._is_bare:
            places = lay_out(invoice).places.items()
            self._places = {key: (page + 1, text.pages[0].displayed(box)) for key, (page, box) in places}
        self._texts = dict(invoice.fields)
        if not self._is_bare and len(invoice.accounts) > 1:
            self._texts["iban"] = next(filter(self.printed.shows_account, invoice.accounts), invoice.accounts[0])
        # The page's other amounts are no better than its total, and take their sign from the page's type.
        self._has_same_total = amount_of(read.fields.get("total")) == number_of(invoice.fields.get("total"))
        self.filled: set[str] = set()
        self.rivals = dict(read.rivals)

    def settles(self, reason: str) -> bool:
        """Whether a reason of the page's reading no longer holds."""
        kind, _, path = reason.partition(":")
        if path:
            return path in self.filled or (self._is_bare and path in PATHS)
        return kind != "several_accounts" or self._is_bare

    def single(self, field: Field) -> FieldValue | None:
        read = self._read.fields.get(field.name)
        if field.name not in self._texts:
            return read if self._stands(field) else None
        self.filled.add(field.name)
        self.rivals.pop(field.name, None)
        if (text := self._texts[field.name]) is None:
            return None
        found = self._value(field, text, field.name)
        if field.name == TYPE:
            return replace(found, confidence=0.45) if self._invoice.type_doubt else found
        if self._is_bare:
            return found
        if read and not is_same(found, read, field.type):
            self.rivals[field.name] = (read,)
        return self.printed.placed(found, field.type, read)

    def rows(self, group: str, members: list[Field]) -> list[_Row]:
        read = self._read.groups.get(group, [])
        if group not in self._invoice.groups or any(field.path not in PATHS for field in members):
            return read if all(map(self._stands, members)) else []
        self.filled.update(field.path for field in members)
        by_amount: dict[Decimal, list[_Row]] = {}
        for row in reversed(read):
            by_amount.setdefault(abs(amount_of(row.get("amount")) or Decimal(0)), []).append(row)
        rows = []
        for number, texts in enumerate(self._invoice.groups[group]):
            twins = by_amount.get(abs(number_of(texts.get("amount")) or Decimal(0)))
            twin = twins.pop() if twins and not self._is_bare else {}
            rows.append({f.name: self._cell(f, texts.get(f.name), number, twin.get(f.name)) for f in members})
        return rows

    def _stands(self, field: Field) -> bool:
        """Whether the model's value counts, for a field on which the XML is silent."""
        if field.path not in PATHS:
            return True
        return not self._is_bare and (field.type is not FieldType.AMOUNT or self._has_same_total)

    def _cell(self, field: Field, text: str | None, number: int, read: FieldValue | None) -> FieldValue | None:
        if text is None:
            return None
        found = self._value(field, text, (field.group, number, field.name))
        return replace(found, page=read.page, box=read.box) if read and is_same(found, read, field.type) else found

    def _value(self, field: Field, text: str, key: Hashable) -> FieldValue:
        value: Value | None
        match field.type:
            case FieldType.AMOUNT:
                value = number_of(text)
            case FieldType.DATE:
                value = date_of(text)
            case FieldType.CURRENCY:
                value = text.upper() if len(text) == 3 and text.isascii() and text.isalpha() else None
            case _:
                value = parse_field(field, text, Conventions())
        return FieldValue(text, value, "xml", 1.0, *self._places.get(key, (None, None)))


def _is_stated(found: FieldValue | None) -> bool:
    return found is not None and found.origin == "xml"


def _gaps(extraction: Extraction, read: Extraction, extractor: Extractor) -> Iterator[tuple[str, str]]:
    """The required values that the XML misspells or lacks. One that only the page gives must be plain there."""
    for entry, needs_value in extractor.requirements.of(extraction):
        rows = extraction.groups[entry.group] if entry.group else [extraction.fields]
        path = entry.field.path
        for found in (row[entry.name] for row in rows):
            if found and found.value is None:
                yield f"ambiguous:{path}", f"{found.text} has no single reading."
            elif entry.group or path not in PATHS or _is_stated(found):
                continue
            elif found is None and needs_value:
                yield f"missing:{path}", "The XML gives no value."
            elif found and found.confidence < _PLAIN:
                yield f"low_confidence:{path}", f"The XML gives no value, and the page's has {found.confidence:.0%}."


def _differences(invoice: EInvoice, printed: Printed, read: Extraction) -> Iterator[str]:
    """A page that the model has merely misread is no contradiction."""
    total, found = number_of(invoice.fields.get("total")), read.fields.get("total")
    if total is not None and found and (shown := amount_of(found)) is not None and shown != total:
        amounts = (number_of(invoice.fields.get(name)) for name in (*SUM, "amount_due"))
        is_known = abs(shown) in {abs(amount) for amount in amounts if amount is not None}
        is_absent = not printed.find(FieldType.AMOUNT, total)
        is_plain = found.confidence >= _PLAIN and (shown == -total or not is_known)
        due = number_of(invoice.fields.get("amount_due"))
        if is_plain or (is_absent and found.confidence >= _PLAUSIBLE and shown != due):
            yield f"The page shows a total of {shown}, and its XML {total}."
    if others := [iban for iban in printed.other_accounts(invoice.accounts) if iban not in invoice.debited_accounts]:
        yield f"The page names the account {others[0]}, and its XML {invoice.accounts[0]}."
