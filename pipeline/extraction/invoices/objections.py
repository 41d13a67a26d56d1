"""Which failed checks hold up a row, and which only cast doubt on a value that was hard to read."""

from dataclasses import replace

from pipeline.core.fields import Extraction
from pipeline.core.text import DocumentText
from pipeline.extraction.invoices.accounts import several_accounts
from pipeline.extraction.invoices.adjustments import Adjustments
from pipeline.extraction.invoices.checks import failed_checks
from pipeline.extraction.invoices.items import DOUBTED, are_sure, settle_items
from pipeline.extraction.invoices.partial_sums import is_partial_sum
from pipeline.extraction.invoices.required import TYPE
from pipeline.extraction.invoices.titles import LOOK_ALIKES

_SUSPECTS = {"sum_mismatch": "subtotal", "due_before_date": "due_date", "tax_id_mismatch": "vendor_tax_id"}
_WELL_READ = 0.8


def raise_objections(extraction: Extraction, adjustments: Adjustments, text: DocumentText) -> Extraction:
    """With its line items settled, and the failed checks as its `review_notes`."""
    settled = settle_items(extraction, adjustments)
    if (kind := extraction.fields.get(TYPE)) and kind.value in LOOK_ALIKES:
        return settled
    failed, fields = failed_checks(settled, adjustments), dict(settled.fields)
    if not are_sure(extraction):
        failed.pop("items_mismatch", None)
    for reason, name in _SUSPECTS.items():
        if reason in failed and (found := fields[name]) and found.confidence < _WELL_READ:
            fields[name] = replace(found, confidence=min(found.confidence, DOUBTED))
            del failed[reason]
    if (total := fields.get("total")) and total.origin != "derived" and is_partial_sum(total, text):
        fields["total"] = replace(total, confidence=min(total.confidence, DOUBTED))
    return replace(settled, fields=fields, review_notes=failed | several_accounts(text))
