"""A made-up quarter's inbox: invoices and credit notes, their copies and scans, and their look-alikes."""

import io
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal

import pypdfium2 as pdfium
from faker import Faker
from reportlab.pdfgen.canvas import Canvas
from stdnum import iban
from stdnum.de import vat
from stdnum.iso7064 import mod_11_10

COMPANY = "Tannhof & Reed Engineering"
LOOK_ALIKES = ("quote", "pro forma", "order", "delivery note", "statement", "reminder")
_TITLES = {
    "en": "Invoice|Credit Note|Quotation|Pro Forma Invoice|Order Confirmation|Delivery Note|Statement of Account"
    "|Payment Reminder",
    "de": "Rechnung|Gutschrift|Angebot|Proforma-Rechnung|Auftragsbestätigung|Lieferschein|Kontoauszug"
    "|Zahlungserinnerung",
}
_WORDS = {
    "en": "Number|Invoice no.|Date|Description|Qty|Unit price|Amount|Subtotal|VAT 20%|Total|VAT no.|Copy",
    "de": "Nummer|Rechnungsnr.|Datum|Bezeichnung|Menge|Einzelpreis|Betrag|Nettobetrag|MwSt. 19%|Gesamtbetrag"
    "|USt-IdNr.|Kopie",
}
_GOODS = {
    "en": ["Copy paper A4", "Toner cartridge", "Site survey", "Pallet delivery", "Steel brackets", "Cleaning service"],
    "de": ["Kopierpapier A4", "Tonerkartusche", "Wartung", "Palettenversand", "Stahlwinkel", "Reinigung"],
}


@dataclass(frozen=True)
class Vendor:
    name: str
    address: list[str]
    tax_id: str
    iban: str
    language: str
    font: str
    is_head_right: bool

    @property
    def currency(self) -> str:
        return "EUR" if self.language == "de" else "GBP"


@dataclass(frozen=True)
class Paper:
    vendor: Vendor
    type: str
    number: str
    date: date
    items: list[tuple[str, int, Decimal]]
    is_copy: bool = False
    in_capitals: bool = False

    @property
    def net(self) -> Decimal:
        return sum((count * price for _, count, price in self.items), Decimal(0))

    @property
    def tax(self) -> Decimal:
        return round(self.net * (19 if self.vendor.language == "de" else 20) / 100, 2)

    @property
    def total(self) -> Decimal:
        return (self.net + self.tax) * (-1 if self.type == "credit note" else 1)

    @property
    def is_spend(self) -> bool:
        return self.type not in LOOK_ALIKES and not self.is_copy


def inbox(seed: int, vendors: int) -> Iterator[tuple[str, Paper, bytes]]:
    """Each file's name, what it is, and its bytes."""
    dice = random.Random(seed)
    for at in range(vendors):
        for place, (paper, is_scan) in enumerate(_papers(_vendor(dice, "de" if at % 2 else "en"), dice)):
            data = _scanned(_pdf(paper), dice) if is_scan else _pdf(paper)
            yield f"{at}-{place:02}.{'jpg' if is_scan else 'pdf'}", paper, data


def _vendor(dice: random.Random, language: str) -> Vendor:
    fake = Faker("de_DE" if language == "de" else "en_GB")
    fake.seed_instance(dice.getrandbits(32))
    trades = ["Bürotechnik GmbH", "Logistik AG"] if language == "de" else ["Supplies Ltd", "Services Ltd"]
    digits = str(dice.randrange(10**7, 10**8))
    if language == "de":
        tax_id = "DE" + vat.validate(digits + mod_11_10.calc_check_digit(digits))
    else:
        weighted = sum(int(digit) * weight for digit, weight in zip(digits, range(8, 1, -1), strict=False))
        tax_id = f"GB{digits[:7]}{-weighted % 97:02}"
    font, name = dice.choice(["Helvetica", "Times-Roman"]), f"{fake.last_name()} {dice.choice(trades)}"
    return Vendor(name, fake.address().splitlines()[-3:], tax_id, fake.iban(), language, font, dice.random() < 0.5)


def _papers(vendor: Vendor, dice: random.Random) -> Iterator[tuple[Paper, bool]]:
    """Six invoices, of which one comes again as a scan and one as a copy, a credit note and three look-alikes."""
    prefix, first = dice.choice(["", "2025-", "RE-" if vendor.language == "de" else "INV-"]), dice.randrange(1000, 9000)
    invoices = []
    for at, day in enumerate(sorted(dice.sample(range(80), 6))):
        goods = dice.sample(_GOODS[vendor.language], dice.randint(1, 4))
        items = [(good, dice.randint(1, 12), Decimal(dice.randrange(300, 40_000)) / 100) for good in goods]
        issued = date(2025, 1, 2) + timedelta(day)
        invoices.append(Paper(vendor, "invoice", f"{prefix}{first + 17 * at}", issued, items, in_capitals=at == 4))
    invoices[3] = replace(invoices[3], items=invoices[2].items)  # The same order again is no duplicate.
    yield from ((paper, False) for paper in invoices)
    scan, copy, credited = dice.sample(invoices, 3)
    yield replace(scan, is_copy=True), True
    yield replace(copy, is_copy=True), False
    later = credited.date + timedelta(5)
    yield replace(credited, type="credit note", number=f"CN-{first}", date=later, items=credited.items[:1]), False
    for kind, paper in zip(dice.sample(LOOK_ALIKES, 3), dice.sample(invoices, 3), strict=True):
        if kind == "reminder":  # It repeats its invoice's number and lines.
            yield replace(paper, type=kind, date=paper.date + timedelta(30)), False
        else:
            yield replace(paper, type=kind, number=f"{kind[0].upper()}-{dice.randrange(100, 999)}"), False


def _pdf(paper: Paper) -> bytes:
    vendor, is_german = paper.vendor, paper.vendor.language == "de"
    titles = dict(zip(("invoice", "credit note", *LOOK_ALIKES), _TITLES[vendor.language].split("|"), strict=True))
    number, invoice_number, day, *columns, net, tax, total, tax_id, copy = _WORDS[vendor.language].split("|")
    canvas = Canvas(io.BytesIO(), invariant=True)

    def write(x: float, y: float, *lines: str, size: int = 10, right: bool = False) -> None:
        canvas.setFont(vendor.font, size)
        for at, line in enumerate(lines):
            (canvas.drawRightString if right else canvas.drawString)(x, y - 14 * at, line)

    def money(amount: Decimal) -> str:
        text = f"{amount:,.2f}"
        return text.translate(str.maketrans(",.", ".,")) + " €" if is_german else "£" + text

    x, right = (535, True) if vendor.is_head_right else (60, False)
    write(x, 780, vendor.name.upper() if paper.in_capitals else vendor.name, size=15, right=right)
    write(x, 762, *vendor.address, right=right)
    write(60, 680, COMPANY, "Werftstraße 12", "24143 Kiel")
    write(60, 600, titles[paper.type], size=18)
    caption = invoice_number if paper.type in ("invoice", "reminder") else number
    write(360, 680, f"{caption}: {paper.number}", f"{day}: {paper.date:{'%d.%m.%Y' if is_german else '%d %B %Y'}}")
    write(535, 600, copy * paper.is_copy, right=True)
    rows = [columns, *([good, str(count), money(price), money(count * price)] for good, count, price in paper.items)]
    rows += [["", "", name, money(amount)] for name, amount in ((net, paper.net), (tax, paper.tax))]
    for at, row in enumerate([*rows, ["", "", total, money(abs(paper.total))]]):
        for x, cell in zip((60, 340, 440, 535), row, strict=True):
            write(x, 560 - 22 * at, cell, right=x > 60)
    write(60, 80, f"{tax_id} {vendor.tax_id}", f"IBAN {iban.format(vendor.iban)}", size=9)
    canvas.showPage()
    return canvas.getpdfdata()


def _scanned(data: bytes, dice: random.Random) -> bytes:
    page = pdfium.PdfDocument(data)[0].render(150 / 72).to_pil().convert("L")
    page.rotate(dice.uniform(-1.5, 1.5), resample=3, fillcolor=255).save(file := io.BytesIO(), "JPEG", quality=60)
    return file.getvalue()
