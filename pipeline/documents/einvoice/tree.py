"""An e-invoice's XML as a tree. Parsing fetches nothing and expands no entity."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Self
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from pipeline.core.errors import DocumentError
from pipeline.documents.einvoice.detection import ROOTS, UBL, evident_encoding
from pipeline.documents.limits import refuse_above

MAX_XML_BYTES = 128 * 1024**2
MAX_TAGS = 4_000_000
"""Enough for 50,000 lines. A tree takes some 200 bytes for each."""


class Node:
    """An element, or the lack of one. Paths have no namespaces. Of several, the first that finds any counts."""

    def __init__(self, element: Element | None) -> None:
        self._element = element

    def all(self, *paths: str) -> list[Self]:
        found = () if self._element is None else map(self._element.findall, paths)
        return [type(self)(element) for element in next(filter(None, found), [])]

    def one(self, *paths: str) -> Self:
        return next(iter(self.all(*paths)), type(self)(None))

    def texts(self, path: str) -> list[str]:
        return [text for node in self.all(path) if (text := node.own_text)]

    def text(self, *paths: str) -> str:
        return next((text for path in paths for text in self.texts(path)), "")

    def attribute(self, name: str) -> str:
        return "" if self._element is None else self._element.get(name, "").strip()

    @property
    def own_text(self) -> str:
        return "" if self._element is None else " ".join((self._element.text or "").split())

    @property
    def name(self) -> str:
        return "" if self._element is None else self._element.tag


def parse_invoice(data: bytes) -> tuple[Node, bool]:
    """The element that holds the invoice, and whether it is UBL. Raises DocumentError."""
    refuse_above(MAX_XML_BYTES, len(data), "bytes of XML")
    refuse_above(MAX_TAGS, data.count(b"<"), "XML tags")
    try:
        root = fromstring(_decoded(data))
    except DefusedXmlException as error:
        message = "The XML declares entities, which no e-invoice needs and which are never expanded."
        raise DocumentError("unreadable", message) from error
    except (ParseError, ValueError, LookupError) as error:
        raise DocumentError("unreadable", f"The XML is damaged, cut short or wrongly encoded: {error}.") from error
    found = list(_invoices(root))
    if len(found) != 1:
        raise DocumentError("unreadable", f"The XML holds {len(found)} UBL or CII invoices, and must hold one.")
    is_ubl = found[0].tag.startswith(f"{{{UBL}")
    for element in found[0].iter():
        element.tag = element.tag.rpartition("}")[2]
    return Node(found[0]), is_ubl


def _decoded(data: bytes) -> str | bytes:
    """An editor that saves a file anew leaves its declaration as it was. That counts only for other encodings."""
    with suppress(UnicodeDecodeError):
        return data.decode(evident_encoding(data)).lstrip().rstrip("\0\x1a")
    return data.lstrip()


def _invoices(root: Element) -> Iterator[Element]:
    """The root, or what an envelope holds."""
    elements = [root]
    while elements:
        element = elements.pop()
        namespace, _, tag = element.tag.lstrip("{").rpartition("}")
        if any(tag == name and namespace.startswith(start) for name, start in ROOTS):
            yield element
        else:
            elements += element
