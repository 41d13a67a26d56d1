"""Draws a phrase as the detector would cut it from a scan."""

import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from fontTools.ttLib import TTFont
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from pipeline.documents.arrays import Grey
from pipeline.ocr.geometry import resize
from pipeline.ocr.raised_cents import LOWERED, RAISED

_SIZE, _CAPITAL = 30, 21
_CANVAS, _BASELINE = 72, 46


class Typecase:
    """Every family is as likely as any other, however many styles it has."""

    def __init__(self, files: Iterable[Path], seed: int) -> None:
        self._dice, self._noise = random.Random(seed), np.random.default_rng(seed)
        families: dict[str, list[tuple[ImageFont.FreeTypeFont, frozenset[int]]]] = {}
        for file in files:
            font = ImageFont.truetype(file, _SIZE, layout_engine=ImageFont.Layout.BASIC)
            known = frozenset(TTFont(file, fontNumber=0, lazy=True).getBestCmap() or ())
            copies = 1 if any(slant in (font.getname()[1] or "") for slant in ("Italic", "Oblique")) else 5
            families.setdefault(font.getname()[0] or "", []).extend([(font, known)] * copies)
        self._families = list(families.values())
        self._last = np.zeros((_CANVAS, 1), np.uint8)

    def draw(self, phrase: str) -> Grey | None:
        """None if no font came up that has all of its characters."""
        wanted = set(map(ord, phrase.translate(LOWERED)))
        for _ in range(100):
            font, known = self._dice.choice(self._dice.choice(self._families))
            if wanted <= known:
                ink = self._set(phrase, font)
                return self._scan(self._cut(ink)) if ink.any() else None
        return None

    def _set(self, phrase: str, font: ImageFont.FreeTypeFont) -> Grey:
        spaced = phrase.replace(" ", "  ") if self._dice.random() < 0.1 else phrase
        image = Image.new("L", (int(font.getlength(spaced)) + 2 * _SIZE, _CANVAS))
        pen, level = ImageDraw.Draw(image), spaced.rstrip(RAISED)
        pen.text((_SIZE, _BASELINE), level, 255, font, anchor="ls")
        if cents := spaced[len(level) :].translate(LOWERED):
            share = self._dice.uniform(0.45, 0.75)
            start = _SIZE + font.getlength(level) + self._dice.uniform(0, 3), _BASELINE - (1 - share) * _CAPITAL
            pen.text(start, cents, 255, font.font_variant(size=share * _SIZE), anchor="ls")
        return np.array(image)

    def _cut(self, ink: Grey) -> Grey:
        """With uneven margins, into which rules and the neighbouring lines may reach."""
        dice = self._dice
        left, top, width, height = cv2.boundingRect(ink)
        top, bottom = min(top, _BASELINE - 19), max(top + height, _BASELINE)
        neighbour, self._last = self._last[:, : ink.shape[1]], ink.copy()
        for way in (-1, 1):
            if dice.random() < 0.25:
                shared = ink[:, : neighbour.shape[1]]
                np.maximum(shared, np.roll(neighbour, way * dice.randint(28, 36), axis=0), out=shared)
        if dice.random() < 0.12:
            ink[min(dice.choice([top - 4, bottom + 1, bottom + 3]), _CANVAS - 2) :][: dice.randint(1, 2)] = 255
        above, below, before, after = (dice.randint(1, most) for most in (10, 10, 14, 14))
        return ink[max(top - above, 0) : bottom + below, max(left - before, 0) : left + width + after]

    def _scan(self, ink: Grey) -> Grey:
        """Printed thick, thin or in dots, on uneven paper, and scanned at 80 to 300 dpi."""
        dice = self._dice
        stretch = dice.choice([1, 1, dice.uniform(0.75, 1.2), dice.uniform(0.7, 1.6)])
        cover: NDArray[Any] = ink.astype(np.float32) / 255
        if dice.random() < 0.5:
            cover = np.asarray(cv2.GaussianBlur(cover, (0, 0), dice.uniform(0.5, 1.1))) ** dice.uniform(0.5, 2)
        if dice.random() < 0.08:
            cover[:: dice.randint(3, 4)] *= 0.2
        if dice.random() < 0.3:
            fading = self._noise.uniform(dice.uniform(0.2, 0.8), 1, (dice.randint(1, 8), ink.shape[1] // 4 + 1))
            cover = cover * cv2.resize(fading.astype(np.float32), ink.shape[::-1])
        zoom = dice.choice([dice.uniform(0.36, 0.6), dice.uniform(0.6, 1)])
        small = resize((255 * cover).astype(np.uint8), ink.shape[1] * zoom * stretch, ink.shape[0] * zoom) / 255
        small = small + self._noise.normal(0, dice.choice([0.005, 0.02, 0.06]), small.shape)
        if zoom > 0.55 and dice.random() < 0.25:
            small = (small > dice.uniform(0.3, 0.5) * small.max()) * 1.0
        paper, contrast = dice.uniform(190, 255), dice.uniform(70, 255)
        page = (paper - contrast * small).clip(0, 255).astype(np.uint8)
        if dice.random() < 0.4:
            jpeg = cv2.imencode(".jpg", page, [cv2.IMWRITE_JPEG_QUALITY, dice.randint(30, 90)])[1]
            page = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
        return 255 - page if dice.random() < 0.03 else page
