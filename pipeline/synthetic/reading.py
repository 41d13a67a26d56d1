"""What a reader makes of a page: runs cut into lines, with the faults of OCR."""

import re
from itertools import groupby
from typing import NamedTuple

from pipeline.core.text import Box, Line, Page
from pipeline.synthetic.draft import Sheet
from pipeline.synthetic.typeset import Mark, Run
from pipeline.synthetic.wording import Dice, Wording

_ORIGIN = "given"
_ALIKE = ["0Oo", "1lI", "5S", "8B", "2Z", "6G", ".,", ":;.", "ec", "nh", "uv", "il", "tf", "-~", "€E", "$S", "£E"]
_CONFUSIONS = {c: group.replace(c, "") for group in reversed(_ALIKE) for c in group} | dict(
    zip("äöüéèàáíóúñçßÄÖÜÉ°º·•ãõêåìòùąćęłńśźżčěřšůýž", "aoueeaaiouncBAOUEoo..aoeaiouacetnszzcersuyz", strict=True)
)


class Printed(NamedTuple):
    """A stretch of a tagged value, where the reader saw it."""

    path: str
    text: str
    box: Box


def _line(text: str, edges: list[float] | tuple[float, ...], top: float, bottom: float) -> Line:
    return Line(text, (edges[0], top, edges[-1], bottom), tuple(edges), (1.0,) * len(text), _ORIGIN)


def _printed(line: Line, mark: Mark) -> Printed:
    start, end, path = mark
    return Printed(path, line.text[start:end], (line.edges[start], line.box[1], line.edges[end], line.box[3]))


class Reader:
    """One reader's habits, kept for all pages of a document."""

    def __init__(self, dice: Dice, words: Wording, noise: bool) -> None:
        self._dice = dice
        self._reach = dice.uniform(0.5, 1.6)
        scanned = noise and dice.chance(0.65)
        self._errors = dice.choice([0.001, 0.003, 0.008, 0.025]) * scanned
        self._jitter = dice.uniform(0, 0.1) * scanned
        self._slope = dice.gauss(0, 0.003) * scanned
        self._padding = dice.uniform(-0.06, 0.18) * noise
        self._splits = dice.choice([0, 0.01, 0.05]) * noise
        self._stamp = dice.choice(words.options["stamp"]) if scanned and dice.chance(0.12) else ""

    def read(self, sheet: Sheet) -> tuple[Page, list[Printed], list[Printed]]:
        """The page, the fields' values as they were set, and the parts of pairs in reading order."""
        placed = [(run, self._locate(run, sheet)) for run in sheet.content.runs]
        printed = [_printed(line, mark) for run, line in placed for mark in run.marks]
        placed.sort(key=lambda pair: (round(pair[0].y), pair[0].x))
        linked = [_printed(line, mark) for run, line in placed for mark in run.links]
        rows = ([line for _, line in row] for _, row in groupby(placed, lambda pair: round(pair[0].y)))
        lines = [self._misread(piece) for row in rows for line in self._join(row) for piece in self._split(line)]
        return Page(sheet.width, sheet.height, (*lines, *self._stray(sheet, lines))), printed, linked

    def _locate(self, run: Run, sheet: Sheet) -> Line:
        size, shake = run.font.size, self._jitter * run.font.size
        edges = run.font.edges(run.text, run.x + self._dice.uniform(-shake, shake))
        top = run.y + self._slope * ((edges[0] + edges[-1]) - sheet.width) / 2
        above, below = (self._padding * size + self._dice.uniform(-shake, shake) for _ in range(2))
        return _line(run.text, edges, top - above, top + size + below)

    def _join(self, row: list[Line]) -> list[Line]:
        """Neighbours on one baseline become one line when the gap is small and their sizes are alike."""
        lines = row[:1]
        for line in row[1:]:
            last = lines[-1]
            small, large = sorted(box[3] - box[1] for box in (last.box, line.box))
            reach = self._reach * small * (3 if self._dice.chance(self._splits) else 1)
            if 0 <= line.box[0] - last.box[2] < reach and large < 1.35 * small:
                top, bottom = min(last.box[1], line.box[1]), max(last.box[3], line.box[3])
                lines[-1] = _line(f"{last.text} {line.text}", last.edges + line.edges, top, bottom)
            else:
                lines.append(line)
        return lines

    def _split(self, line: Line) -> list[Line]:
        cuts = [m.span() for m in re.finditer(" +", line.text) if len(m[0]) > 1 or self._dice.chance(self._splits)]
        if not cuts:
            return [line]
        bounds = [0, *(i for cut in cuts for i in cut), len(line.text)]
        spans = zip(bounds[::2], bounds[1::2], strict=True)
        return [_line(line.text[a:b], line.edges[a : b + 1], line.box[1], line.box[3]) for a, b in spans if a < b]

    def _misread(self, line: Line) -> Line:
        if not self._errors:
            return line
        dice = self._dice
        doubt = dice.random() * self._errors * 6
        read: list[tuple[str, float, float]] = []
        cramped = dice.chance(self._errors * 4)
        for i, (character, left) in enumerate(zip(line.text, line.edges, strict=False)):
            inner, luck = 0 < i < len(line.text) - 1, dice.random()
            if character == " " and inner and (cramped or luck < self._errors * 4):
                continue
            if luck < self._errors * (1 if character.isascii() else 8) and character in _CONFUSIONS:
                read.append((dice.choice(_CONFUSIONS[character]), left, dice.uniform(0.35, 0.95)))
            elif inner and luck > 1 - self._errors / 6:
                continue
            else:
                read.append((character, left, 1 - doubt * luck))
                if inner and character in ".,:-/" and line.text[i + 1] != " " and dice.chance(self._errors * 2):
                    read.append((" ", (left + line.edges[i + 1]) / 2, 0.7))
        text, lefts, confidences = zip(*read, strict=True)
        return Line("".join(text), line.box, (*lefts, line.edges[-1]), confidences, _ORIGIN)

    def _stray(self, sheet: Sheet, lines: list[Line]) -> list[Line]:
        """A stamp or a scribble, if the spot that it falls on is blank."""
        if not self._stamp:
            return []
        text, size = self._dice.fill(self._stamp), self._dice.uniform(9, 18)
        width = min(len(text) * size * 0.55, sheet.width / 2)
        x, y = self._dice.uniform(0, sheet.width - width), self._dice.uniform(0, sheet.height - size)
        if any(a < x + width and x < c and b < y + size and y < d for a, b, c, d in (line.box for line in lines)):
            return []
        return [self._misread(Line.evenly_spaced(text, (x, y, x + width, y + size), _ORIGIN))]
