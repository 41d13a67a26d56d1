"""The chance that a page starts a new document, given the pages of the one before it."""

import math
from collections.abc import Sequence

from pipeline.core.fields import FieldType
from pipeline.extraction.splitting.pages import PageFacts
from pipeline.values.parsing import readings, text_key

WEIGHTS = {
    "bias": -1.75,
    "title": -0.28,
    "numbered first": 1.49,
    "numbered later": -0.51,
    "after a last page": -0.19,
    "pages are lacking": 0.02,
    "sum is carried over": -0.63,
    "after a total": 1.99,
    "same number": -2.15,
    "shows the old number": -1.70,
    "new number": 2.03,
    "lacks the old number": -0.07,
    "date": 0.14,
    "new date": 0.27,
    "vendor": 0.49,
    "new vendor": 0.45,
    "total": -0.88,
    "shows the old total": 0.55,
    "is no business document": -1.06,
    "shares long numbers": -1.65,
    "rival number": 2.71,
    "rival total": 2.59,
    "heading of a stranger": 1.97,
    "only repeats the total": -0.20,
    "no date in sight": -0.77,
    "title after a title": 0.76,
}
"""Of a logistic regression. `python -m benchmarks.batches DATA --fit` prints them."""
_SURE = 0.8


def start_chance(before: Sequence[PageFacts], page: PageFacts) -> float:
    if not may_start(before, page):
        return 0.0
    odds = sum(WEIGHTS[name] * amount for name, amount in evidence(before, page).items())
    return 1 / (1 + math.exp(-odds))


def may_start(before: Sequence[PageFacts], page: PageFacts) -> bool:
    """The quick tests, which spare most later pages of a single invoice a second pass of the model."""
    own, last = page.number, before[-1].number
    if own and own.number > 1 and not (last and last.is_last):
        return False
    if not (page.titles or page.has_amount or own) or page.is_terms or page.is_payment_slip:
        return False
    if len(before) > 2 and not (page.titles or own or page.has_date):
        return False
    number = before[0].read("invoice_number")
    if not (page.titles or own) and number.chance > _SURE and page.shows(number.text):
        return False
    return not page.is_delivery_note


def evidence(before: Sequence[PageFacts], page: PageFacts) -> dict[str, float]:
    """Each from 0 to 1. Of the document so far, the model reads only the first and the last page."""
    first, last = before[0], before[-1]
    number, date, vendor, total = map(page.read, ("invoice_number", "date", "vendor_name", "total"))
    old_number, old_date, old_vendor, old_total = map(first.read, ("invoice_number", "date", "vendor_name", "total"))
    is_same_number = text_key(number.text) == text_key(old_number.text) or (
        first.shows(number.text) and page.shows(old_number.text)
    )
    is_new_number = not any(each.shows(number.text) for each in (first, last)) and not is_same_number
    shared = _shared_codes(first, page)
    is_same_date = not readings(FieldType.DATE, date.text).isdisjoint(readings(FieldType.DATE, old_date.text))
    is_same_vendor = page.shows(old_vendor.text) or first.shows(vendor.text)
    ends = [each for each in before if each.has_amount][-1:]
    return {
        "bias": 1,
        "title": bool(page.titles),
        "numbered first": bool(page.number and page.number.number == 1),
        "numbered later": bool(page.number and page.number.number > 1),
        "after a last page": bool(last.number and last.number.is_last),
        "pages are lacking": bool(last.number and last.number.number < (last.number.out_of or 0)),
        "sum is carried over": page.is_carried_to or last.goes_on,
        "after a total": max(each.read("total").chance for each in (first, *ends)),
        "same number": number.chance * old_number.chance * is_same_number,
        "shows the old number": old_number.chance * page.shows(old_number.text),
        "new number": number.chance * is_new_number,
        "lacks the old number": old_number.chance * (not page.shows(old_number.text)),
        "date": date.chance,
        "new date": date.chance * old_date.chance * (not is_same_date),
        "vendor": vendor.chance,
        "new vendor": max(vendor.chance, old_vendor.chance) * (not is_same_vendor),
        "total": total.chance,
        "shows the old total": old_total.chance * page.shows(old_total.text),
        "is no business document": page.type_chance("other"),
        "shares long numbers": shared,
        "rival number": number.chance * old_number.chance * is_new_number,
        "rival total": total.chance * old_total.chance * (not page.shows(old_total.text)),
        "heading of a stranger": min(vendor.chance, date.chance) * (not is_same_vendor) * (1 - shared),
        "only repeats the total": old_total.chance
        * page.shows(old_total.text)
        * (1 - number.chance)
        * (not page.titles),
        "no date in sight": not page.has_date,
        "title after a title": bool(page.titles and first.titles),
    }


def _shared_codes(first: PageFacts, page: PageFacts) -> float:
    """Long numbers that both print, such as an account or a telephone number, tell of one sender."""
    shared = sum(len(word) >= 6 and not word.isalpha() for word in first.words & page.words)
    return min(shared, 2) / 2
