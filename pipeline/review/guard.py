"""Keeps other sites, other hosts and other users of the machine away from the documents."""

import secrets
from collections.abc import Collection
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def guard(app: Flask, token: str, hosts: Collection[str]) -> None:
    """Everything but the page's own files needs the token.

    It travels in a header, because a browser would send a cookie to every other server on the same host.
    """

    @app.before_request
    def check() -> None:
        if urlsplit(f"//{request.host}").hostname not in hosts:
            abort(403, "This server does not answer under that name.")
        if request.origin is not None and request.origin.partition("://")[2] != request.host:
            abort(403, "Other sites may not use this server.")
        given = request.headers.get("Authorization", "").encode()
        if request.endpoint not in ("index", "static") and not secrets.compare_digest(
            given, f"Bearer {token}".encode()
        ):
            abort(401, "Open the whole address that tcpn review printed. It is new each time the command starts.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response
