"""Copies of a real document: the same geometry with other names, numbers, dates, captions and language."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, pairwise

from pipeline.core.text import DocumentText, Line, Page
from pipeline.labels.label import Label
from pipeline.synthetic.formats import Formats
from pipeline.synthetic.parties import expand
from pipeline.synthetic.wording import Dice, Wording, language_wordings, regions
from pipeline.values.dates import date_readings, find_dates
from pipeline.values.names import LEGAL_FORM

Edit = tuple[int, int, str]
"""Start, end and the new text."""
Editor = Callable[[str], list[Edit]]

_CAPTIONS = """
    invoice_title credit_note_title receipt_title quote_title delivery_note_title statement_title purchase_order_title
    invoice_number receipt_invoice_number quote_number date other_date due_date po_number customer_number delivery_date
    order_date period reference delivery_number contact terms payment currency_caption vendor customer ship_to remit_to
    phone vendor_tax_id register bank account bank_code account_holder bank_details position code description quantity
    unit unit_price amount subtotal discount shipping tax total due paid rounding cash change previous_balance
"""
_NAME_PARTS = ("<word>", "<plain>", "<last_name>", "<first_name>", "<quality>", "<city>", "<sector>", "<goods>")
_POINT_AMOUNT = re.compile(r"(?<![\d.,])\d{1,3}(?:,?\d{3})*\.\d\d(?![.,]?\d)")


def copy_of(text: DocumentText, label: Label, seed: str) -> tuple[DocumentText, Label]:
    dice = Dice(seed)
    is_translated = dice.chance(0.4)
    words = Wording(dice, dice.choice(list(regions()) if is_translated else ["us", "uk"]))
    renamed = _other_names(label, words), _other_numbers(label, words)
    editors = [*renamed]
    if is_translated or dice.chance(0.6):
        editors.append(_other_captions(words, 1 if is_translated else 0.5))
    if is_translated or dice.chance(0.4):
        editors.append(_other_dates(label, words))
    if words.usual("separators").endswith(","):
        editors.append(_decimal_commas)
    pages = text.pages
    for editor in editors:
        pages = tuple(_edit_page(page, editor) for page in pages)

    def relabelled(value: str | None) -> str | None:
        for editor in renamed:
            value = value and _edit_text(value, editor(value))
        return value

    is_text = re.compile("name|address|number|description").search
    fields = {name: relabelled(value) if is_text(name) else value for name, value in label.fields.items()}
    groups = {
        group: [{name: relabelled(value) if is_text(name) else value for name, value in row.items()} for row in rows]
        for group, rows in label.groups.items()
    }
    return DocumentText(pages), replace(label, fields=fields, groups=groups)


def _other_names(label: Label, words: Wording) -> Editor:
    """Word for word, so that a name changes alike in the logo, the footer and the web address."""
    dice, new = words.dice, {}
    kept = {word for key in ("sector", "shop_kind") for word in " ".join(words.options[key]).lower().split()}
    for name in filter(None, map(label.fields.get, ("vendor_name", "customer_name"))):
        for number, word in enumerate(re.findall(r"[A-Za-zÀ-ÿ]{4,}", LEGAL_FORM.sub(" ", name))):
            if word.lower() not in kept and dice.chance(0.5 if number else 0.95):
                others = re.findall(r"[^\W\d_]{3,}", expand(words, dice.choice(_NAME_PARTS)))
                new[word.lower()] = others[0].capitalize() if others else dice.invented_word()
    either = "|".join(sorted(new, key=len, reverse=True)) or "(?!)"
    runs, parts = re.compile(rf"(?<![^\W\d_])(?:{either})+", re.IGNORECASE), re.compile(either, re.IGNORECASE)
    return lambda text: [
        (*part.span(), _cased(new.get(part[0].lower(), part[0]), part[0]))
        for run in runs.finditer(text)
        for part in parts.finditer(text, *run.span())
    ]


def _other_numbers(label: Label, words: Wording) -> Editor:
    formats, new = Formats(words), {}
    for name, prefixes in (("invoice_number", "invoice_prefix"), ("po_number", "order_prefix")):
        if len(number := label.fields.get(name) or "") > 3 and words.dice.chance(0.7):
            new[number] = formats.identifier(words.dice.randint(1995, 2035), prefixes)
    pattern = re.compile(rf"(?<![\d/.-])(?:{'|'.join(map(re.escape, new)) or '(?!)'})(?![/.,-]?\d)")
    return lambda text: [(*found.span(), new[found[0]]) for found in pattern.finditer(text)]


def _other_dates(label: Label, words: Wording) -> Editor:
    formats = Formats(words)
    labelled = {day for name in ("date", "due_date") for day in date_readings(label.fields.get(name) or "").values()}

    def edits(text: str) -> list[Edit]:
        found: list[Edit] = []
        for start, end, readings in sorted(find_dates(text), key=lambda each: (each[0], -each[1])):
            days = labelled.intersection(readings.values()) or set(readings.values())
            if days and start >= (found[-1][1] if found else 0):
                found.append((start, end, formats.day(min(days))))
        return found

    return edits


def _other_captions(words: Wording, share: float) -> Editor:
    """A caption with several meanings, such as Total, gives way only to one that has them all."""
    meanings, pattern = _known_captions()
    new: dict[str, str] = {}

    def edits(text: str) -> list[Edit]:
        if not (found := pattern.match(text)) or (old := found[1].lower()) not in meanings:
            return []
        if old not in new:
            keys = meanings[old]
            others = [each for each in words.options[min(keys)] if keys <= meanings.get(each.lower(), set())]
            new[old] = words.dice.favour(others) if others and words.dice.chance(share) else found[1]
        return [(*found.span(1), _cased(new[old], found[1]))]

    return edits


@cache
def _known_captions() -> tuple[dict[str, set[str]], re.Pattern[str]]:
    meanings = defaultdict(set)
    for language in {region["language"][0] for region in regions().values()}:
        for key in _CAPTIONS.split():
            for caption in language_wordings(language)[key]:
                if len(caption) > 2 and "{" not in caption:
                    meanings[caption.lower()].add(key)
    either = "|".join(map(re.escape, sorted(meanings, key=len, reverse=True)))
    return dict(meanings), re.compile(rf"\s*({either})(?=\.?\s*(?:$|[:$€£]|\s\d))", re.IGNORECASE)


def _decimal_commas(text: str) -> list[Edit]:
    return [(*found.span(), found[0].translate(str.maketrans(",.", ".,"))) for found in _POINT_AMOUNT.finditer(text)]


def _cased(new: str, old: str) -> str:
    return new.upper() if old.isupper() else new.lower() if old.islower() else new


def _edit_text(text: str, edits: Sequence[Edit]) -> str:
    for start, end, new in reversed(edits):
        text = text[:start] + new + text[end:]
    return text


def _edit_page(page: Page, editor: Editor) -> Page:
    return replace(page, lines=tuple(_edit_line(line, editor(line.text), page) for line in page.lines))


def _edit_line(line: Line, edits: Sequence[Edit], page: Page) -> Line:
    """The line keeps its left edge, and is squeezed where it would come near its neighbour."""
    if not edits:
        return line
    widths = [right - left for left, right in pairwise(line.edges)]
    for start, end, new in reversed(edits):
        widths[start:end] = [sum(widths[start:end]) / (end - start)] * len(new)
    left, top, right, bottom = line.box
    room = max(min(_lefts_beside(line, page), default=page.width) - 2 * (bottom - top), right) - left
    scale = min(room / max(sum(widths), 1e-6), 1)
    edges = tuple(accumulate((width * scale for width in widths), initial=left))
    text = _edit_text(line.text, edits)
    return Line(text, (left, top, edges[-1], bottom), edges, (1.0,) * len(text), line.origin)


def _lefts_beside(line: Line, page: Page) -> Iterator[float]:
    middle = (line.box[1] + line.box[3]) / 2
    return (other.box[0] for other in page.lines if other.box[1] < middle < other.box[3] and other.box[0] > line.box[0])
