"""What a document calls itself. A title is a line that names a kind of document and says little else."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pipeline.core.text import DocumentText
from pipeline.ocr.order import in_rows
from pipeline.values.parsing import ascii_words, text_key

# All are matched in text without spaces or accents, which titles are often printed with and OCR often loses.
_CREDIT_NOTE = (
    "credit(?:note|memo(?:randum)?|invoice|nota|factuur)|kredietnota|(?:adjustment|refund)note"
    "|cancellation(?:invoice|note)|invoicecancellation|gutschrift(?:s?anzeige)?|(?:rechnungs?)?(?:korrektur|storno)"
    "(?:rechnung|beleg)?|(?:(?:facture|note|ticket|bon)d)?avoir|not[ae]decredito?|(?:(?:factura|nota)de)?abono"
    "|(?:factura)?rectificativa|notadi(?:ac)?credito|fakturakorygujaca|korektafaktury|notakredytowa|dobropis"
    "|opravnydanovydoklad|kredit(?:faktura|nota)"
)
_INVOICE = "invoice|rechnung|facture|factuur|fa[ckt]?tura|danovydoklad"
_RECEIPT = "receipt|quittung|kassenbon|recu|recibo|ricevuta|kwitantie|kassabon|paragon|uctenka|kvitto"
LOOK_ALIKES = {
    "quote": "(?:price|repair|cost)?(?:quot(?:e|ation)|estimate)|proposal|offer(?:te?|ta)?|(?:preis)?angebot"
    "|kostenvoranschlag|devis|offredeprix|presupuesto|cotizacion|oferta(?:cenowa)?|prijs(?:opgave|offerte)|preventivo"
    "|orcamento|cotacao|proposta|wycena|(?:cenova)?nabidka|prisforslag",
    "pro forma": f"(?:{_INVOICE})?proforma(?:{_INVOICE})?|zalohovafaktura",
    "order": "(?:purchase|standardpurchase|booking|inkoop|inkops)?order(?:confirmation|acknowledge?ment|form"
    "|bevestiging|bekraftelse)?|bestellung|(?:auftrags|bestell)bestatigung|(?:bonde|confirmationde)commande|ordendecompra"
    "|(?:confirmacionde)?pedido(?:decompra|devent?d?a)?|opdrachtbevestiging|bestelbon|confermadordine|ordinedacquisto"
    "|(?:nota|confirmacao)deencomenda|zamowienie|potwierdzeniezamowienia|objednavka|potvrzeniobjednavky|bestallning",
    "delivery note": "(?:delivery|d[ie]spatch)(?:note|order|docket|slip)|packing(?:slip|list)|lieferschein|packliste"
    "|billoflading|(?:bon|bordereau)delivraison|albaran(?:deentrega)?|notadeentrega|remito|pakbon|(?:leverings|aflever)bon"
    "|documentoditrasporto|bolladiconsegna|guiade(?:remessa|transporte)|dowoddostawy|dodacilist|(?:folje|pack)sedel",
    "statement": "(?:account|activity|bank)?statement(?:ofaccounts?)?|openitems|konto(?:auszug|utdrag)|offeneposten"
    "|remittanceadvice|(?:releve|extrait)decompte|(?:estado|extracto)decuenta|rekeningoverzicht|estrattoconto|extratodeconta"
    "|wyciagzkonta|potwierdzeniesalda|vypiszuctu",
    "reminder": r"(?:\d|first|second|final|letzte|zweite|deuxieme|tweede|secondo)?(?:(?:payment)?reminder|mahnung"
    "|zahlungserinnerung|(?:lettrede)?relance|rappel(?:depaiement)?|(?:betalings)?herinnering|aanmaning|upominka"
    "|sollecito(?:dipagamento)?|(?:betalnings)?paminnelse)|(?:overdue|pastdue|final)notice|miseendemeure"
    "|recordatoriodepago|avisodeimpago|(?:aviso|carta)decobranca|lembretedepagamento|wezwaniedozaplaty"
    "|przypomnienieoplatnosci|vyzvakuhrade",
}
"""By the type of each document that is not to be booked, its titles."""
LARGER = 1.2
"""Type that is this many times as high stands out."""
_IN_DOUBT = 0.45
_QUALIFIER = (
    "tax|vat|gst|sales|commercial|customer|client|original|copy|kopie|duplicat[ea]|kaufmannische|electronica|payment"
    "|official|your|monthly"
)
_CAPTION = "(?:s?n(?:umm?b?ero?|[or])?|folio|c)"
_REFERENCE = "for|to|against|dated|zur?|vom|sur|du|voor|van|del?"


def _title(name: str) -> re.Pattern[str]:
    """The name, perhaps in two languages, perhaps followed by a number and by what the document refers to."""
    named = rf"(?:{_QUALIFIER}){{0,2}}(?:{name})(?:{name}|{_QUALIFIER}){{0,2}}"
    number = r"[a-z]{0,4}\d+(?:[a-z]{1,3}\d+){0,4}[a-z]?"
    reference = rf"(?:{_REFERENCE})(?:la)?(?:(?:{_INVOICE}){_CAPTION}?(?:{number})?|\d+(?:[a-z]{{3,9}}\d+)?)"
    return re.compile(rf"{named}(?P<more>{_CAPTION}?(?:{number})?(?:{reference}){{0,3}})")


_KINDS = {"credit note": _CREDIT_NOTE, "invoice": _INVOICE, "receipt": _RECEIPT, **LOOK_ALIKES}
_TITLES = {kind: _title(names) for kind, names in _KINDS.items()}
_LONGEST = 80
_PRICE = re.compile(r"\d[.,]\d\d(?![.,/-]?\d)")
_SELF_BILLED = re.compile(
    "selfbill|recipientcreated|buyercreated|gutschrifts?verfahren|abrechnungsgutschrift|selbstausgestellt"
    "|selbstfaktur|14abs(?:atz)?2|provisionsgutschrift|provisionsabrechnung|autofactura|facturacionporeldestinatario"
    "|uitgereiktdoorafnemer"
)


class Title(NamedTuple):
    kind: str
    """The document type that it names."""
    page: int
    """From 0, at the first that has text."""
    is_bare: bool
    """Without a number, so that it cannot be a reference to another document."""
    height: float
    """As a share of its page's width."""
    key: str


def find_titles(text: DocumentText) -> Iterator[Title]:
    """Beside a price such a line is an entry in a table, as a credit note that is deducted from an invoice is."""
    for number, page in enumerate(page for page in text.pages if page.lines):
        for row in in_rows(page.lines):
            if any(_PRICE.search(line.text) for line in row):
                continue
            for line in row:
                key = _key(re.sub(r"\(.*?\)", "", line.text)) if len(line.text) <= 2 * _LONGEST else ""
                for kind, pattern in _TITLES.items():
                    if len(key) <= _LONGEST and (found := pattern.fullmatch(key)):
                        yield Title(kind, number, not found["more"], (line.box[3] - line.box[1]) / page.width, key)
                        break


def doubted(chances: Mapping[str, float]) -> dict[str, float]:
    """The chances of types that the titles leave open, low enough to flag the row."""
    factor = _IN_DOUBT / max(_IN_DOUBT, *chances.values())
    return {kind: chance * factor for kind, chance in chances.items()}


def is_self_billed(text: DocumentText) -> bool:
    """Whether the buyer wrote it for the seller. German law calls such an invoice a Gutschrift."""
    return any(_SELF_BILLED.search(_key(line.text)) for page in text.pages for line in page.lines)


def _key(text: str) -> str:
    return text_key(ascii_words(text))
