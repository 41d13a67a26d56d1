"""Pages at the detector's scale, each with the accurate detector's map of its text."""

import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pipeline.documents.arrays import Grey
from pipeline.documents.displayed import displayed_pages
from pipeline.documents.formats import is_pdf
from pipeline.documents.pdf import open_pdf
from pipeline.ocr.detector import accurate_network, reduced, text_map
from pipeline.ocr.ink import find_ink
from pipeline.ocr.pdf_page import patches
from pipeline.training.recogniser.phrases import phrases

_SIDE = 512
_DENSE_SHARE = 0.35


class Example(NamedTuple):
    image: Grey
    text: Grey
    """Each pixel's chance of being the core of a line, from 0 to 255."""


def taught(images: Iterable[Grey]) -> list[Example]:
    teacher = accurate_network(gpu=False)
    return [Example(image, (255 * text_map(teacher, image)).astype(np.uint8)) for image in images]


def scanned_pages(files: Sequence[Path]) -> Iterator[Grey]:
    """Each file's first page, and on their own the pictures of that page in a PDF."""
    for file in files:
        data = file.read_bytes()
        images = [image for _, image in displayed_pages(data, [0], lambda: None)]
        if is_pdf(data):
            with open_pdf(data) as pages:
                page = next(iter(pages))
                images += map(page.render, patches(page))
        yield from (reduced(image, ink) for image in images if (ink := find_ink(image)))


def drawn_pages(fonts: Sequence[Path], seed: int) -> Iterator[Grey]:
    """Print of all sizes, fonts and scripts among rules, panels and shapes, which real pages have too little of."""
    dice, words = random.Random(seed), phrases(seed)
    while True:
        paper, top = dice.randint(190, 255), 0
        image = Image.new("L", (_SIDE, _SIDE), paper)
        pen = ImageDraw.Draw(image)
        is_dense = dice.random() < _DENSE_SHARE
        sizes, leading = ([9, 10, 12], (0.95, 1.3)) if is_dense else ([10, 12, 14, 20, 32, 56], (1.05, 1.9))
        while top < _SIDE:
            size, left = round(dice.choice(sizes) * dice.uniform(0.8, 1.3)), dice.randint(0, 90)
            font, ink = ImageFont.truetype(dice.choice(fonts), size), dice.randint(0, 150)
            bottom = top + round(size * dice.uniform(*leading))
            if dice.random() < 0.12 and not is_dense:
                pen.rectangle((0, top, _SIDE, bottom), ink)
                ink = paper
            elif dice.random() < 0.15:
                pen.line((0, top, _SIDE, top), ink)
            while left < _SIDE:
                if dice.random() < 0.12:
                    circle = left + size / 2, (top + bottom) / 2, size * dice.uniform(0.4, 1)
                    pen.regular_polygon(circle, dice.choice([3, 4, 6, 30]), 0, dice.choice([ink, None]), ink)
                    left += 2 * size
                phrase = next(words)[: dice.choice([1, 3, 8, 14, 30, 30])]
                pen.text((left, (top + bottom) / 2), phrase, ink, font, anchor="lm")
                left += round(font.getlength(phrase) + size * dice.uniform(1, 8))
            top = bottom
        yield np.asarray(image)
