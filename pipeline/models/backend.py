"""What runs a model's graphs: this process, or a server."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]


class Backend(Protocol):
    @property
    def needs_buckets(self) -> bool:
        """Whether requests must be padded to one of a few fixed sizes. Padding changes no result."""

    def run(self, requests: Iterable[Tensors], outputs: Sequence[str]) -> list[Tensors]:
        """The named outputs of each request. A request is a batch of one, and its outputs have no batch axis."""
