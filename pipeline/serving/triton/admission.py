"""What a server must show before a run gives it documents."""

from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime

from pipeline.core.errors import TcpnError
from pipeline.files.base import Store
from pipeline.models.folder import Model
from pipeline.models.pointer import read_pointer
from pipeline.serving.triton.client import TritonBackend
from pipeline.serving.triton.comparison import compare_buckets
from pipeline.serving.triton.server import Server

BUILD_SECONDS = 900
"""After a promotion, the serving machine has this long to build and load the version."""


def await_model(address: str, model: Model, store: Store, on_wait: Callable[[str], None] | None) -> None:
    """Refuses a server that lacks the model, unless `store` is a registry whose pointer has only just moved."""
    with closing(Server(address)) as server:
        if server.serves(model):
            return
        pointer = read_pointer(store)
        age = (datetime.now(UTC) - pointer.moved_at).total_seconds() if pointer else BUILD_SECONDS
        wait = BUILD_SECONDS - max(age, 0)
        if wait > 0 and on_wait:
            on_wait(
                f"Waiting up to {wait:.0f} s for Triton at {address} to serve the new model {model.version}, "
                "which tcpn triton build --follow adds."
            )
        server.require(model, wait)


def require_agreement(address: str, model: Model) -> None:
    """A plan that was built unattended has been seen by nobody, and a bad one would write wrong values."""
    with closing(TritonBackend(address, model)) as backend:
        if any(agreement.faults for agreement in compare_buckets(model, backend)):
            raise TcpnError(
                f"Triton at {address} differs from model {model.version}, so it gets no work: see tcpn triton check."
            )
