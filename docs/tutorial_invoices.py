"""Writes the tutorial's made-up invoices: `python tutorial_invoices.py march`, and later `april`."""

import argparse
import csv
import shutil
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random

from reportlab.pdfgen.canvas import Canvas

VENDORS = [
    ("Harbour Office Supplies Ltd", "14 Quay Street, Bristol BS1 4DB", "GBP", "HO"),
    ("Liffey Freight Ltd", "8 North Wall, Dublin D01 K2C5", "EUR", "LF"),
    ("Northfield Tools Ltd", "52 Mill Road, Leeds LS9 8AQ", "GBP", "NT"),
]
GOODS = ["Packing tape", "Storage boxes", "Work gloves", "Printer paper", "Pallet wrap", "Safety glasses"]
MONTHS = {"march": (3, 120), "april": (4, 3)}
"""The month's number, and how many invoices it has."""
STAINED = "HO-30042"


def write_invoice(folder: Path, month: int, index: int, suffix: str = "") -> list[object]:
    """Returns the invoice's row in the ledger."""
    random = Random(month * 1000 + index)
    vendor, address, currency, prefix = VENDORS[index % len(VENDORS)]
    number, day = f"{prefix}-{month}{index:04d}", date(2025, month, random.randint(1, 28))
    cost_centre = f"CC-{random.randint(100, 999)}"
    items = [(name, random.randint(2, 9), Decimal(random.randint(40, 900)) / 20) for name in random.sample(GOODS, 3)]
    net = sum(quantity * price for _, quantity, price in items)
    tax, total = net / 5, net * 6 / 5

    page = Canvas(str(folder / f"{number}{suffix}.pdf"), invariant=True)
    page.setTitle(number + suffix)
    page.setFont("Helvetica-Bold", 16)
    page.drawString(50, 780, vendor)
    page.drawRightString(545, 780, "INVOICE")
    page.setFont("Helvetica", 10)
    page.drawString(50, 764, address)
    for row, line in enumerate(["Bill to:", "Acme Trading Ltd", "3 Station Road", "York YO1 6GA"]):
        page.drawString(50, 710 - 15 * row, line)
    heading = {
        "Invoice number:": number,
        "Invoice date:": f"{day:%d %B %Y}",
        "Due date:": f"{day + timedelta(30):%d %B %Y}",
        "Cost centre:": cost_centre,
    }
    for row, (caption, value) in enumerate(heading.items()):
        page.drawString(360, 710 - 15 * row, caption)
        page.drawRightString(545, 710 - 15 * row, value)
    table = [("Description", "Quantity", "Unit price", "Amount")]
    table += [(name, str(quantity), f"{price:.2f}", f"{quantity * price:.2f}") for name, quantity, price in items]
    for row, (name, *figures) in enumerate(table):
        page.drawString(50, 600 - 20 * row, name)
        for x, figure in zip((350, 450, 545), figures, strict=True):
            page.drawRightString(x, 600 - 20 * row, figure)
    for row, (caption, amount) in enumerate({"Subtotal": net, "VAT 20%": tax, f"Total {currency}": total}.items()):
        page.drawString(400, 500 - 20 * row, caption)
        page.drawRightString(545, 500 - 20 * row, f"{amount:.2f}")
    if number == STAINED:
        page.ellipse(500, 452, 565, 475, fill=1)
    page.save()
    return [number, f"{total:.2f}", cost_centre]


def write_month(name: str) -> None:
    (month, invoices), folder = MONTHS[name], Path("inbox", name)
    folder.mkdir(parents=True, exist_ok=True)
    rows = [write_invoice(folder, month, index) for index in range(invoices)]
    if name == "march":
        shutil.copy(folder / "LF-30001.pdf", folder / "LF-30001 (1).pdf")
        write_invoice(folder, month, 2, suffix=" resent")
        with Path("ledger.csv").open("w", newline="") as ledger:
            csv.writer(ledger, lineterminator="\n").writerows([["Reference", "Amount", "Cost centre"], *rows])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a month's invoices into inbox/, and for March ledger.csv.")
    parser.add_argument("month", choices=MONTHS)
    write_month(parser.parse_args().month)
