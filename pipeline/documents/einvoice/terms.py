"""The business terms of EN 16931 that both syntaxes carry, as they are spelled. A missing one is empty."""

from dataclasses import dataclass
from typing import NamedTuple


class Party(NamedTuple):
    name: str
    address: str
    tax_id: str


class Charge(NamedTuple):
    """An allowance or a charge on the document as a whole."""

    is_charge: bool
    amount: str
    reason: str
    reason_code: str


class Item(NamedTuple):
    description: str
    code: str
    quantity: str
    unit: str
    price: str
    base_quantity: str
    """How many units the price is for."""
    tax_rate: str
    amount: str


class Tax(NamedTuple):
    rate: str
    base: str
    amount: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Terms:
    type_code: str
    is_credit_note: bool
    """By its syntax, whatever its type code."""
    seller: Party
    buyer: Party
    texts: dict[str, str]
    """By field name."""
    dates: dict[str, str]
    amounts: dict[str, str]
    line_total: str
    prepaid: str
    rounding: str
    accounts: list[str]
    debited_accounts: list[str]
    charges: list[Charge]
    taxes: list[Tax]
    items: list[Item]
    details: dict[str, list[str]]
    """By caption."""


def address(streets: list[str], postcode: str, city: str, region: str, country: str) -> str:
    """Empty if it has no more than a country, which is all that the smallest profiles give."""
    place = list(filter(None, (*streets, f"{postcode} {city}".strip(), region)))
    return ", ".join(filter(None, (*place, country))) if place else ""


def is_true(indicator: str) -> bool:
    return indicator.lower() in ("true", "1")
