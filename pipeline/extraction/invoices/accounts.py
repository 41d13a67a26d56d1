"""Notices a document that names two accounts to pay, as one does whose bank details have been tampered with."""

import math
import re
from collections.abc import Iterator
from itertools import combinations

from pipeline.core.text import DocumentText, Page
from pipeline.ocr.order import in_rows
from pipeline.values.identifiers import find_ibans
from pipeline.values.parsing import ascii_words

_PAYERS = re.compile(
    r"debit|your (?:bank )?account|lastschrift|abgebucht|buchen|eingezogen|einzug|ihre[ms]? konto|ihre bank|mandat"
    r"|prelev|votre compte|incasso|uw rekening|afgeschreven|domicilia|su cuenta|addebito|autogiro"
)
_CHANGED = re.compile(r"chang|new (?:bank|account)|geandert|neue[s ]|nouve|nuev|gewijzigd|nieuw|nuov")
_BLOCK_ROWS = 5
"""Accounts that stand within this many rows of each other are one list of the vendor's banks."""


def several_accounts(text: DocumentText) -> dict[str, str]:
    """The reason with its sentence, or nothing."""
    blocks = [block for page in text.pages for block in _blocks(page)]
    for one, other in combinations(list(dict.fromkeys(blocks))[:20], 2):
        if not one & other:
            return {"several_accounts": f"It names both {min(one)} and {min(other)} to pay to."}
    return {}


def payee_accounts(text: DocumentText) -> list[str]:
    """The IBANs that it names to pay to."""
    return sorted({iban for page in text.pages for block in _blocks(page) for iban in block})


def _blocks(page: Page) -> Iterator[frozenset[str]]:
    """The page's IBANs, grouped by where they stand. The payer's own, for a direct debit, is left out."""
    rows = in_rows(page.lines)
    block: set[str] = set()
    bottom = 0.0
    for number, row in enumerate(rows):
        if not (ibans := {iban for line in row for iban in find_ibans(line.text)}):
            continue
        top, height = row[0].box[1], row[0].box[3] - row[0].box[1]
        before = (line for each in rows[max(number - 2, 0) : number + 1] for line in each)
        words = ascii_words(" ".join(line.text for line in before if top - line.box[3] < 3 * height))
        if _PAYERS.search(words):
            continue
        is_news = _CHANGED.search(ascii_words(" ".join(line.text for line in row)))
        if block and (is_news or top - bottom > _BLOCK_ROWS * 1.5 * height):
            yield frozenset(block)
            block = set()
        block |= ibans
        bottom = -math.inf if is_news else top + height
    if block:
        yield frozenset(block)
