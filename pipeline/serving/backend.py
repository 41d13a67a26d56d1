"""What runs a model's two graphs."""

from collections.abc import Sequence
from typing import Protocol

from pipeline.models.tcpn.inputs import Tensors, Tile


class Backend(Protocol):
    def run(self, tiles: Sequence[Tile], copy_fields: Sequence[int]) -> list[Tensors]:
        """Each tile's TAG_OUTPUTS and, if there are `copy_fields`, its DECODER_OUTPUTS, without the batch axis."""
        ...
