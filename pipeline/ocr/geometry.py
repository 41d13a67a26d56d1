"""Plane transforms as 3 x 3 matrices, on coordinates with y running down and pixel corners at whole numbers."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from pipeline.core.text import Affine, Box, Page
from pipeline.documents.arrays import Floats, Grey


def shift(x: float, y: float) -> Floats:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def scale(x: float, y: float) -> Floats:
    return np.diag(np.array([x, y, 1], np.float64))


def turn(angle: float) -> Floats:
    """Clockwise about the origin, in radians."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def apply(matrix: Floats, points: Floats) -> Floats:
    """Transform points of shape (..., 2)."""
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def angle_of(matrix: Floats) -> float:
    """The direction that the x axis is turned to."""
    return math.atan2(matrix[1, 0], matrix[0, 0])


def corners(boxes: Sequence[Box]) -> Floats:
    """N x 4 x 2, clockwise from the top left."""
    return np.array(boxes, np.float64).reshape(-1, 4)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]


def upright_frame(width: float, height: float, angle: float) -> tuple[Floats, float, float]:
    """For a page whose text runs at `angle`: the transform that levels it, and the size that then holds the page."""
    outline = apply(turn(-angle), corners([(0, 0, width, height)])[0])
    across, down = np.ptp(outline, axis=0).round(6).tolist()
    return shift(*-outline.min(axis=0)) @ turn(-angle), across, down


def as_affine(matrix: Floats) -> Affine:
    a, b, c, d, e, f = matrix[:2].ravel().tolist()
    return a, b, c, d, e, f


def warp(image: Grey, matrix: Floats, width: int, height: int) -> Grey:
    """The image moved by `matrix`, with its border continued outwards."""
    on_centres = shift(-0.5, -0.5) @ matrix @ shift(0.5, 0.5)
    return np.asarray(cv2.warpAffine(image, on_centres[:2], (width, height), borderMode=cv2.BORDER_REPLICATE))


def cut_upright(image: Grey, page: Page, box: Box, size: tuple[int, int] | None = None) -> Grey:
    """A box of the page's upright frame out of its `image` as displayed. By default at that image's resolution."""
    to_image = scale(image.shape[1], image.shape[0]) @ np.reshape([*page.display_transform, 0, 0, 1], (3, 3))
    across, down, zoom = box[2] - box[0], box[3] - box[1], math.hypot(to_image[0, 0], to_image[1, 0])
    width, height = size or (max(round(across * zoom), 1), max(round(down * zoom), 1))
    to_cut = scale(width / across, height / down) @ shift(-box[0], -box[1])
    return warp(image, to_cut @ np.linalg.inv(to_image), width, height)


def resize(image: Grey, width: float, height: float) -> Grey:
    """Averages when it reduces, so that thin strokes survive."""
    size = max(round(width), 1), max(round(height), 1)
    method = cv2.INTER_AREA if size[1] < image.shape[0] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image, size, interpolation=method))
