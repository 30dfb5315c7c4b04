"""Serves the room's three static files, which are the same for everyone and have no study data."""

import gzip
import ipaddress
import re
from functools import cache
from urllib.parse import urlsplit

from tornado.web import HTTPError, RequestHandler

from elicit_widgets.report.html_pages import STATIC_DIRECTORY, render_template

_CONTENT_TYPES = {"": "text/html", "room.js": "text/javascript", "room.css": "text/css"}
# libsodium needs 'wasm-unsafe-eval', which permits WebAssembly but not JavaScript's eval.
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src data:; "
    "connect-src 'self' {}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_SECURITY_HEADERS = {
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def _is_ip_address(host: str) -> bool:
    try:
        return bool(ipaddress.ip_address(host.strip("[]")))
    except ValueError:
        return False


class SecureRequestHandler(RequestHandler):
    """A base request handler that sets security headers and validates the Host header."""

    def set_default_headers(self) -> None:
        self.clear_header("Server")
        for name, value in _SECURITY_HEADERS.items():
            self.set_header(name, value)
        # Older Safari does not count a socket to the page's own host as 'self'.
        host = self.request.host if re.fullmatch(r"[\w.:-]+", self.request.host) else "invalid"
        socket_url = self.settings["address"].replace("http", "ws", 1)
        socket_url = socket_url or f"{self.request.protocol.replace('http', 'ws')}://{host}"
        self.set_header("Content-Security-Policy", _CONTENT_SECURITY_POLICY.format(socket_url))

    def prepare(self) -> None:
        """Reject unknown host names, to prevent DNS rebinding by another site."""
        host, public_host = self.request.host_name, urlsplit(self.settings["address"]).hostname
        is_https = self.request.protocol == "https"
        if not (host in ("localhost", public_host) or _is_ip_address(host) or is_https):
            raise HTTPError(403)


@cache
def _load_static_file(name: str) -> bytes:
    return (STATIC_DIRECTORY / name).read_bytes() if name else render_template("room.html").encode()


@cache
def _compress_static_file(name: str) -> bytes:
    """Compress the file `name` once, since doing so per request would delay experts' replies."""
    return gzip.compress(_load_static_file(name), mtime=0)


class StaticFileHandler(SecureRequestHandler):
    """Serves the room's page, script and stylesheet."""

    def get(self, name: str) -> None:
        if name not in _CONTENT_TYPES:
            raise HTTPError(404)
        self.set_header("Content-Type", f"{_CONTENT_TYPES[name]}; charset=utf-8")
        self.set_header("Vary", "Accept-Encoding")
        if "gzip" in self.request.headers.get("Accept-Encoding", ""):
            self.set_header("Content-Encoding", "gzip")
            self.write(_compress_static_file(name))
        else:
            self.write(_load_static_file(name))
