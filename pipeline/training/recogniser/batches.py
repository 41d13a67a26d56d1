"""Ribbons of examples, each line varied anew."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from pipeline.documents.arrays import Grey
from pipeline.ocr import ribbon
from pipeline.training.recogniser.examples import UNKNOWN, Example

_ROWS, _FRAMES = 4, 384
_UPSIDE_DOWN = 0.008


@dataclass(frozen=True, slots=True)
class Batch:
    ribbons: Tensor
    """Rows x 1 x HEIGHT x W, from -1 to 1. Frames are numbered on from row to row."""
    examples: list[Example]
    places: list[slice]


def batches(groups: Sequence[Sequence[Example]], weights: Sequence[float], seed: int) -> Iterator[Batch]:
    dice, weights = random.Random(seed), [weight * bool(group) for group, weight in zip(groups, weights, strict=True)]
    while True:
        rows = np.full((_ROWS, ribbon.HEIGHT, _FRAMES * ribbon.FRAME), ribbon.GREY, np.uint8)
        examples, places = [], []
        for number, row in enumerate(rows):
            chosen, room, misfits = [], _FRAMES, 0
            while misfits < 3:
                example = _varied(dice.choice(dice.choices(groups, weights)[0]), dice)
                needed = ribbon.GAP + example.image.shape[1] // ribbon.FRAME
                if needed > room:
                    misfits += 1
                else:
                    chosen.append(example)
                    room -= needed
            laid, frames = ribbon.lay_out([example.image for example in chosen])
            row[:, : laid.shape[1]] = laid
            examples += chosen
            places += [slice(each.start + number * _FRAMES, each.stop + number * _FRAMES) for each in frames]
        yield Batch(torch.from_numpy(rows)[:, None] * (2 / 255) - 1, examples, places)


def _varied(example: Example, dice: random.Random) -> Example:
    frames = example.image.shape[1] // ribbon.FRAME
    if dice.random() < _UPSIDE_DOWN and len(example.classes) > 5:
        return Example(np.ascontiguousarray(example.image[::-1, ::-1]), [UNKNOWN])
    stretched = max(round(frames * dice.uniform(0.9, 1.15)), min(frames, 2 * len(example.classes)), 1)
    return Example(_disturbed(example.image, stretched, dice), example.classes)


def _disturbed(image: Grey, frames: int, dice: random.Random) -> Grey:
    width, middle = frames * ribbon.FRAME, ribbon.HEIGHT / 2
    lean, tall, slope = dice.gauss(0, 0.05), dice.uniform(0.9, 1.08), dice.gauss(0, 1.5) / max(width, 100)
    across = [width / image.shape[1], lean, -lean * middle + dice.uniform(-1, 1)]
    down = [slope, tall, (1 - tall) * middle - slope * width / 2 + dice.uniform(-1.5, 1.5)]
    moved = cv2.warpAffine(image, np.array([across, down]), (width, ribbon.HEIGHT), borderMode=cv2.BORDER_REPLICATE)
    if dice.random() < 0.15:
        moved = cv2.GaussianBlur(moved, (0, 0), dice.uniform(0.5, 1))
    if dice.random() < 0.4:
        moved = cv2.LUT(moved, (255 * np.linspace(0, 1, 256) ** (2 ** dice.uniform(-1, 1))).astype(np.uint8))
    return np.asarray(cv2.normalize(moved, moved, 0, 255, cv2.NORM_MINMAX))
