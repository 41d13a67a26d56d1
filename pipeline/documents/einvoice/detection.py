"""Tells an e-invoice by its first bytes, without parsing it, so that a damaged one is known for what it is."""

import codecs
import re

UBL = "urn:oasis:names:specification:ubl:schema:xsd"
ROOTS = {
    "Invoice": f"{UBL}:Invoice-2",
    "CreditNote": f"{UBL}:CreditNote-2",
    "CrossIndustryInvoice": "urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:",
    "CrossIndustryDocument": "urn:ferd:CrossIndustryDocument:invoice:",
}
"""Each element that holds an invoice, and how its namespace starts. The last is that of ZUGFeRD 1."""

_HEAD = 1 << 16
_ROOT = re.compile(rf"<(?:[\w.-]{{1,64}}:)?({'|'.join(ROOTS)})[\s>]")


def is_e_invoice(data: bytes) -> bool:
    """Whether it is XML with a UBL or CII invoice at its root, or in an envelope such as Peppol's."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    head = data[:_HEAD].decode("utf-16" if is_wide else "utf-8-sig", "replace").lstrip()
    return head.startswith("<") and any(ROOTS[name] in head for name in set(_ROOT.findall(head)))
