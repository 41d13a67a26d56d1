"""What an invoice's own numbers say about the values chosen. Checks apply to fields with the bundled names."""

from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal

from pipeline.core.fields import Extraction
from pipeline.extraction.invoices.adjustments import Adjustments
from pipeline.extraction.invoices.arithmetic import (
    NO_ADJUSTMENTS,
    SUM,
    ZERO,
    Arithmetic,
    amount_of,
    column,
    printed_rates,
)
from pipeline.values.identifiers import IBAN_FIELDS, TAX_NUMBER_FIELDS, is_iban, tax_number_holds

FAR_AHEAD = timedelta(days=90)


def failed_checks(extraction: Extraction, adjustments: Adjustments = NO_ADJUSTMENTS) -> dict[str, str]:
    """By reason, a sentence that says what is wrong."""
    arithmetic = Arithmetic.of(extraction, adjustments)
    return dict([*_sums(extraction, arithmetic), *_dates(extraction), *_check_digits(extraction)])


def proven_fields(extraction: Extraction, adjustments: Adjustments) -> set[str]:
    """The single fields that take part in a check that passes, and that wrong values would seldom pass."""
    arithmetic, fields = Arithmetic.of(extraction, adjustments), extraction.fields
    subtotal, tax, total = (amount_of(fields.get(name)) or ZERO for name in SUM)
    proven = {name for name in IBAN_FIELDS if (found := fields.get(name)) and is_iban(found.text)}
    proven |= {name for name in TAX_NUMBER_FIELDS if (found := fields.get(name)) and tax_number_holds(found.text)}
    if subtotal and total and subtotal != total and arithmetic.leads_to(subtotal + tax, total):
        proven.update(SUM)
    if arithmetic.is_tax_on(tax, total - tax, printed_rates(extraction.groups)):
        proven.update(["tax", "total"])
    if len(items := column(extraction.groups.get("items", ()), "amount")) > 1:
        nets = {("subtotal",): subtotal, ("total",): total, ("tax", "total"): total - tax}
        proven.update(name for names, net in nets.items() if net == sum(items) for name in names)
    return proven


def item_sums(extraction: Extraction) -> list[Decimal]:
    """What the items may add up to: they are printed net or gross."""
    subtotal, tax, total = (amount_of(extraction.fields.get(name)) for name in SUM)
    return [each for each in (subtotal, total, total and tax and total - tax) if each]


def _sums(extraction: Extraction, arithmetic: Arithmetic) -> Iterator[tuple[str, str]]:
    subtotal, tax, total = (amount_of(extraction.fields.get(name)) for name in SUM)
    if subtotal is not None and total is not None and (tax is not None or "tax" in extraction.fields):
        gross = subtotal + (tax or ZERO)
        is_included = tax and arithmetic.is_tax_on(tax, subtotal - tax, printed_rates(extraction.groups))
        if not (arithmetic.leads_to(gross, total) or (is_included and arithmetic.leads_to(subtotal, total))):
            made = f"The subtotal is {gross} with no tax" if tax is None else f"Subtotal and tax make {gross}"
            yield "sum_mismatch", f"{made}, and the total is {total}: {abs(total - gross)} apart."
    items, sums = column(extraction.groups.get("items", ()), "amount"), item_sums(extraction)
    if items and sums and not any(arithmetic.leads_to(sum(items, ZERO), each) for each in sums):
        yield "items_mismatch", f"The items make {sum(items)}, and not {sums[0]}: {abs(sums[0] - sum(items))} apart."


def _dates(extraction: Extraction) -> Iterator[tuple[str, str]]:
    issued, due = (found and found.value for found in map(extraction.fields.get, ("date", "due_date")))
    if isinstance(issued, date):
        if isinstance(due, date) and due < issued:
            yield "due_before_date", f"It is due on {due}, before its date, {issued}."
        if issued > date.today() + FAR_AHEAD:
            yield "future_date", f"Its date, {issued}, is more than {FAR_AHEAD.days} days ahead."


def _check_digits(extraction: Extraction) -> Iterator[tuple[str, str]]:
    if (iban := extraction.fields.get("iban")) and not is_iban(iban.text):
        yield "iban_mismatch", f"The check digits of {iban.text} are wrong."
    if (number := extraction.fields.get("vendor_tax_id")) and tax_number_holds(number.text) is False:
        yield "tax_id_mismatch", f"The check digits of {number.text} are wrong."
