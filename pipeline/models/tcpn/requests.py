"""Sends tiles through a back end."""

from collections.abc import Sequence

import numpy as np

from pipeline.models.backend import Backend, Tensors
from pipeline.models.common.sizes import bucket_for, tight
from pipeline.models.manifest import Manifest
from pipeline.models.tcpn.inputs import DECODER_OUTPUTS, TAG_OUTPUTS, Tile, for_format, pad


def run_tiles(backend: Backend, tiles: Sequence[Tile], manifest: Manifest) -> list[Tensors]:
    """Each tile's TAG_OUTPUTS and, if a field is in copy mode, its DECODER_OUTPUTS."""
    copy_fields = manifest.copy_fields
    padded_size = bucket_for if backend.needs_buckets else tight
    fields = {"copy_fields": np.array([copy_fields or [0]], np.int32)}
    requests = (for_format(pad([tile], padded_size(tile.size)), manifest.format_version) | fields for tile in tiles)
    return backend.run(requests, TAG_OUTPUTS + (DECODER_OUTPUTS if copy_fields else ()))
