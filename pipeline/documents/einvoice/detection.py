"""Tells an e-invoice by its first bytes, without parsing it, so that a damaged one is known for what it is."""

import codecs
import re

UBL = "urn:oasis:names:specification:ubl:schema:xsd:"
ROOTS = (
    ("Invoice", f"{UBL}Invoice-2"),
    ("CreditNote", f"{UBL}CreditNote-2"),
    ("CrossIndustryInvoice", "urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:"),
    ("CrossIndustryDocument", "urn:ferd:CrossIndustryDocument:invoice:"),
    ("Invoice", "urn:un:unece:uncefact:data:standard:CBFBUY:"),
)
"""Each element that holds an invoice, and how its namespace starts. The last two are ZUGFeRD 1 and its draft."""

_HEAD = 1 << 16
_ROOT = re.compile(rf"<(?:[\w.-]{{1,64}}:)?({'|'.join(name for name, _ in ROOTS)})[\s>]")
_WIDE = {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16", b"<\0": "utf-16-le", b"\0<": "utf-16-be"}


def is_e_invoice(data: bytes) -> bool:
    """Whether it is XML with a UBL or CII invoice at its root, or in an envelope such as Peppol's."""
    head = data[:_HEAD].decode(evident_encoding(data), "replace").lstrip()
    names = set(_ROOT.findall(head)) if head.startswith("<") else ()
    return any(name in names and namespace in head for name, namespace in ROOTS)


def evident_encoding(data: bytes) -> str:
    """UTF-16 where the first bytes show it, and otherwise UTF-8."""
    return _WIDE.get(data[:2], "utf-8-sig")
