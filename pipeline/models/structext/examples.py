"""Documents as StrucTexT learns from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray

from pipeline.core.text import DocumentText
from pipeline.models.structext.linking import Entity
from pipeline.models.structext.pictures import pixels
from pipeline.models.structext.vision import Vision, pool
from pipeline.models.structext.windows import Cover


@dataclass(slots=True)
class WindowedTile:
    """A page, or a tile of a large one, cut into the transformer's windows."""

    cover: Cover
    pooled: list[NDArray[np.float16]]
    """Per window, the (S, depth) visual features of its segments."""
    entities: list[Entity] | None = None
    """None where the pairs are unknown."""
    links: list[tuple[int, int]] = field(default_factory=list)
    """Indices of entities."""
    teacher: tuple[NDArray[np.float16], NDArray[np.float16], NDArray[np.float16]] | None = None
    """A teacher's scores and features for each token, and its choice scores."""


@torch.no_grad()
def windowed_tiles(covers: Sequence[Cover], text: DocumentText, vision: Vision | None, side: int) -> list[WindowedTile]:
    """Runs the frozen ResNet, once for each cover."""
    tiles = []
    for cover in covers:
        page = text.pages[cover.page]
        if vision is None or page.picture is None:
            depth = vision.depth if vision else 1
            pooled = [np.zeros((len(window.segments), depth), np.float16) for window in cover.windows]
        else:
            device = next(vision.parameters()).device
            levels = vision.levels(torch.tensor(pixels(page, side)[None], device=device))
            boxes = (torch.tensor(window.segments[None, :, :4], device=device) for window in cover.windows)
            pooled = [pool(levels, each)[0].half().cpu().numpy() for each in boxes]
        tiles.append(WindowedTile(cover, pooled))
    return tiles
