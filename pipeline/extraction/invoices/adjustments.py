"""Printed amounts that stand between the lines' sum and what is to be paid, told by their captions."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from pipeline.core.fields import FieldType
from pipeline.core.text import DocumentText, Page
from pipeline.ocr.order import in_rows
from pipeline.values.amounts import find_numbers
from pipeline.values.conventions import Conventions
from pipeline.values.parsing import ascii_words, parse

_SETTLEMENT = re.compile(
    r"withh[eo]ld|retention|\btds\b|\bcis\b|einbehalt|abzugs?steuer|quellensteuer|retenue|retenc|irpf|\bisr\b|ritenuta"
    r"|inhouding|ingehouden|\br[ou]t.?avdrag|\bpaid\b|prepa|payments?\b|advance|less deposit|anzahlung|[bg]ezahlt"
    r"|abschla|vorauszahlung|acompte|\bregle|\bpaye\b|anticipo|a cuenta|pagad?t?o|acconto|adiantamento|betaald"
    r"|aanbetaling|voorschot|zaliczk|zaplacono|uhrazen|forskott|betalt|previous|brought forward|past due"
    r"|\b(?:saldo|solde)\b|saldovortrag"
)
_CHARGE = re.compile(
    r"shipping|freight|delivery|postage|carriage|handling|\bs ?& ?h\b|packag|insurance|versand|fracht|porto|verpackung"
    r"|\bport\b|frais|livraison|envio|portes|flete|frete|verzend|vracht|spedizion|tra[ns]+port|spese|dostaw|wysylk"
    r"|doprav|postovne|frakt|discount|\bdisc\b|rebate|coupon|voucher|promo|saving|rabat|nachlass|skonto|gutschein"
    r"|remise|escompte|reduction|des[ck]u?[eo]nto|\bdto\b|korting|sconto|sleva|diskon|round|\brnd\b|\badj|rund"
    r"|arrond|redond|afronding|zaokr|utjamning|pembulatan|servi[cz]|\bsvc\b|\bfees?\b|charge|levy|duty|gebuhr|zuschlag"
    r"|pauschale|recargo|toeslag|avgift|poplatek|oplata|bollo|timbre|deposit|pfand|consigne|\bpant\b|\btip\b|gratuity"
    r"|trinkgeld|pourboire|propina|fooi|mancia|gorjeta|napiwek|spropitne|dricks"
)
_LONGEST_CAPTION, _MOST = 60, 12


class Adjustments(NamedTuple):
    """Without their signs, which documents print as they like."""

    charges: tuple[Decimal, ...] = ()
    """Part of the total: shipping, discounts, fees, rounding and tips."""
    settlements: tuple[Decimal, ...] = ()
    """They lead from the total to the amount due: prepayments, withheld tax and previous balances."""


def find_adjustments(text: DocumentText, conventions: Conventions) -> Adjustments:
    """Of a long file, the last ones."""
    charges: list[Decimal] = []
    settlements: list[Decimal] = []
    for caption, number in (pair for page in text.pages for pair in captioned_numbers(page)):
        words = ascii_words(caption[-_LONGEST_CAPTION:])
        kind = settlements if _SETTLEMENT.search(words) else charges if _CHARGE.search(words) else None
        if kind is not None and isinstance(amount := parse(FieldType.AMOUNT, number, conventions), Decimal) and amount:
            kind.append(abs(amount))
    return Adjustments(tuple(charges[-_MOST:]), tuple(settlements[-_MOST:]))


def captioned_numbers(page: Page) -> Iterator[tuple[str, str]]:
    """The number that ends each row, and the text before it."""
    for row in in_rows(page.lines):
        joined = "   ".join(line.text for line in row)[-4 * _LONGEST_CAPTION :]
        if numbers := list(find_numbers(joined)):
            start, end = max(numbers, key=lambda place: (place[1], -place[0]))
            yield joined[:start], joined[start:end]
