"""Made-up pages on which two back ends are compared."""

from pipeline.core.text import Line, Page

TOLERANCE = 0.1
"""In log odds. It moves a confidence by at most 2.5 points, and leaves room for FP16."""


def probe_page(rows: int, seed: int) -> Page:
    prices = [(7 * row + 13 * seed) % 40 + 0.5 for row in range(rows - 9)]
    net = sum(prices)
    table = [
        (("Harbour Tools Ltd", "Alder Print Works", "Quay Foods Inc")[seed], "INVOICE"),
        (f"{12 + seed} Mill Road, Leeds", ""),
        ("Invoice number", f"A-{4711 + seed}"),
        ("Date", f"{14 + seed} March 2025"),
        ("Bill to: Maria Stone", ""),
        ("Description", "Amount"),
        *((("Bolt", "Paper", "Tea")[row % 3], f"{price:.2f}") for row, price in enumerate(prices)),
        ("Subtotal", f"{net:.2f}"),
        ("VAT 20%", f"{net * 0.2:.2f}"),
        ("Total EUR", f"{net * 1.2:.2f}"),
    ]
    lines = [
        Line.evenly_spaced(text, (x, 20 + 14 * row, x + 6 * len(text), 30 + 14 * row), "given")
        for row, cells in enumerate(table)
        for x, text in zip((20, 200), cells, strict=True)
        if text
    ]
    return Page(320, 40 + 14 * rows, tuple(lines))
