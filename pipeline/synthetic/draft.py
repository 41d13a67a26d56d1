"""One document's facts and house style, from which its blocks are written."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from pipeline.synthetic.balance import Balance, make_balance
from pipeline.synthetic.catalogue import KINDS
from pipeline.synthetic.formats import Formats
from pipeline.synthetic.links import Linker, Pair
from pipeline.synthetic.outline import Outline
from pipeline.synthetic.parties import invent, make_party
from pipeline.synthetic.sale import Sale, make_sale
from pipeline.synthetic.typeset import Block, Font, mark
from pipeline.synthetic.wording import Dice, Wording

_DAYS_BEFORE = {"delivery_date": 20, "order_date": 40, "original_date": 90, "print_date": -3, "valid_until": -60}
_CAPTIONS_OF = {"currency": "currency_caption", "customer_tax_id": "vendor_tax_id"}
_ONLY = "vendor only in "


@dataclass(frozen=True, slots=True)
class Sheet:
    width: float
    height: float
    content: Block


class Draft:
    def __init__(self, seed: int, outline: Outline) -> None:
        self.dice = dice = Dice(seed)
        self.genre, self.till, self.kinds = outline.genre, outline.till, outline.kinds
        self.words = words = Wording(dice, outline.region)
        self.links = Linker(words)
        self.formats = Formats(words)
        self.vendor_only_in = next((kind.removeprefix(_ONLY) for kind in self.kinds if kind.startswith(_ONLY)), "")
        """`logo`, `footer`, `slip` or `signature`, if nothing else names the vendor."""
        self.trade = self._trade()
        self.vendor = make_party(words, self._vendor_names(), self.till and dice.chance(0.55))
        abroad = words if outline.customer_region == outline.region else Wording(dice, outline.customer_region)
        self.customer = make_party(abroad, "person" if dice.chance(0.3) else "company")
        self.date = date(2005, 1, 1) + timedelta(int(dice.triangular(0, 10000, 7000)))
        self.days = dice.choice([7, 10, 14, 14, 15, 21, 30, 30, 30, 45, 60])
        self.due_date = self.date + timedelta(self.days)
        self.period_end = self.date - timedelta(dice.randint(0, 20))
        self.period_start = self.period_end - timedelta(dice.choice([6, 30, 30, 29, 91, 364]))
        self.identifiers = self._identifiers()
        self.sign = -1 if self.genre.name == "credit note" and dice.chance(0.5) else 1
        self.sale = self._sale()
        paid = self.genre.name == "receipt" or self.has("hotel folio")
        self.balance: Balance = make_balance(words, self.formats, self.sale, self.kinds, paid)
        face = dice.choices(["Helvetica", "Times-Roman", "Courier"], [35, 5, 60] if self.till else [70, 20, 10])[0]
        self.font = Font(face, dice.uniform(7.5, 9 if face == "Courier" else 11), dice.uniform(1.12, 1.5))
        self.wordiness = dice.uniform(0.1, 1.5)
        """Scales the chance of everything that a document can do without."""
        self.symbols = dice.chance(0.3 if self.till else 0.55)
        """Whether sums carry the currency."""
        plain = not any({"heading", "vendor"} & set(KINDS[kind].slots) for kind in self.kinds)
        self.report = plain and not self.till and dice.chance(0.2)
        """Whether it is the plain print of an electronic invoice."""
        self.signed_discount = dice.chance(0.8)
        self.ambiguous: set[str] = set()
        """Fields that stay unknown unless they are tagged somewhere."""

    def has(self, *kinds: str) -> bool:
        assert KINDS.keys() >= set(kinds), kinds
        return any(kind in self.kinds for kind in kinds)

    def _trade(self) -> str:
        trades = ["groceries", "dishes", "goods"] if self.till else ["goods", "services", "utility", "stay"]
        usual = self.dice.choices(trades, [5, 3, 2] if self.till else [48, 46, 4, 2])[0]
        usual = "goods" if self.genre.body == "quantities" else usual
        return next((trade for kind in self.kinds if (trade := KINDS[kind].trade)), usual)

    def _vendor_names(self) -> str:
        if self.vendor_only_in == "logo":
            return "brand"
        if f"{self.trade}_sector" in self.words.options and self.dice.chance(0.7):
            return f"{self.trade}_company"
        return "shop" if self.till and self.dice.chance(0.6) else "company"

    def _identifiers(self) -> dict[str, str]:
        """The facts that are printed in one way only, by the key of their caption."""
        words, year = self.words, self.date.year
        prefixes = "invoice_prefix" if self.genre.payable else "id_prefix"
        number = self.formats.identifier(year, "order_prefix" if self.genre.type == "order" else prefixes)
        return {
            "invoice_number": number,
            "po_number": self.formats.identifier(year, "order_prefix"),
            "vendor_name": self.vendor.name,
            "vendor_tax_id": self.vendor.tax_id,
            "customer_name": self.customer.name,
            "customer_tax_id": self.customer.tax_id,
            "iban": self.vendor.iban,
            "currency": self.formats.code,
            "payment_reference": number if self.dice.chance(0.3) else words.pattern("payment_reference_format"),
            "payment_terms": words.pattern("terms_format").replace("{days}", str(self.days)),
        }

    def _sale(self) -> Sale:
        dice = self.dice
        count = dice.randint(9, 26) if dice.chance(0.04) else dice.favour([2, 1, 3, 4, 5, 6, 7])
        spans = [self.genre.count, *(KINDS[kind].count for kind in self.kinds)]
        count = next((dice.randint(*span) for span in spans if span), count)
        share = 1 if self.till or self.has("hotel folio") else 0.13
        inclusive = dice.chance(float(self.words.usual("inclusive")) * share)
        return make_sale(self.words, self.formats, self.trade, count, inclusive, self.sign, self.kinds)

    def maybe(self, probability: float) -> bool:
        return self.dice.chance(probability * self.wordiness)

    @property
    def total_is_due(self) -> bool:
        return self.genre.payable and self.balance.due == self.balance.total

    def amount_due(self, symbol: bool = True) -> str:
        """Tagged, and as the total too where nothing stands between them."""
        return self.formats.money(self.balance.due, "amount_due" + " total" * self.total_is_due, symbol)

    def value(self, key: str) -> str:
        """The tagged text of the fact that goes with a caption."""
        key = {"terms": "payment_terms", "your_tax_id": "customer_tax_id"}.get(key, key)
        if key in self.identifiers:
            return mark(key, self.identifiers[key])
        if key in _VALUES:
            return _VALUES[key](self)
        if key in _DAYS_BEFORE:
            return self.formats.day(self.date - timedelta(int(self.dice.random() ** 2 * _DAYS_BEFORE[key])))
        if f"{key}_format" in self.words.options:
            return invent(self.words, f"{key}_format")
        return self.formats.identifier(self.date.year)

    def name_lines(self, key: str) -> list[str]:
        """A party's tagged name. A long one may take two lines."""
        words = self.identifiers[key].split()
        if len(words) < 3 or not self.dice.chance(0.06 * len(words) - 0.1):
            return [self.value(key)]
        cut = self.dice.randint(len(words) // 2, len(words) - 1)
        return [mark(key, " ".join(words[:cut])), mark("+" + key, " ".join(words[cut:]))]

    def caption_key(self, key: str) -> str:
        """Mostly that of this genre's own wordings, where it has some."""
        if key in self.genre.captions and self.dice.chance(self.genre.own_captions):
            return self.genre.captions[key]
        return _CAPTIONS_OF.get(key, key)

    def label(self, key: str) -> str:
        return self.words.label(self.caption_key(key))

    def pair(self, key: str) -> Pair:
        if key == "tax_number":
            # A national tax number is a decoy beside a VAT number, and arguably the answer without one.
            self.ambiguous.add("vendor_tax_id")
        return self.label(key), self.value(key)

    def registrations(self, chances: dict[str, float]) -> list[str]:
        """Some of these keys, and at times that of a national tax number where the language has one."""
        return self.dice.some(
            chances | {"tax_number": 0.5 * max(chances.values()) * ("tax_number" in self.words.options)}
        )

    def phrase(self, key: str) -> str:
        return " ".join(self.links.pair(*self.pair(key)))

    def sentence(self, key: str) -> str:
        """One of a key's sentences, with the document's facts in its gaps."""
        options = [text for text in self.words.options[key] if not (self.vendor_only_in and "{vendor_name}" in text)]
        text = self.dice.choice(options)
        if key in ("payment_terms", "early_payment"):
            self.ambiguous.add("payment_terms")
        if key in ("payment_terms", "opening"):
            text = text.replace("{total}", "{due}")
        return self.fill(self.links.template(text, titled=key in ("headline", "section")))

    def fill(self, template: str) -> str:
        return template.format_map(_Gaps(self))

    def title(self) -> str:
        combined = self.genre.name == "invoice" and self.has("mentions") and self.days == 21
        title = self.words.caption("combined_title" if combined else self.genre.name.replace(" ", "_") + "_title")
        if self.dice.chance(0.07):
            code = {"invoice": "380", "credit note": "381"}.get(self.genre.name)  # As UNTDID 1001 numbers them.
            return f"{title} ({code if code and self.dice.chance(0.6) else self.words.any('copy')})"
        return " ".join(title.upper()) if len(title) < 9 and self.dice.chance(0.03) else title


def _early_percent(draft: Draft) -> int:
    return 2 + draft.days % 2


def _early_amount(draft: Draft, percent: int) -> str:
    return draft.formats.money(draft.formats.rounded(draft.balance.due * percent / 100), symbol=True)


def _period(draft: Draft) -> str:
    return f"{draft.value('period_start')} {draft.words.usual('until')} {draft.value('period_end')}"


_VALUES: dict[str, Callable[[Draft], str]] = {
    "date": lambda draft: draft.formats.day(draft.date, "date"),
    "due_date": lambda draft: draft.formats.day(draft.due_date, "due_date"),
    "period_start": lambda draft: draft.formats.day(draft.period_start, "period_start"),
    "period_end": lambda draft: draft.formats.day(draft.period_end, "period_end"),
    "period": _period,
    "total": lambda draft: draft.formats.money(draft.balance.total, "total", symbol=True),
    "due": Draft.amount_due,
    "title": Draft.title,
    "document_kind": Draft.title,
    "email": lambda draft: f"{draft.words.any('mailbox')}@{draft.vendor.domain}",
    "customer_email": lambda draft: f"{draft.words.any('mailbox')}@{draft.customer.domain}",
    "web": lambda draft: f"www.{draft.vendor.domain}",
    "customer_iban": lambda draft: draft.customer.iban,
    "account_holder": lambda draft: draft.value("vendor_name"),
    "time": lambda draft: draft.formats.time(),
    "year": lambda draft: str(draft.date.year),
    "days": lambda draft: str(draft.days),
    "arrival": lambda draft: draft.formats.day(draft.date - timedelta(len(draft.sale.items))),
    "departure": lambda draft: draft.formats.day(draft.date),
    "status": lambda draft: draft.words.caption("paid"),
    "percent": lambda draft: str(_early_percent(draft)),
    "early_date": lambda draft: draft.formats.day(draft.date + timedelta(draft.days // 3)),
    "early_discount": lambda draft: _early_amount(draft, _early_percent(draft)),
    "early_total": lambda draft: _early_amount(draft, 100 - _early_percent(draft)),
}


class _Gaps(dict[str, str]):
    def __init__(self, draft: Draft) -> None:
        self._draft = draft

    def __missing__(self, key: str) -> str:
        return self._draft.value(key)
