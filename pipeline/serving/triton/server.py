"""A connection to a Triton server that outlasts an outage."""

import random
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from pipeline.core.errors import TcpnError
from pipeline.models.backend import Tensors
from pipeline.models.folder import Model
from pipeline.serving.triton import access, served_name

try:
    from tritonclient import grpc
    from tritonclient.utils import InferenceServerException, np_to_triton_dtype
except (ModuleNotFoundError, RuntimeError) as error:  # The second is tritonclient's way to say that grpcio is absent.
    raise TcpnError("Triton needs tcpn's triton extra: install it, as in pip install '.[triton]'.") from error

T = TypeVar("T")

OUTAGE_SECONDS = 300
"""A request is tried again for this long, which covers a restart of the server."""
GREETING_SECONDS = 5
"""Before any work nothing is lost by giving up, and the address may simply be wrong."""
DEADLINE_SECONDS = 60
LOAD_SECONDS = 180
_LONGEST_PAUSE = 8
_FINAL = ("StatusCode.INVALID_ARGUMENT", "StatusCode.UNIMPLEMENTED")
_DENIED = ("StatusCode.UNAUTHENTICATED", "StatusCode.PERMISSION_DENIED")
_TURNED_AWAY = ("handshake", "ssl", "tls", "socket closed", "connection reset", "broken pipe")
_CHANNEL = [
    ("grpc.max_reconnect_backoff_ms", 2000),  # The default of two minutes would outlast most outages.
    ("grpc.lb_policy_name", "round_robin"),  # A name with several addresses stands for several servers.
    ("grpc.enable_http_proxy", 0),  # Requests spell out the documents' text, which a web proxy should not see.
]


class Server:
    """Every failure is a TcpnError: none of them is a document's fault."""

    def __init__(self, address: str) -> None:
        target = access.host_and_port(address)
        self.address = address
        self._tls = access.tls_options(address)
        self._call: dict[str, Any] = {"headers": access.key_header(), "client_timeout": DEADLINE_SECONDS}
        self._client = grpc.InferenceServerClient(target, channel_args=_CHANNEL, **self._tls)

    def serves(self, model: Model, patience: float = 0) -> bool:
        """Raises if the server gives no answer for `patience` seconds."""
        name, seconds = served_name(model), max(patience, GREETING_SECONDS)
        return bool(self._persist(lambda: self._client.is_model_ready(name, **self._call), seconds))

    def require(self, model: Model, wait: float = 0) -> None:
        """Refuses a server that does not have this very model ready within `wait` seconds."""
        until = time.monotonic() + wait
        while not self.serves(model, until - time.monotonic()):
            if time.monotonic() >= until:
                raise TcpnError(
                    f"Triton at {self.address} does not serve model {model.version}: "
                    "add it with tcpn triton build, or see the server's log for why it does not load."
                )
            time.sleep(1)

    def load(self, model: Model) -> None:
        """Returns once the server serves the model from its repository, beside its other versions."""
        name = served_name(model)
        index = self._persist(lambda: self._client.get_model_repository_index(**self._call), GREETING_SECONDS)
        states = {entry.name: entry.state for entry in index.models}
        if name not in states:
            raise TcpnError(
                f"The repository of Triton at {self.address} lacks model {model.version}: run tcpn triton build there."
            )
        if states[name] == "READY":
            return
        try:
            self._client.load_model(name, **self._call | {"client_timeout": LOAD_SECONDS})
        except InferenceServerException as error:
            if "polling is enabled" not in _cause(error):
                raise TcpnError(f"Triton at {self.address} could not load {name}: {_cause(error)}.") from None
        self.require(model, LOAD_SECONDS)

    def infer(self, name: str, requests: Sequence[Tensors], outputs: Sequence[str]) -> list[Tensors]:
        """Sends all requests before it waits for any, so that the server can batch them."""

        def attempt() -> list[Tensors]:
            answers = [self._send(name, request) for request in requests]
            return [{output: answer.result().as_numpy(output) for output in outputs} for answer in answers]

        return self._persist(attempt, OUTAGE_SECONDS)

    def close(self) -> None:
        self._client.close()

    def _send(self, name: str, tensors: Mapping[str, Any]) -> "Future[Any]":
        inputs = [
            grpc.InferInput(key, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(array)
            for key, array in tensors.items()
        ]
        answer: Future[Any] = Future()
        self._client.async_infer(
            name,
            inputs,
            lambda result, error: answer.set_exception(error) if error else answer.set_result(result),
            **self._call,
        )
        return answer

    def _persist(self, call: Callable[[], T], seconds: float) -> T:
        """Pauses grow and are random, so that a cluster's workers do not all return at the same moment."""
        started, pause = time.monotonic(), 0.25
        while True:
            try:
                return call()
            except InferenceServerException as error:
                if error.status() in _DENIED or "protocol is restricted" in _cause(error):
                    raise TcpnError(f"Triton at {self.address} asks for its key: check {access.KEY}.") from None
                if error.status() in _FINAL:
                    raise TcpnError(f"The server at {self.address} refused a request: {_cause(error)}.") from None
                if (waited := time.monotonic() - started) >= seconds:
                    raise TcpnError(
                        f"Triton's gRPC port at {self.address} gave no answer for {waited:.0f} s: {_cause(error)}."
                        f"{self._tls_advice(error)}"
                    ) from None
            time.sleep(min(pause * random.uniform(0.5, 1), seconds - waited))
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _tls_advice(self, error: InferenceServerException) -> str:
        """To gRPC, a server that turns a client away looks like one that is down."""
        if not any(sign in _cause(error).lower() for sign in _TURNED_AWAY):
            return ""
        if self._tls:
            return f" Check that it takes TLS, and the certificates in {access.CA} and {access.CERT}."
        return f" If it takes TLS, write {access.TLS}{self.address}."


def _cause(error: InferenceServerException) -> str:
    return " ".join(str(error.message()).split()).rstrip(".")
