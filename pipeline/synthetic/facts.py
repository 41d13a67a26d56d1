"""What a heading says about the document itself: its title, numbers and dates."""

from pipeline.synthetic.draft import Draft
from pipeline.synthetic.links import Pair
from pipeline.synthetic.trades import trade_facts

_REFERENCES = {
    "customer_number": 0.45,
    "delivery_date": 0.3,
    "order_date": 0.12,
    "period": 0.15,
    "reference": 0.25,
    "delivery_number": 0.12,
    "contact": 0.18,
    "terms": 0.2,
    "payment": 0.1,
    "your_tax_id": 0.08,
    "vendor_tax_id": 0.08,
    "currency": 0.12,
    "page": 0.12,
    "print_date": 0.02,
    "document_kind": 0.04,
}
_OF_ANY_LETTER = ("customer_number", "reference", "contact", "vendor_tax_id", "page")
_MENTIONED = {"quote_number": 0.4, "confirmation_number": 0.4, "delivery_number": 0.4, "pro_forma_number": 0.08}


def fact_keys(draft: Draft, stated: str = "") -> list[str]:
    """The keys of the heading's pairs, without most of what the title has stated."""
    dice, genre = draft.dice, draft.genre
    keys = dice.some({key: 0.15 if f"\x01{key}\x02" in stated else chance for key, chance in genre.facts.items()})
    if dice.chance(0.3):
        keys = dice.shuffled(keys)
    chances = _REFERENCES if genre.body == "sale" else {key: _REFERENCES[key] for key in _OF_ANY_LETTER}
    extra = dice.some(chances, draft.wordiness) + dice.some(_MENTIONED, draft.has("mentions"))
    if genre.body == "sale" and draft.trade in ("utility", "telecom", "stay"):
        extra += dice.some({"period": 0.7, f"{draft.trade}_number": 0.8})
    extra += dice.some({"status": 0.5, "payment": 0.5}, draft.has("paid invoice"))
    for key in extra:
        if key not in keys and key not in genre.captions.values():
            keys.insert(dice.choice([len(keys), dice.randint(0, len(keys))]), key)
    if "period" in keys and dice.chance(0.15):
        keys[keys.index("period") : keys.index("period") + 1] = "period_start", "period_end"
    return keys + ["due"] * (genre.name == "invoice" and dice.chance(0.12))


def facts(draft: Draft, stated: str = "") -> list[Pair]:
    pairs = [draft.pair(key) for key in fact_keys(draft, stated)]
    return pairs + (trade_facts(draft) if draft.has("hotel folio", "legal bill") else [])


def headline(draft: Draft) -> str:
    dice = draft.dice
    if draft.genre.name == "invoice" and dice.chance(0.06):
        return ""
    title = draft.sentence("headline") if dice.chance(0.55 if draft.report else 0.34) else draft.title()
    if "\x01" not in title and dice.chance(0.09):
        title += f"\n{dice.choice(['', '#', '# '])}{draft.value('invoice_number')}"
    return title + ("\n" + draft.words.any("copy") if dice.chance(0.05) else "")
