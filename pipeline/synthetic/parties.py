"""Invented companies and people, with addresses, tax numbers and bank accounts."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache

from faker import Faker
from stdnum.fr import siren

from pipeline.synthetic.typeset import mark
from pipeline.synthetic.wording import Dice, Wording
from pipeline.values.identifiers import tax_number_holds
from pipeline.values.names import LEGAL_FORM

_UNPRINTABLE = re.compile(r"[^\s -~¡-ÿąćęłńśźżčďěňřšťůžĄĆĘŁŃŚŹŻČĎĚŇŘŠŤŮŽœŒ’]")
"""What the standard PDF fonts cannot show."""
_PROVIDERS = {"plain": "word", "firm": "company"}
"""Faker's providers whose own names mean something else in a pattern."""


@cache
def _faker(locale: str) -> Faker:
    return Faker(locale, use_weighting=False)


def invent(words: Wording, key: str) -> str:
    return expand(words, words.any(key))


def expand(words: Wording, pattern: str) -> str:
    """Fills a pattern. `<name>` stands for an invented word, another key, or a Faker provider."""
    dice = words.dice

    def part(match: re.Match[str]) -> str:
        name = match[1]
        if name == "word" or (name in ("last_name", "city") and dice.chance(0.15)):
            return dice.invented_word()
        if name in words.options:
            return invent(words, name)
        faker = _faker(words.options["faker"][0])
        faker.seed_instance(dice.getrandbits(32))
        text = " ".join(_UNPRINTABLE.sub("", str(getattr(faker, _PROVIDERS.get(name, name))())).split())
        return (text.capitalize() or dice.invented_word()) if name == "plain" else text

    return re.sub(r"<(\w+)>", part, dice.fill(pattern))


def _tax_id(words: Wording) -> str:
    """Drawn until its check digits hold, where its form has any."""
    pattern = words.any("tax_id_format")
    number = words.dice.fill(pattern)
    dice = Dice(number)
    while tax_number_holds(number) is False:
        number = dice.fill(pattern)
        if number.startswith("FR"):  # It has two checks, which would take a thousand draws.
            number = re.sub(r"\d\d", str(siren.to_tva(re.sub(r"\D", "", number)[2:]))[:2], number, count=1)
    return number


def _iban(words: Wording) -> str:
    dice = words.dice
    country, account = words.pattern("iban_format").split()
    check = 98 - int("".join(str(int(c, 36)) for c in f"{account}{country}00")) % 97
    iban = f"{country}{check:02}{account}"
    return " ".join(re.findall(".{1,4}", iban)) if dice.chance(0.6) else iban


@dataclass(frozen=True, slots=True)
class Party:
    name: str
    address: tuple[str, ...]
    tax_id: str
    iban: str
    domain: str
    is_person: bool

    @property
    def brand(self) -> str:
        """The name without its legal form."""
        return " ".join(LEGAL_FORM.sub("", self.name).split()).strip(" ,.&") or self.name

    def address_lines(self, path: str = "") -> list[str]:
        return [mark("+" + path if i and path else path, line) for i, line in enumerate(self.address)]


def make_party(words: Wording, names: str = "company", capitals: bool = False) -> Party:
    dice = words.dice
    pattern = words.any(names)
    name = expand(words, pattern)
    address = invent(words, "address").split("\n")
    if dice.chance(0.22):
        address.append(words.any("country"))
    if dice.chance(0.06):
        address[:2] = [", ".join(address[:2])]
    if capitals or dice.chance(0.06):
        name, address = name.upper(), [line.upper() for line in address]
    elif dice.chance(0.06):
        name = name.upper() if dice.chance(0.7) else name[0].lower() + name[1:]
    parts = re.findall("[a-z]{2,}", unicodedata.normalize("NFKD", name.lower()).encode("ascii", "ignore").decode())
    stem = dice.choice(["", "", "-"]).join(parts[: dice.randint(1, 2)]) or dice.invented_word().lower()
    domain = f"{stem}.{words.any('domain')}"
    is_person = names == "person" or pattern in words.options["person"]
    return Party(name, tuple(address), _tax_id(words), _iban(words), domain, is_person)
