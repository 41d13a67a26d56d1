"""How one document prints its dates, amounts and numbers."""

from datetime import date
from decimal import ROUND_HALF_UP, Decimal

from babel.dates import get_day_names, get_month_names

from pipeline.synthetic.typeset import mark
from pipeline.synthetic.wording import Wording, currencies


class Formats:
    def __init__(self, words: Wording, currency: str = "") -> None:
        dice = words.dice
        self._words = words
        currency = currency or (words.any("foreign_currency") if dice.chance(0.08) else words.usual("currency"))
        self.code, *symbols = currency.split()
        self.symbol = dice.favour([*symbols, self.code])
        habits = currencies().get(self.code, {})
        self.decimals = habits.get("decimals", 2)
        self.magnitude = Decimal(habits.get("magnitude", 1))
        """Roughly the price of what costs one euro."""
        self._separators = words.usual("separators") if dice.chance(0.93) else dice.choice(["_.", ",.", "_,", ".,"])
        self._symbol_first = dice.chance(float(words.usual("symbol_first")))
        self._space = " " if dice.chance(0.9 if self.symbol[-1].isalpha() or not self._symbol_first else 0.25) else ""
        self._minus = dice.choices(["-{}", "{}-", "({})", "- {}"], [85, 8, 4, 3])[0]
        self._quantity_decimals = dice.choices([0, 1, 2, 3, 4], [64, 4, 22, 6, 4])[0]
        self._rate_decimals = dice.choices([0, 1, 2], [65, 10, 25])[0]
        self._percent = dice.choice(["%", "%", " %"])

    def rounded(self, amount: Decimal) -> Decimal:
        return amount.quantize(Decimal(10) ** -self.decimals, ROUND_HALF_UP)

    def number(self, value: Decimal, decimals: int) -> str:
        """With at least this many decimals, and more if the value has them."""
        decimals = max(decimals, -int(value.normalize().as_tuple().exponent))
        thousands, point = self._separators[0], self._separators[1]
        text = f"{abs(value):,.{decimals}f}".translate({ord(","): thousands.strip("_"), ord("."): point})
        return self._minus.format(text) if value < 0 else text

    def money(self, value: Decimal, paths: str = "", symbol: bool = False, extra_decimals: int = 0) -> str:
        if symbol and self._symbol_first and value < 0 and not paths:
            return "-" + self.money(-value, symbol=True)
        text = mark(paths, self.number(value, self.decimals + extra_decimals))
        if not symbol:
            return text
        parts = [mark("currency", self.symbol), text]
        return self._space.join(parts if self._symbol_first else parts[::-1])

    def quantity(self, value: Decimal, paths: str = "") -> str:
        return mark(paths, self.number(value, self._quantity_decimals))

    def rate(self, value: Decimal, paths: str = "", sign: bool = True) -> str:
        return mark(paths, self.number(value, self._rate_decimals)) + (self._percent if sign else "")

    def day(self, value: date, paths: str = "") -> str:
        pattern, language = self._words.usual("date_format"), self._words.language
        ordinal = "th" if 10 < value.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(value.day % 10, "th")
        short = get_month_names("abbreviated", locale=language)[value.month]
        text = pattern.format(
            d=value.day,
            m=value.month,
            Y=value.year,
            y=f"{value.year % 100:02}",
            th=ordinal,
            month=get_month_names("wide", locale=language)[value.month],
            mon=short,
            MON=short.upper().rstrip("."),
        )
        weekday = get_day_names("wide", locale=language)[value.weekday()]
        return (f"{weekday}, " if "month" in pattern and value.year % 9 == 0 else "") + mark(paths, text)

    def time(self) -> str:
        dice = self._words.dice
        hour, minute = dice.randrange(6, 24), dice.randrange(60)
        clock = self._words.usual("time_format")
        return clock.format(H=hour, h=hour % 12 or 12, M=minute, S=dice.randrange(60), p="PM" if hour > 11 else "AM")

    def identifier(self, year: int, prefixes: str = "id_prefix") -> str:
        """A reference number, from a prefix, a year and digits in any of the usual arrangements."""
        dice = self._words.dice
        if dice.chance(0.14):
            return self._free_identifier()
        digits = dice.fill(dice.choice(["%", "%", "00", "0"]) + "#" * dice.favour([3, 4, 2, 5, 6, 7, 1, 9, 0, 10]))
        prefix = self._words.any(prefixes) if dice.chance(0.7) else dice.fill("?" * dice.randint(1, 3))
        pattern = dice.fill(dice.favour(self._words.options["id_format"]))
        return pattern.format(p=prefix, n=digits, Y=year, y=f"{year % 100:02}", m=f"{dice.randint(1, 12):02}")

    def _free_identifier(self) -> str:
        """In no usual arrangement, so that only its caption and its place tell what it is."""
        dice = self._words.dice
        parts = [self._words.pattern("free_id_part") for _ in range(dice.randint(0, 3))]
        parts.insert(dice.randint(0, len(parts)), dice.fill("%" + "#" * dice.randint(0, 3)))
        separators = dice.sample(["", "", "-", "-", "/", ".", "_"], 2)
        text = (parts[0] + "".join(dice.choice(separators) + part for part in parts[1:]))[:36].rstrip("-/._")
        return dice.choice([text, text, text.lower(), "".join(dice.choice([c, c.lower()]) for c in text)])
