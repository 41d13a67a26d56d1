"""Serves the review page."""

import logging
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from ipaddress import ip_address

from waitress.server import create_server

from pipeline.core.errors import TcpnError
from pipeline.review.app import MAX_REQUEST_BYTES, create_app
from pipeline.review.rows import Rows
from pipeline.storage.models import load_model

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True, slots=True)
class Review:
    url: str
    """With the secret token, after a `#` so that it is in no request line."""
    is_loopback: bool
    waiting: int
    """How many rows need review."""
    serve: Callable[[], None]
    """Answers requests until the process is interrupted."""


@contextmanager
def open_review(dest: str, reviewer: str, model: str | None, host: str, port: int) -> Iterator[Review]:
    """Listens on `port`, or on any free one if it is 0."""
    with _listen(host, port) as listener, closing(Rows(dest)) as rows:
        bound, port = listener.getsockname()[:2]
        address = ip_address(bound)
        name = (socket.gethostname() if address.is_unspecified else host).lower()
        token = secrets.token_urlsafe(24)
        app = create_app(rows, load_model(model), reviewer, token, {name, *_LOOPBACK_NAMES})
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns whenever a request has to wait.
        server = create_server(app, sockets=[listener], max_request_body_size=MAX_REQUEST_BYTES, ident="tcpn")
        url = f"http://{f'[{name}]' if ':' in name else name}:{port}/#{token}"
        yield Review(url, address.is_loopback, rows.queue.count_open(), server.run)


def _listen(host: str, port: int) -> socket.socket:
    if not host:
        raise TcpnError("--host is empty: give an address or a name.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise TcpnError(f"Cannot listen on {host}, port {port}: {cause}. Try another --port or --host.") from error
