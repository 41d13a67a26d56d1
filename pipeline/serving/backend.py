"""What runs a model's graphs."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from pipeline.models.common.inputs import Tensors, Tile
from pipeline.models.structext.windows import Window


class Backend(Protocol):
    def run(self, tiles: Sequence[Tile], copy_fields: Sequence[int]) -> list[Tensors]:
        """Each tile's TAG_OUTPUTS and, if there are `copy_fields`, its DECODER_OUTPUTS, without the batch axis."""
        ...

    def run_windows(self, windows: Sequence[Window], picture: NDArray[np.float32]) -> list[Tensors]:
        """A StrucTexT's outputs for each window of one page, without the batch axis and perhaps padded."""
        ...
