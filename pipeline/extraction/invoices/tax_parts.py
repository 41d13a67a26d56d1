"""Adds up a tax that is printed only in parts, such as CGST and SGST, or VAT at two rates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from pipeline.core.fields import Extraction, FieldValue
from pipeline.extraction.invoices.checks import ROUNDING, amount_of

_CENT = Decimal("0.01")


def derive_tax(extraction: Extraction) -> Extraction:
    """Only where the sum of the `taxes` leads to the total, and the tax that was read does not."""
    fields, rows = extraction.fields, extraction.groups.get("taxes", [])
    parts = [part for row in rows if (part := row.get("amount")) and amount_of(part)]
    total, read = fields.get("total"), amount_of(fields.get("tax"))
    gross = amount_of(total)
    if "tax" not in fields or len(parts) < 2 or total is None or gross is None:
        return extraction
    amounts = [amount_of(part) or Decimal(0) for part in parts]
    tax = sum(amounts, Decimal(0))
    nets = _nets(extraction, rows)

    def shortfall(amount: Decimal) -> Decimal:
        return min(abs(net + amount - gross) for net in nets)

    if not nets or (read is not None and (read == tax or shortfall(read) <= ROUNDING)):
        return extraction
    is_rounded_off = gross % 1 == 0 and shortfall(tax) < 1 and all(_fits_rate(row, nets) for row in rows)
    if shortfall(tax) > _CENT * len(parts) and not is_rounded_off:
        return extraction
    # Wrong parts seldom add up, so the sum is as sure as the total that it leads to.
    derived = FieldValue(f"{tax:f}", tax, "derived", total.confidence, parts[0].page, None)
    if boxes := [part.box for part in parts if part.box and part.page == derived.page]:
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        derived = replace(derived, box=(min(lefts), min(tops), max(rights), max(bottoms)))
    return replace(extraction, fields=fields | {"tax": derived})


def _fits_rate(row: Mapping[str, FieldValue | None], nets: list[Decimal]) -> bool:
    rate, base, amount = (amount_of(row.get(name)) for name in ("rate", "base", "amount"))
    if rate is None or amount is None:
        return False
    return any(abs(net * rate / 100 - amount) <= _CENT for net in ([base] if base else nets))


def _nets(extraction: Extraction, rows: Sequence[Mapping[str, FieldValue | None]]) -> list[Decimal]:
    """What the net sum may be: the subtotal, the taxes' bases together, or the items together."""
    columns = (
        [extraction.fields.get("subtotal")],
        [row.get("base") for row in rows],
        [row.get("amount") for row in extraction.groups.get("items", [])],
    )
    sums = (sum(filter(None, map(amount_of, column)), Decimal(0)) for column in columns)
    return [net for net in sums if net]
