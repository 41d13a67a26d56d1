"""A PDF's characters joined into lines, which end at wide gaps as a detector's do."""

import unicodedata
from collections.abc import Iterable
from itertools import accumulate, pairwise

from pipeline.core.text import Line
from pipeline.documents.glyphs import Glyph
from pipeline.ocr.layer_cents import level_cents

# All in ems.
_WORD_GAP = 0.25
_COLUMN_GAP = 1.0
_SAME_BASELINE = 0.3
_ASCENT, _DESCENT = 0.9, 0.25


def join_glyphs(glyphs: Iterable[Glyph]) -> list[Line]:
    """Lines from characters that all run one way.

    Characters drawn one after another are joined first, so that two texts which overlap are not shuffled together.
    Then runs that touch are joined, in whichever order they were drawn.
    """
    runs: list[list[Glyph]] = []
    for glyph in level_cents(list(glyphs)):
        if runs and _continues(runs[-1][-1], glyph):
            runs[-1].append(glyph)
        else:
            runs.append([glyph._replace(after_space=False)])
    rows: list[list[list[Glyph]]] = []
    for run in sorted(runs, key=lambda run: run[0].baseline):
        if rows and run[0].baseline - rows[-1][0][0].baseline < _SAME_BASELINE * run[0].size:
            rows[-1].append(run)
        else:
            rows.append([run])
    return [_line(run) for row in rows for run in _join_runs(row)]


def _continues(last: Glyph, glyph: Glyph) -> bool:
    size = min(last.size, glyph.size)
    return (
        abs(glyph.baseline - last.baseline) < _SAME_BASELINE * size
        and glyph.left > last.left - 0.1 * size
        and glyph.left - last.right < _COLUMN_GAP * size
    )


def _join_runs(row: list[list[Glyph]]) -> list[list[Glyph]]:
    row = sorted(row, key=lambda run: run[0].left)
    joined = [list(row[0])]
    for before, run in pairwise(row):
        same_text = [glyph.text for glyph in before] == [glyph.text for glyph in run]
        if same_text and run[0].left - before[0].left < 0.15 * run[0].size:
            continue  # Printed twice to look bold.
        if _continues(joined[-1][-1], run[0]):
            joined[-1].extend(run)
        else:
            joined.append(list(run))
    return joined


def _line(run: list[Glyph]) -> Line:
    text, lefts = "", []
    for last, glyph in zip([run[0], *run], run, strict=False):
        gap = glyph.left - last.right
        if text and (glyph.after_space or gap > _WORD_GAP * glyph.size):
            text += " "
            lefts.append(min(last.right, glyph.left))
        elif text and unicodedata.combining(glyph.text):
            composed = unicodedata.normalize("NFC", text[-1] + glyph.text)
            if len(composed) == 1:
                text = text[:-1] + composed
                continue
        text += glyph.text
        lefts.append(glyph.left)
    edges = tuple(accumulate([*lefts, run[-1].right], max))
    top = min(glyph.baseline - _ASCENT * glyph.size for glyph in run)
    bottom = max(glyph.baseline + _DESCENT * glyph.size for glyph in run)
    return Line(text, (edges[0], top, edges[-1], bottom), edges, (1.0,) * len(text), "pdf")
