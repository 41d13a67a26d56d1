"""What the arithmetic says about line items."""

from dataclasses import replace
from decimal import Decimal

from pipeline.core.fields import Extraction, FieldValue
from pipeline.extraction.invoices.adjustments import Adjustments
from pipeline.extraction.invoices.arithmetic import ZERO, Arithmetic, amount_of, column
from pipeline.extraction.invoices.checks import item_sums

Row = dict[str, FieldValue | None]

PROVEN, DOUBTED = 0.95, 0.45
"""The least confidence of an amount that a sum or a product proves, and the most of one in a sum that fails."""
_PRODUCT = ("quantity", "unit_price", "amount")


def settle_items(extraction: Extraction, adjustments: Adjustments) -> Extraction:
    """Drops a row that is one too many for the sum, and lets sum and products raise or lower confidences."""
    rows, sums = extraction.groups.get("items", []), item_sums(extraction)
    if not column(rows, "amount"):
        return extraction
    arithmetic = Arithmetic.of(extraction, adjustments)
    if not any(arithmetic.leads_to(_sum(rows), each) for each in sums):
        rows = _without_surplus(rows, sums)
    is_proven = _sum(rows) in sums
    fails = bool(sums) and not any(arithmetic.leads_to(_sum(rows), each) for each in sums)
    settled = [_weighed(row, arithmetic, is_proven, fails) for row in rows]
    return replace(extraction, groups=extraction.groups | {"items": settled})


def are_sure(extraction: Extraction) -> bool:
    """Whether every item's amount is, so that a sum that fails speaks against the document and not the reading."""
    amounts = [row.get("amount") for row in extraction.groups.get("items", [])]
    return all(found and found.confidence >= PROVEN for found in amounts)


def _sum(rows: list[Row]) -> Decimal:
    return sum(column(rows, "amount"), ZERO)


def _without_surplus(rows: list[Row], sums: list[Decimal]) -> list[Row]:
    """A sum or a carried amount that was taken for an item has no quantity and price."""
    surpluses = {_sum(rows) - each for each in sums}
    suspects = [row for row in rows if amount_of(row.get("amount")) in surpluses and not row.get("unit_price")]
    return [row for row in rows if row is not suspects[0]] if len(suspects) == 1 < len(rows) else rows


def _weighed(row: Row, arithmetic: Arithmetic, is_proven: bool, fails: bool) -> Row:
    quantity, price, amount = (amount_of(row.get(name)) for name in _PRODUCT)
    multiplies = quantity and price and amount and abs(abs(quantity * price) - abs(amount)) <= arithmetic.minor_unit
    raised = _PRODUCT if multiplies else ("amount",) if is_proven else ()
    row = row | {
        name: replace(found, confidence=max(found.confidence, PROVEN)) for name in raised if (found := row[name])
    }
    if fails and (found := row.get("amount")):
        row["amount"] = replace(found, confidence=min(found.confidence, DOUBTED))
    return row
