"""A mail's text as a document of its own, for receipts that come with no attachment."""

import html
import re
from itertools import zip_longest
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bs4 import Tag

Rows = list[list[str]]

NAME = "body.html"

_MARK = b'<!doctype html><meta charset="utf-8"><!-- mail body -->\n'
_END = "\n<!-- end of mail body -->\n"
_UNSEEN_TAGS = {"script", "style", "template", "title"}
_UNSEEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all", re.IGNORECASE)
_INLINE = re.compile(r"a|abbr|b|big|code|del|em|font|i|ins|label|mark|nobr|s|small|span|strong|sub|sup|time|u|wbr")
_INVISIBLE = re.compile("[\u00ad\u034f\u200b-\u200f\u2060\ufeff]")
_GAP = re.compile(r"\t|\s{3,}")


def body_file(text: str, is_html: bool, headers: list[str]) -> bytes:
    """The document's own bytes. Their hash names it in results and decisions, so this form must never change.

    The headers tell two mails with the same text apart. They come last, because in a forwarded mail they are not the
    vendor's.
    """
    foot = "".join(f"<p>{html.escape(line)}</p>" for line in headers if line)
    content = text if is_html else f"<pre>{html.escape(text)}</pre>"
    return _MARK + f"{content}{_END}{foot}".replace("\r\n", "\n").encode(errors="replace")


def is_mail_body(data: bytes) -> bool:
    return data.startswith(_MARK)


def body_rows(data: bytes, with_headers: bool = True) -> Rows:
    """The lines that a mail program shows, each as its cells from left to right. An empty one is a gap."""
    from bs4 import BeautifulSoup

    content, _, foot = data.removeprefix(_MARK).decode(errors="replace").rpartition(_END)
    rows: Rows = []
    for markup in (content, foot) if with_headers else (content,):
        page = BeautifulSoup(f"<div>{markup}", "html.parser")
        _close_cells(page)
        try:
            found = _rows(page)
        except RecursionError:
            found = _plain_rows(page.get_text("\n"))
        for row in [*found, []]:
            if row or (rows and rows[-1]):
                rows.append(row)
    return rows[:-1]


def _close_cells(page: "Tag") -> None:
    """HTML may leave out the end tags of cells and rows, and the parser then puts each inside the one before."""
    for tag in page.find_all(("td", "th", "tr")):
        ended = ("td", "th", "tr") if tag.name == "tr" else ("td", "th")
        while tag.parent and tag.parent.name in ended:
            tag.parent.insert_after(tag)


def _rows(tag: "Tag") -> Rows:
    from bs4.element import NavigableString, Tag

    if tag.name == "pre":
        return _plain_rows(tag.get_text())
    if tag.name == "tr" and (cells := tag.find_all(("td", "th"), recursive=False)):
        columns = ([row for row in _rows(cell) if row] for cell in cells if _is_seen(cell))
        return [[text for row in level if row for text in row] for level in zip_longest(*columns)]
    rows: Rows = []
    line: list[str] = []

    def end_line(is_break: bool = False) -> None:
        if (text := _tidy("".join(line))) or is_break:
            rows.append([text] if text else [])
        line.clear()

    def add(parent: Tag) -> None:
        for child in parent.children:
            if type(child) is NavigableString:
                line.append(child)
            elif not (isinstance(child, Tag) and _is_seen(child)):
                continue
            elif child.name == "img":
                line.append(f" {child.get('alt', '')} ")
            elif _INLINE.fullmatch(child.name):
                add(child)
            else:
                end_line(child.name == "br")
                rows.extend(_rows(child))

    add(tag)
    end_line()
    return rows


def _is_seen(tag: "Tag") -> bool:
    return not (tag.name in _UNSEEN_TAGS or tag.has_attr("hidden") or _UNSEEN_STYLE.search(str(tag.get("style", ""))))


def _plain_rows(text: str) -> Rows:
    """Without the marks that quote a forwarded mail, and the addresses that stand in for its links."""
    lines = (re.sub(r"^[> ]+|<(?:https?|mailto):[^\s<>]*>", "", line) for line in text.splitlines())
    return [list(filter(None, map(_tidy, _GAP.split(line)))) for line in lines]


def _tidy(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", text).split())
