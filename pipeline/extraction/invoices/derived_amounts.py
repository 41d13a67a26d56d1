"""Amounts that a document prints only in parts, such as a tax as CGST and SGST."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from pipeline.core.fields import Extraction, FieldValue
from pipeline.extraction.invoices.adjustments import Adjustments
from pipeline.extraction.invoices.arithmetic import SUM, ZERO, Arithmetic, amount_of, column


def derive_amounts(extraction: Extraction, adjustments: Adjustments) -> Extraction:
    arithmetic = Arithmetic.of(extraction, adjustments)
    for derive in (_tax, _subtotal, _total):
        extraction = replace(extraction, fields=extraction.fields | derive(extraction, arithmetic))
    return extraction


def _tax(extraction: Extraction, arithmetic: Arithmetic) -> dict[str, FieldValue]:
    """Only where the sum of the `taxes` leads to the total, and the tax that was read does not."""
    fields, rows = extraction.fields, extraction.groups.get("taxes", [])
    parts, total, read = _parts(extraction, "amount"), fields.get("total"), amount_of(fields.get("tax"))
    gross, tax = amount_of(total), sum(column(rows, "amount"), ZERO)
    sums = (amount_of(fields.get("subtotal")), sum(column(rows, "base"), ZERO), _items_sum(extraction))
    nets = [net for net in sums if net]
    if "tax" not in fields or not (parts and nets and total and gross) or read == tax:
        return {}
    if read is not None and any(arithmetic.leads_to(net + read, gross) for net in nets):
        return {}
    shortfall = min(abs(net + tax - gross) for net in nets)
    fit_rates = all(_fits_rate(row, [*nets, gross - tax], arithmetic) for row in rows)
    is_rounded_off = gross % 1 == 0 and shortfall < 1
    is_adjusted = is_rounded_off or any(arithmetic.leads_to(net + tax, gross) for net in nets)
    if shortfall > arithmetic.minor_unit * len(parts) and not (is_adjusted and fit_rates):
        return {}
    return {"tax": _summed(tax, parts, total)}


def _subtotal(extraction: Extraction, arithmetic: Arithmetic) -> dict[str, FieldValue]:
    """The bases of several rates or two sections' sums, where they lead to the total and what was read does not."""
    subtotal, _, total = (extraction.fields.get(name) for name in SUM)
    read, tax, gross = (amount_of(extraction.fields.get(name)) for name in SUM)
    if "subtotal" not in extraction.fields or not (tax and gross and total):
        return {}
    if read and arithmetic.leads_to(read + tax, gross):
        return {}
    sections = ([subtotal, rival] for rival in extraction.rivals.get("subtotal", ()) if subtotal and amount_of(rival))
    for parts in (_parts(extraction, "base"), *sections):
        net = sum((amount_of(part) or ZERO for part in parts), ZERO)
        if len(parts) > 1 and arithmetic.agree(net + tax, gross):
            return {"subtotal": _summed(net, parts, total)}
    return {}


def _total(extraction: Extraction, arithmetic: Arithmetic) -> dict[str, FieldValue]:
    """Where withheld tax or a prepayment is taken off before any total is printed, what is printed is only due."""
    subtotal, tax, read = (extraction.fields.get(name) for name in SUM)
    if not (subtotal and tax and read and (net := amount_of(subtotal)) and (due := amount_of(read))):
        return {}
    gross = net + (amount_of(tax) or ZERO)
    if gross == net or arithmetic.leads_to(gross, due) or not arithmetic.settles(gross, due):
        return {}
    surest = max(subtotal, tax, key=lambda found: found.confidence)
    return {"total": _summed(gross, [subtotal, tax], surest)} | (
        {"amount_due": read} if extraction.fields.get("amount_due", read) is None else {}
    )


def _parts(extraction: Extraction, name: str) -> list[FieldValue]:
    return [part for row in extraction.groups.get("taxes", []) if (part := row.get(name)) and amount_of(part)]


def _items_sum(extraction: Extraction) -> Decimal:
    return sum(column(extraction.groups.get("items", []), "amount"), ZERO)


def _summed(amount: Decimal, parts: Sequence[FieldValue], proof: FieldValue) -> FieldValue:
    """Wrong parts seldom add up, so a sum is as sure as the value that it agrees with."""
    derived = FieldValue(f"{amount:f}", amount, "derived", proof.confidence, parts[0].page, None)
    if boxes := [part.box for part in parts if part.box and part.page == derived.page]:
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return replace(derived, box=(min(lefts), min(tops), max(rights), max(bottoms)))
    return derived


def _fits_rate(row: Mapping[str, FieldValue | None], nets: list[Decimal], arithmetic: Arithmetic) -> bool:
    rate, base, amount = (amount_of(row.get(name)) for name in ("rate", "base", "amount"))
    if rate is None or amount is None:
        return False
    return not amount or any(arithmetic.is_tax_on(amount, net, [rate]) for net in ([base] if base else nets))
