"""The number that a page prints for itself, as in `Page 2 of 3`."""

import re
from typing import NamedTuple

from pipeline.core.text import Page
from pipeline.ocr.order import in_rows
from pipeline.values.parsing import ascii_words

_OF = r"(?:of|von|de|sur|van|di|ze?|av|/|\()"
_CAPTIONED = re.compile(
    r"(?P<before>[a-z]+ +)?(?<![a-z])(?:page|pg|seite|blatt|pag(?:ina)?|hoja|folha|stron?a|strana|sida|blad)"
    rf"(?: ?n[or])?[ .:#]*(?P<number>\d{{1,3}})(?: *{_OF} *(?P<count>\d{{1,3}}))?(?![.,/-]?\d)"
)
_BARE = re.compile(rf"(?P<number>\d{{1,2}}) *{_OF} *(?P<count>\d{{1,2}})\)?|- ?(?P<dashed>\d{{1,2}}) ?-")
_POINTS_ELSEWHERE = re.compile(r"(?:on|see|to|from|per|auf|siehe|von|ubertrag|voir|en|la|ver|op|zie|van|na|pa) +")
_EDGE_ROWS = 3
"""Only among a page's first and last rows is a bare `2/3` no date or quantity."""


class PageNumber(NamedTuple):
    number: int
    out_of: int | None

    @property
    def is_last(self) -> bool:
        return self.number == self.out_of


def page_number(page: Page) -> PageNumber | None:
    """None if it prints none, or several that differ."""
    rows, found = in_rows(page.lines), set()
    for row in rows:
        for match in _CAPTIONED.finditer(ascii_words(" ".join(line.text for line in row))):
            if match["count"] or not _POINTS_ELSEWHERE.fullmatch(match["before"] or ""):
                found.add(PageNumber(int(match["number"]), int(match["count"]) if match["count"] else None))
    for line in () if found else (line for row in rows[:_EDGE_ROWS] + rows[-_EDGE_ROWS:] for line in row):
        if bare := _BARE.fullmatch(line.text.lower().strip()):
            found.add(PageNumber(int(bare["number"] or bare["dashed"]), int(bare["count"]) if bare["count"] else None))
    possible = {each for each in found if 0 < each.number <= (each.out_of or each.number)}
    best = {each for each in possible if each.out_of} or possible
    return best.pop() if len(best) == 1 else None
