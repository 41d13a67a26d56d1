"""Random choices, and the wordings and regional habits that they are made from.

In the TOML files a string lists alternatives between bars, the commonest first. In a pattern, `#` is a digit, `%` a
digit other than zero and `?` a capital.
"""

import random
import re
import string
import tomllib
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar

T = TypeVar("T")
_CASES: list[Callable[[str], str]] = [str, str.upper, string.capwords, str.lower]
_WILDCARDS = {"#": string.digits, "%": string.digits[1:], "?": string.ascii_uppercase}


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "wordings" / f"{name}.toml").read_text(encoding="utf-8"))


def _alternatives(table: dict[str, str]) -> dict[str, list[str]]:
    return {key: text.split("|") for key, text in table.items()}


@cache
def language_wordings(language: str) -> dict[str, list[str]]:
    return _alternatives(_read("common") | _read(language))


@cache
def currencies() -> dict[str, dict[str, int]]:
    """The `decimals` and the `magnitude` of the currencies that differ from the euro in them."""
    return _read("currencies")


@cache
def regions() -> dict[str, dict[str, list[str]]]:
    """Each region's wordings: those of its language, with its own on top."""
    return {name: language_wordings(own["language"]) | _alternatives(own) for name, own in _read("regions").items()}


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def favour(self, options: Sequence[T]) -> T:
        """Any option, the early ones more often."""
        return options[int(len(options) * self.random() ** 1.7)]

    def shuffled(self, options: Sequence[T]) -> list[T]:
        return self.sample(options, len(options))

    def some(self, chances: dict[T, float], scale: float = 1.0) -> list[T]:
        return [option for option, probability in chances.items() if self.chance(probability * scale)]

    def fill(self, pattern: str) -> str:
        return re.sub("[#%?]", lambda match: self.choice(_WILDCARDS[match[0]]), pattern)

    def invented_word(self) -> str:
        common = language_wordings("en")
        syllables = (self.choice(common["onset"]) + self.choice(common["vowel"]) for _ in range(self.randint(1, 3)))
        return ("".join(syllables) + self.choice(common["coda"])).capitalize()


class Wording:
    """One document's voice: its region, and how it writes captions."""

    def __init__(self, dice: Dice, region: str) -> None:
        self.dice = dice
        self.options = regions()[region]
        self.language = self.options["language"][0]
        self._kept: dict[str, str] = {}
        self._case = dice.choices(_CASES, [70, 18, 10, 2])[0]
        self._second = None
        if dice.chance(0.05):
            self._second = language_wordings(dice.choice(["de", "fr", "nl", "es"]) if self.language == "en" else "en")
        usual = dice.choice([":", ":", "", " :" if self.language == "fr" else ":", ""])
        self.colon = dice.choices([usual, " :", " —", " " + "." * dice.randint(4, 14)], [93, 3, 2, 2])[0]

    def any(self, key: str) -> str:
        """A new choice each time, all alternatives alike."""
        return self.dice.choice(self.options[key])

    def usual(self, key: str) -> str:
        """The same choice all through the document."""
        if key not in self._kept:
            self._kept[key] = self.dice.favour(self.options[key])
        return self._kept[key]

    def mentions(self, text: str, key: str) -> bool:
        return any(word in text.casefold() for word in self.options[key])

    def avoid(self, key: str, unwanted: str) -> None:
        """Makes a key's usual choice one that has none of another key's words."""
        self._kept[key] = self.dice.favour([text for text in self.options[key] if not self.mentions(text, unwanted)])

    def pattern(self, key: str) -> str:
        return self.dice.fill(self.any(key))

    def caption(self, key: str) -> str:
        text = self.usual(key)
        if self._second and key in self._second and len(text) < 22:
            text += " / " + self._second[key][0]
        return self._case(text.replace("{vat}", self.usual("vat")))

    def label(self, key: str) -> str:
        """A caption with the document's punctuation after it."""
        return self.caption(key) + self.colon
