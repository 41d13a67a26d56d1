"""The graphs on a Triton server."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice

import numpy as np

from pipeline.core.errors import TcpnError
from pipeline.models.backend import Tensors
from pipeline.models.folder import Model
from pipeline.serving.triton import served_name
from pipeline.serving.triton.server import Server

IN_FLIGHT = 16
"""The most requests that one document has under way. More would fill no larger batch, and would take memory."""


def require_served(address: str, model: Model, wait: float = 0) -> None:
    with closing(Server(address)) as server:
        server.require(model, wait)


class TritonBackend:
    """Sends each request by itself. The server gathers those of one shape into batches."""

    needs_buckets = True

    def __init__(self, address: str, model: Model) -> None:
        self._server = Server(address)
        self._name = served_name(model)

    def run(self, requests: Iterable[Tensors], outputs: Sequence[str]) -> list[Tensors]:
        unsent, answers = iter(requests), []
        while waiting := list(islice(unsent, IN_FLIGHT)):
            for answer in self._server.infer(self._name, waiting, outputs):
                answers.append({name: batch[0] for name, batch in answer.items()})
        if not all(np.isfinite(array).all() for answer in answers for array in answer.values()):
            # They would pass for a document without values.
            raise TcpnError(
                f"Triton at {self._server.address} gives scores that are not numbers: build the model again."
            )
        return answers

    def close(self) -> None:
        self._server.close()
