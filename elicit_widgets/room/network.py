"""The room's listening socket, TLS context and URLs, and a description of its exposure."""

import errno
import ipaddress
import socket
import ssl
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from elicit_widgets.errors import InputError
from elicit_widgets.room.credential_store import ServerOptions

LOOPBACK = "127.0.0.1"
_VIRTUAL_INTERFACE_PREFIXES = (
    "docker",
    "br-",
    "veth",
    "virbr",
    "vmnet",
    "vboxnet",
    "utun",
    "tun",
    "vEthernet",
)


def get_non_loopback_addresses() -> dict[str, str]:
    """Return the interface name of each non-loopback IPv4 address, with the most useful first.

    The addresses are read from the operating system, and no other host is contacted.
    """
    interface_stats, candidates = psutil.net_if_stats(), []
    for interface, entries in psutil.net_if_addrs().items():
        for entry in entries:
            if (
                entry.family == socket.AF_INET
                and interface in interface_stats
                and interface_stats[interface].isup
            ):
                address = ipaddress.IPv4Address(entry.address)
                if not address.is_loopback:
                    candidates.append(
                        (
                            address.is_link_local,
                            interface.startswith(_VIRTUAL_INTERFACE_PREFIXES),
                            interface,
                            address,
                        )
                    )
    return {str(address): interface for *_, interface, address in sorted(candidates)}


def parse_public_address(text: str) -> str:
    """Validate the URL in `text`, and end it with a slash, since the page's assets are under it."""
    if not (text := text.strip()):
        return ""
    try:
        parts = urlsplit(text)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or any(character in text for character in "?#@; ,'\""):
        raise InputError(f"A public address looks like https://example.org/room/, not {text!r}.")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}/"


def create_ssl_context(options: ServerOptions) -> ssl.SSLContext | None:
    """Load the certificate and key in `options`, or return None if there is no certificate."""
    if not options.certificate:
        if options.key:
            raise InputError("A private key needs its certificate.")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    key_path = Path(options.key).expanduser() if options.key else None
    try:
        context.load_cert_chain(Path(options.certificate).expanduser(), key_path, password="")
    except FileNotFoundError as error:
        raise InputError("The certificate or its key is not at the path given.") from error
    except OSError as error:
        raise InputError(
            "The certificate cannot be used. It and its key must be a matching pair of PEM files, "
            "with no password."
        ) from error
    return context


def create_listening_socket(options: ServerOptions, last_port: int) -> socket.socket:
    """Listen on `options.port`. If it is unset, try `last_port` and then any free port."""
    if options.port is not None and options.port not in range(65536):
        raise InputError(f"A port is a whole number up to 65535, not {options.port!r}.")
    host, port = "" if options.network else LOOPBACK, options.port or last_port
    try:
        return socket.create_server((host, port), backlog=512)
    except OSError as error:
        if options.port or not port:
            cause = "is in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
            raise InputError(f"Port {port} {cause}. Choose another.") from error
    return socket.create_server((host, 0), backlog=512)


def get_base_url(options: ServerOptions, port: int, preferred_host: str) -> str:
    """Return the URL with which the room's links begin."""
    if options.address:
        return options.address
    host = LOOPBACK
    if options.network and (local_addresses := get_non_loopback_addresses()):
        host = preferred_host if preferred_host in local_addresses else next(iter(local_addresses))
    return f"{'https' if options.certificate else 'http'}://{host}:{port}/"


def uses_https(options: ServerOptions) -> bool:
    return options.address.startswith("https") if options.address else bool(options.certificate)


def is_loopback_only(options: ServerOptions) -> bool:
    return not options.network and not options.address


def describe_network_exposure(options: ServerOptions) -> str:
    """Describe who can reach a room with `options`, and what its encryption protects against."""
    if is_loopback_only(options):
        return "Only this computer can reach the room. Experts' own phones and laptops cannot."
    audience = "Anyone on this computer's networks can reach the room"
    if options.address:
        audience = f"Anyone who can reach {options.address} can reach the room"
    elif any(ipaddress.IPv4Address(address).is_global for address in get_non_loopback_addresses()):
        audience = (
            "This computer has a public address, so anyone on the internet may reach the room"
        )
    audience += ", but needs a personal link, or your admission, to see anything."
    if uses_https(options):
        return f"{audience} It is encrypted, and HTTPS protects its page from being altered."
    return (
        f"{audience} It is encrypted, so someone who watches the network cannot read links or "
        "answers. Someone who can alter the network's traffic could still alter the page and so "
        "read them. A certificate or an HTTPS proxy prevents that."
    )
