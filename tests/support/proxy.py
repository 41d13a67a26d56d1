"""A loopback proxy in front of the tests' S3 server, which records requests and misbehaves on demand."""

import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from tests.support.s3 import PORT

_ERRORS = {
    "throttle": (503, "SlowDown"),
    "too_many": (429, "TooManyRequests"),
    "deny": (403, "AccessDenied"),
    "mismatch": (412, "PreconditionFailed"),
}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _handle(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = unquote(self.path)
        fault = self.server.fault(self.command, path)
        if fault == "bare_etags":
            fault = "mismatch" if '"' in self.headers.get("If-Match", "") else None
        self.server.requests.append((self.command, path, fault))
        self.close_connection = fault is not None
        if fault in _ERRORS:
            status, code = _ERRORS[fault]
            error = f"<Error><Code>{code}</Code></Error>".encode()
            self._answer(status, [("Content-Length", len(error)), ("Connection", "close")], error)
        elif fault != "down":
            with closing(HTTPConnection("127.0.0.1", PORT)) as upstream:
                upstream.request(self.command, self.path, body, dict(self.headers))
                reply = upstream.getresponse()
                data = reply.read()
            headers = [header for header in reply.getheaders() if header[0] != "Transfer-Encoding"]
            if "Content-Length" not in reply.headers:
                headers.append(("Content-Length", len(data)))
            if fault != "lose_answer":
                self._answer(reply.status, headers, data[: len(data) // 2] if fault == "cut" else data)

    do_GET = do_PUT = do_HEAD = do_DELETE = _handle

    def _answer(self, status, headers, data):
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data)

    def handle(self):
        with suppress(ConnectionError):  # Tests kill clients.
            super().handle()


@contextmanager
def s3_proxy():
    """Set `fault` to a function of method and path.

    It gives None, `down`, `cut`, `lose_answer`, `bare_etags` or one of `_ERRORS`.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as proxy:
        proxy.url = f"http://127.0.0.1:{proxy.server_port}"
        proxy.requests = []
        proxy.fault = lambda method, path: None
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        yield proxy
        proxy.shutdown()
