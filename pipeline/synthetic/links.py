"""Ties captions to their values while both are still strings, without a change to what is printed."""

import re
from collections.abc import Iterable
from itertools import count

from pipeline.synthetic.typeset import is_linked, link
from pipeline.synthetic.wording import Wording

Pair = tuple[str, str]
"""A caption and its tagged value."""

_COLON = re.compile(r"([^:]+?)( ?: )(.+?)(\.?)")
_CODE = re.compile(r"([^\d*]+?)( )((?:X{4} )*\S*\d\S*)()")
_PAGE = re.compile(r"([^\W\d]+\.?)( )(\d.*)()")
_BEFORE_GAP = re.compile(r"((?:\{title\})?[^{}]*)(\{(?!title)\w+\})")
_COLON_AT_END = re.compile(r" (?:—|\.{4,}) *$")
_CAPTIONS_OF = {"currency": "currency_caption", "customer_iban": "iban"}


def as_key(number: int, caption: str) -> str:
    """The caption as the key of a pair, which leaves out its colon."""
    return _link_within(f"key {number}", caption, _COLON_AT_END.sub("", caption).strip(" :"))


def as_value(number: int, text: str) -> str:
    """The text as a pair's value, or as further lines of it. A line that has a pair of its own stays out."""
    lines = text.split("\n")
    return "\n".join(s if is_linked(s) else _link_within(f"value {number}", s, s.strip(" _")) for s in lines)


def _link_within(role: str, text: str, part: str) -> str:
    return text.replace(part, link(role, part), 1) if part else text


class Linker:
    """Numbers one document's pairs. A number counts only on a page that has both its key and its value."""

    def __init__(self, words: Wording) -> None:
        self._words = words
        self._numbers = count()

    def number(self) -> int:
        return next(self._numbers)

    def pair(self, caption: str, value: str) -> Pair:
        if not caption or is_linked(caption):
            return caption, value
        number = self.number()
        return as_key(number, caption), as_value(number, value)

    def pairs(self, pairs: Iterable[Pair]) -> list[Pair]:
        return [self.pair(*pair) for pair in pairs]

    def lines(self, caption: str, lines: list[str]) -> list[str]:
        """A caption, then the lines that make up its one value."""
        number = self.number()
        return [as_key(number, caption), *(as_value(number, line) for line in lines)]

    def note(self, line: str) -> str:
        """A line that may be a pair, as `Origin: DE` and `AUTH 123456` are."""
        return self._split(line, _COLON.fullmatch(line) or _CODE.fullmatch(line))

    def page_number(self, line: str) -> str:
        return self._split(line, _PAGE.fullmatch(line))

    def template(self, text: str, titled: bool) -> str:
        """A sentence before its gaps are filled. In a title, whatever leads up to the first gap is its caption."""
        return "\n".join(self._template_line(line, titled) for line in text.split("\n"))

    def _template_line(self, line: str, titled: bool) -> str:
        if match := _COLON.fullmatch(line):
            return self._split(line, match)

        def gap(match: re.Match[str]) -> str:
            lead, name = match[1].strip().casefold(), match[2].strip("{}")
            captions = self._words.options.get(_CAPTIONS_OF.get(name, name), [])
            known = (titled and not match.start()) or any(lead == caption.casefold() for caption in captions)
            return "".join(self.pair(match[1], match[2])) if known else match[0]

        return _BEFORE_GAP.sub(gap, line)

    def _split(self, line: str, match: re.Match[str] | None) -> str:
        """The match's groups are the key, a separator, the value and what follows it."""
        if not match:
            return line
        key, value = self.pair(match[1], match[3])
        return key + match[2] + value + match[4]
