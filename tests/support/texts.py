"""Pages of text, typed out on a grid of 10 by 20 units per character."""

import re

from pipeline.core.text import DocumentText, Line, Page


def page(layout):
    """Two or more spaces part lines, as they would for a detector."""
    rows = layout.splitlines()
    lines = [
        Line.evenly_spaced(cell.group(), (10 * cell.start(), 24 * y, 10 * cell.end(), 24 * y + 20), "given")
        for y, row in enumerate(rows)
        for cell in re.finditer(r"\S+(?: \S+)*", row)
    ]
    return Page(10 * max(map(len, rows), default=0) + 10, 24 * len(rows) + 24, tuple(lines))


def document(*layouts):
    return DocumentText(tuple(map(page, layouts)))
