"""What extraction and serving ask of an architecture. What training asks is in `training/architecture.py`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from pipeline.core.text import DocumentText
from pipeline.models.backend import Backend
from pipeline.models.common.candidates import Proposals

Shapes = dict[str, tuple[int, ...]]
"""By tensor, without the batch axis."""


class Graph(NamedTuple):
    """An ONNX graph that a back end runs."""

    file: str
    template: str
    """The folder in `triton_models` that has its configuration."""
    buckets: Sequence[Shapes]
    """For each size that requests are padded to, the shapes of the inputs that vary."""
    half_precision: bool
    """Whether a GPU should run it in FP16."""


class Agreement(NamedTuple):
    """How two back ends compare on requests of one size."""

    size: str
    gap: float
    """The largest difference between two scores."""
    faults: list[str]


class Predictor(Protocol):
    """One model's steps before and after its graphs. It needs no torch, and loads nothing until it proposes."""

    @property
    def graphs(self) -> Sequence[Graph]:
        """In the order in which they run. Each takes its inputs from the request or from an earlier graph."""

    @property
    def ensemble(self) -> str | None:
        """The folder in `triton_models` that chains the graphs. Without one, clients call the only graph."""

    @property
    def dimensions(self) -> Mapping[str, tuple[int, ...] | None]:
        """By tensor, the first dimensions, where they differ from one model to another. None if the model lacks it."""

    def propose(self, text: DocumentText, backend: Backend) -> Proposals: ...

    def require_batchable(self) -> None:
        """Raises TcpnError if a server's batches would change the model's scores."""

    def compare(self, reference: Backend, backend: Backend) -> Iterator[Agreement]:
        """Runs made-up pages of every size through both back ends."""
