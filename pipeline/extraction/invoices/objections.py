"""The failed checks that hold up a row."""

from pipeline.core.fields import Extraction
from pipeline.core.text import DocumentText
from pipeline.extraction.invoices.accounts import several_accounts
from pipeline.extraction.invoices.adjustments import Adjustments
from pipeline.extraction.invoices.checks import failed_checks
from pipeline.extraction.invoices.items import are_sure, settle_items
from pipeline.extraction.invoices.required import TYPE
from pipeline.extraction.invoices.titles import LOOK_ALIKES


def objections(extraction: Extraction, adjustments: Adjustments, text: DocumentText) -> dict[str, str]:
    """By reason, a sentence. Items that were hard to read say nothing against the total, and are marked instead."""
    if (kind := extraction.fields.get(TYPE)) and kind.value in LOOK_ALIKES:
        return {}
    failed = failed_checks(settle_items(extraction, adjustments), adjustments)
    if not are_sure(extraction):
        failed.pop("items_mismatch", None)
    return failed | several_accounts(text)
