"""A page's stored picture as the network takes it."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pipeline.core.text import Page


def pixels(page: Page, side: int) -> NDArray[np.float32]:
    """Grey levels, or -1 throughout for a page with no picture. Training withholds some, so it can do without."""
    if not (page.picture and side):
        return np.full((max(side, 1),) * 2, -1, np.float32)
    with Image.open(io.BytesIO(page.picture.jpeg), formats=["JPEG"]) as image:
        return np.asarray(image.convert("L").resize((side, side), Image.Resampling.BILINEAR), np.float32)
