"""Crops of examples, each turned, scaled and worn anew."""

import math
import random
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from pipeline.documents.arrays import Grey
from pipeline.ocr.detector import SLIM_ZOOM
from pipeline.ocr.geometry import scale, shift, turn
from pipeline.training.detector.examples import Example

_CROPS, _SIDE = 6, 192


def batches(examples: Sequence[Example], seed: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Images from -1 to 1 and their text from 0 to 1, both N x 1 x H x W."""
    dice, noise = random.Random(seed), np.random.default_rng(seed)
    weights = [math.sqrt(each.image.size) for each in examples]
    while True:
        crops = [_crop(each, dice) for each in dice.choices(examples, weights, k=_CROPS)]
        images = np.stack([_worn(each.image, dice, noise) for each in crops])
        text = np.stack([each.text for each in crops])
        yield torch.from_numpy(images)[:, None] * (2 / 255) - 1, torch.from_numpy(text)[:, None] / 255


def _crop(example: Example, dice: random.Random) -> Example:
    height, width = example.image.shape
    places = [(dice.randrange(width), dice.randrange(height)) for _ in range(dice.choice([1, 4, 8]))]
    x, y = next(((x, y) for x, y in places if example.text[y, x] > 0), places[0])
    slope = dice.choices([0, dice.gauss(0, 0.03), dice.uniform(-0.5, 0.5)], [6, 3, 0.7])[0]
    angle = slope + math.pi / 2 * dice.choices([0, 1, 2, 3], [84, 5, 6, 5])[0]
    zoom = SLIM_ZOOM * 2 ** dice.uniform(-0.35, 0.15)
    matrix = shift(_SIDE / 2, _SIDE / 2) @ turn(angle) @ scale(zoom * dice.uniform(0.9, 1.1), zoom) @ shift(-x, -y)
    paper = int(np.median(example.image[::8, ::8]))
    image, text = (
        np.asarray(cv2.warpAffine(each, matrix[:2], (_SIDE, _SIDE), flags=method, borderValue=(border,)), np.uint8)
        for each, method, border in ((example.image, cv2.INTER_CUBIC, paper), (example.text, cv2.INTER_LINEAR, 0))
    )
    return Example(image, text)


def _worn(image: Grey, dice: random.Random, noise: np.random.Generator) -> Grey:
    levels = (image / np.float32(255)) ** (2 ** dice.uniform(-0.7, 0.7))
    if dice.random() < 0.4:
        contrast = dice.uniform(0.35, 1)
        levels = levels * contrast + (1 - contrast) * dice.uniform(0.3, 1)
    if dice.random() < 0.2:
        levels = levels * cv2.resize(noise.uniform(0.6, 1, (3, 3)), image.shape)
    if dice.random() < 0.2:
        levels = levels + noise.normal(0, dice.uniform(0.005, 0.04), image.shape)
    return np.asarray(255 * (1 - levels if dice.random() < 0.04 else levels)).clip(0, 255).astype(np.uint8)
