"""Keeps the data from other computers, other users of this one, and other sites in the browser.

The token is the first part of every path. A cookie would not do: a browser sends it to every
port of the host, and so to any other server on this computer.
"""

import secrets

from flask import Flask, Response, abort, redirect, request
from werkzeug.wrappers import Response as AnyResponse

LOOPBACK = "127.0.0.1"
MOST_BYTES = 200_000_000
"""The largest upload."""

# Trusted types make the browser refuse any script of ours that would read text as HTML.
_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "frame-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
# A report brings its own policy on what it loads. The sandbox keeps it from the page's origin.
REPORT_POLICY = "sandbox allow-scripts allow-modals allow-downloads; frame-ancestors 'self'"
_HEADERS = {
    "Content-Security-Policy": _PAGE_POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_SINGLE_USE = "single_use"


def guard(app: Flask, token: str, port: int) -> None:
    """Refuse every request that is not the page's own."""
    # A browser leaves out the usual port.
    hosts = [f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")]
    app.config["MAX_CONTENT_LENGTH"] = MOST_BYTES

    @app.before_request
    def check() -> None:
        # A site can point its own name at this computer, but then the Host is that name.
        if (host := request.headers.get("Host")) not in hosts:
            abort(403, f"This page is served only as {hosts[0]}.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, "This page takes no requests from other sites.")
        given = request.path.removeprefix("/").partition("/")[0].encode(errors="replace")
        if not secrets.compare_digest(given, token.encode()) and request.endpoint != _SINGLE_USE:
            abort(403, "Open the whole address that bgms app printed. It is new at every start.")

    @app.after_request
    def restrict(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        response.headers["Cache-Control"] = "no-store"
        return response


def single_use_path(app: Flask, token: str) -> str:
    """A path that leads to the page once, since other users can read a browser's arguments."""
    path, unused = f"/{secrets.token_urlsafe(24)}", [f"/{token}/"]

    @app.get(path, endpoint=_SINGLE_USE)
    def enter() -> AnyResponse:
        try:
            return redirect(unused.pop())
        except IndexError:
            abort(403, "This address works only once. Open the one that bgms app printed.")

    return path
