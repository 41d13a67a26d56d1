"""The graphs on a Triton server."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from pipeline.core.errors import TcpnError
from pipeline.models.common.inputs import DECODER_OUTPUTS, TAG_OUTPUTS, Tensors, Tile, pad
from pipeline.models.common.sizes import bucket_for
from pipeline.models.folder import Model
from pipeline.models.structext import windows as structext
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
        return self._ask((pad([tile], bucket_for(tile.size)) | fields for tile in tiles), names)

    def run_windows(self, windows: Sequence[structext.Window], picture: NDArray[np.float32]) -> list[Tensors]:
        sized = ((each, structext.bucket_for(each)) for each in windows)
        requests = (structext.pad([each], size, size // 2) | {"picture": picture[None]} for each, size in sized)
        return self._ask(requests, structext.OUTPUTS)

    def _ask(self, requests: Iterator[Tensors], names: Sequence[str]) -> list[Tensors]:
        outputs = []
        while waiting := list(islice(requests, IN_FLIGHT)):
            for answer in self._server.infer(self._name, waiting, names):
                outputs.append({name: batch[0] for name, batch in answer.items()})
        if not all(np.isfinite(array).all() for output in outputs for array in output.values()):
            # They would pass for a document without values.
            raise TcpnError(
                f"Triton at {self._server.address} gives scores that are not numbers: build the model again."
            )
        return outputs

    def close(self) -> None:
        self._server.close()
