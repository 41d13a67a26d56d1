"""The fields that must be right for a row to be cleared."""

from collections.abc import Sequence
from typing import NamedTuple

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Extraction
from pipeline.extraction.invoices.titles import LOOK_ALIKES
from pipeline.models.manifest import Manifest, ModelField

TYPE = "document_type"
_NOT_BOOKED = {
    *("vendor_address", "vendor_tax_id", "customer_name", "customer_address", "customer_tax_id", "po_number"),
    *("due_date", "period_start", "period_end", "payment_terms", "payment_reference", "iban"),
    *("subtotal", "discount", "shipping", "amount_due"),
}
"""The bundled model's single fields that an entry in the books can do without."""
_ALWAYS_PRINTED = {"vendor_name", "invoice_number", "date", "currency", "total"}


class Required(NamedTuple):
    entry: ModelField
    needs_value: bool
    """Or else it may be empty, if the document surely lacks it."""


class Requirements:
    """By default: type, vendor, number, date, currency, total and tax, and the fields that a user has added."""

    def __init__(self, manifest: Manifest, named: Sequence[str] | None = None) -> None:
        self._fields, self._is_default = manifest.fields, named is None
        if named is None:
            single = (entry for entry in manifest.fields if not entry.group)
            self._entries = [entry for entry in single if entry.expected or entry.name not in _NOT_BOOKED]
            return
        names = [{entry.field.path, entry.group} for entry in manifest.fields]
        if unknown := set(named).difference(*names):
            known = ", ".join(dict.fromkeys(entry.group or entry.name for entry in manifest.fields))
            raise TcpnError(f"The model has no field {', '.join(sorted(unknown))} to require. It has {known}.")
        self._entries = [entry for entry, own in zip(manifest.fields, names, strict=True) if own.intersection(named)]

    def of(self, extraction: Extraction) -> list[Required]:
        """A receipt needs no number, and what is not to be booked needs only its type."""
        kind, entries = extraction.fields.get(TYPE), self._entries
        if kind and kind.value in LOOK_ALIKES:
            entries = [entry for entry in self._fields if entry.name == TYPE]
        elif kind and kind.value == "receipt" and self._is_default:
            entries = [entry for entry in entries if entry.name != "invoice_number"]
        return [Required(entry, self._needs_value(entry)) for entry in entries]

    def _needs_value(self, entry: ModelField) -> bool:
        if self._is_default:
            return not entry.optional and (entry.expected or entry.name in _ALWAYS_PRINTED)
        return entry.name != "tax"
