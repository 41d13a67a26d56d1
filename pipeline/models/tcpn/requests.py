"""Sends tiles through a back end."""

from collections.abc import Sequence

import numpy as np

from pipeline.models.backend import Backend, Tensors
from pipeline.models.common.sizes import bucket_for, tight
from pipeline.models.tcpn.inputs import DECODER_OUTPUTS, TAG_OUTPUTS, Tile, pad


def run_tiles(backend: Backend, tiles: Sequence[Tile], copy_fields: Sequence[int]) -> list[Tensors]:
    """Each tile's TAG_OUTPUTS and, if there are `copy_fields`, its DECODER_OUTPUTS."""
    padded_size = bucket_for if backend.needs_buckets else tight
    fields = {"copy_fields": np.array([copy_fields or [0]], np.int32)}
    requests = (pad([tile], padded_size(tile.size)) | fields for tile in tiles)
    return backend.run(requests, TAG_OUTPUTS + (DECODER_OUTPUTS if copy_fields else ()))
