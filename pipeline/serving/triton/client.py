"""The graphs on a Triton server."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from pipeline.errors import TcpnError
from pipeline.models.folder import Model
from pipeline.models.tcpn.inputs import DECODER_OUTPUTS, TAG_OUTPUTS, Tensors, Tile, pad
from pipeline.models.tcpn.sizes import bucket_for
from pipeline.serving.triton import served_name
from pipeline.serving.triton.server import Server

IN_FLIGHT = 16
"""Tiles of one document. More would fill no larger batch, and a long PDF would be in memory padded all at once."""


def require_served(address: str, model: Model, wait: float = 0) -> None:
    with closing(Server(address)) as server:
        server.require(model, wait)


class TritonBackend:
    """Sends each tile as a request of its own, padded to its bucket. Batches are the server's business."""

    def __init__(self, address: str, model: Model) -> None:
        self._server = Server(address)
        self._name = served_name(model)

    def run(self, tiles: Sequence[Tile], copy_fields: Sequence[int]) -> list[Tensors]:
        names = TAG_OUTPUTS + (DECODER_OUTPUTS if copy_fields else ())
        fields = {"copy_fields": np.array([copy_fields or [0]], np.int32)}
        outputs = []
        for start in range(0, len(tiles), IN_FLIGHT):
            requests = [pad([tile], bucket_for(tile.size)) | fields for tile in tiles[start : start + IN_FLIGHT]]
            for answer in self._server.infer(self._name, requests, names):
                outputs.append({name: batch[0] for name, batch in answer.items()})
        if not all(np.isfinite(array).all() for output in outputs for array in output.values()):
            # They would pass for a document without values.
            raise TcpnError(
                f"Triton at {self._server.address} gives scores that are not numbers: build the model again."
            )
        return outputs

    def close(self) -> None:
        self._server.close()
