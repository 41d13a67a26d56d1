"""One document's facts and house style, from which its blocks are written."""

from dataclasses import dataclass
from datetime import date, timedelta

from pipeline.synthetic.formats import Formats
from pipeline.synthetic.links import Linker, Pair
from pipeline.synthetic.parties import invent, make_party
from pipeline.synthetic.sale import make_sale
from pipeline.synthetic.typeset import Block, Font, mark
from pipeline.synthetic.wording import Dice, Wording, regions

_DAYS_BEFORE = {"delivery_date": 20, "order_date": 40, "original_date": 90, "print_date": -3}


@dataclass(frozen=True, slots=True)
class Sheet:
    width: float
    height: float
    content: Block


class Draft:
    def __init__(self, seed: int) -> None:
        self.dice = dice = Dice(seed)
        self.kind = dice.choices(["invoice", "credit note", "receipt", "other"], [64, 10, 20, 6])[0]
        self.till = till = self.kind == "receipt" and dice.chance(0.82)
        self.words = words = Wording(dice, self._region())
        self.links = Linker(words)
        self.formats = Formats(words)
        capitals = till and dice.chance(0.55)
        self.vendor = make_party(words, "shop" if till and dice.chance(0.6) else "company", capitals)
        abroad = Wording(dice, self._region()) if dice.chance(0.08) else words
        self.customer = make_party(abroad, "person" if dice.chance(0.3) else "company")
        self.date = date(2005, 1, 1) + timedelta(int(dice.triangular(0, 10000, 7000)))
        self.days = dice.choice([7, 10, 14, 14, 15, 21, 30, 30, 30, 45, 60])
        self.due_date = self.date + timedelta(self.days)
        self.number = self.formats.identifier(self.date.year, "invoice_prefix")
        self.po_number = self.formats.identifier(self.date.year, "order_prefix")
        trades = ["groceries", "dishes", "goods"] if till else ["goods", "services", "utility", "stay"]
        self.trade = dice.choices(trades, [5, 3, 2] if till else [44, 42, 10, 4])[0]
        count = dice.randint(9, 26) if dice.chance(0.04) else dice.favour([2, 1, 3, 4, 5, 6, 7])
        inclusive = dice.chance(float(words.usual("inclusive")) * (1 if till else 0.13))
        self.sign = -1 if self.kind == "credit note" and dice.chance(0.5) else 1
        self.sale = make_sale(words, self.formats, self.trade, count, inclusive, self.sign)
        face = dice.choices(["Helvetica", "Times-Roman", "Courier"], [35, 5, 60] if till else [70, 20, 10])[0]
        self.font = Font(face, dice.uniform(7.5, 9 if face == "Courier" else 11), dice.uniform(1.12, 1.5))
        self.wordiness = dice.uniform(0.35, 1.5)
        """Scales the chance of everything that a document can do without."""
        self.symbols = dice.chance(0.3 if till else 0.55)
        """Whether sums carry the currency."""
        self.report = not till and dice.chance(0.13)
        """Whether it is the plain print of an electronic invoice."""
        self.paid_total = self.sale.total
        """The total after any cash rounding."""
        self.total_is_due = False
        """Set once the total has been called the amount due, which rules out a prepayment."""
        self.ambiguous: set[str] = set()
        """Fields that stay unknown unless they are tagged somewhere."""

    def _region(self) -> str:
        return self.dice.choices(list(regions()), [float(region["weight"][0]) for region in regions().values()])[0]

    def maybe(self, probability: float) -> bool:
        return self.dice.chance(probability * self.wordiness)

    def value(self, key: str) -> str:
        """The tagged text of the fact that goes with a caption."""
        dice, formats, vendor = self.dice, self.formats, self.vendor
        own = {
            "invoice_number": self.number,
            "po_number": self.po_number,
            "vendor_name": vendor.name,
            "vendor_tax_id": vendor.tax_id,
            "customer_name": self.customer.name,
            "iban": vendor.iban,
            "currency": formats.code,
        }
        if key in own:
            return mark(key, own[key])
        if key in ("date", "due_date"):
            return formats.day(getattr(self, key), key)
        if key in _DAYS_BEFORE:
            return formats.day(self.date - timedelta(int(dice.random() ** 2 * _DAYS_BEFORE[key])))
        if key == "period":
            end = self.date - timedelta(dice.randint(0, 20))
            return f"{formats.day(end - timedelta(dice.choice([6, 30, 30, 364])))} - {formats.day(end)}"
        if key in ("email", "web"):
            return f"{self.words.any('mailbox')}@{vendor.domain}" if key == "email" else f"www.{vendor.domain}"
        if key in ("customer_tax_id", "your_tax_id"):
            return self.customer.tax_id
        if key == "customer_iban":
            return self.customer.iban
        if key == "document_kind":
            return self.title()
        if key == "time":
            return formats.time()
        if f"{key}_format" in self.words.options:
            return invent(self.words, f"{key}_format").replace("{days}", str(self.days))
        return formats.identifier(self.date.year)

    def label(self, key: str) -> str:
        """A caption, mostly in the words of this kind of document where it has its own."""
        own = f"{self.kind.split()[0]}_{key}"
        if self.kind != "invoice" and own in self.words.options and (self.kind == "other" or self.dice.chance(0.8)):
            return self.words.label(own)
        return self.words.label("vendor_tax_id" if key == "customer_tax_id" else key)

    def pair(self, key: str) -> Pair:
        if key == "tax_number":
            # A national tax number is a decoy beside a VAT number, and arguably the answer without one.
            self.ambiguous.add("vendor_tax_id")
        return self.label("currency_caption" if key == "currency" else key), self.value(key)

    def registrations(self, chances: dict[str, float]) -> list[str]:
        """Some of these keys, and at times that of a national tax number where the language has one."""
        return self.dice.some(
            chances | {"tax_number": 0.5 * max(chances.values()) * ("tax_number" in self.words.options)}
        )

    def phrase(self, key: str) -> str:
        return " ".join(self.links.pair(*self.pair(key)))

    def sentence(self, key: str) -> str:
        """One of a key's sentences, with the document's facts in its gaps."""
        template = self.links.template(self.words.any(key), titled=key in ("headline", "section"))
        return template.format_map(_Gaps(self))

    def title(self) -> str:
        title = self.words.caption(self.kind.replace(" ", "_") + "_title")
        if self.dice.chance(0.07):
            code = {"invoice": "380", "credit note": "381"}.get(self.kind)  # As UNTDID 1001 numbers them.
            return f"{title} ({code if code and self.dice.chance(0.6) else self.words.any('copy')})"
        return " ".join(title.upper()) if len(title) < 9 and self.dice.chance(0.03) else title


class _Gaps(dict[str, str]):
    def __init__(self, draft: Draft) -> None:
        self._draft = draft

    def __missing__(self, key: str) -> str:
        draft = self._draft
        formats, total, percent = draft.formats, draft.sale.total, 2 + draft.days % 2
        match key:
            case "title":
                return draft.title()
            case "days":
                return str(draft.days)
            case "percent":
                return str(percent)
            case "total":
                return formats.money(total, "total", symbol=True)
            case "early_date":
                return formats.day(draft.date + timedelta(draft.days // 3))
            case "early_discount" | "early_total":
                saved = formats.rounded(total * percent / 100)
                return formats.money(saved if key == "early_discount" else total - saved, symbol=True)
        return draft.value(key)
