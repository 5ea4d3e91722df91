"""Where `unseat up` listens, and the URLs that follow from that."""

import errno
import ipaddress
import socket
from urllib.parse import urlsplit

import psutil

from config.installation.errors import Problem
from config.installation.folder import Address

LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def claim_port(host: str, port: int) -> int:
    """The port, once it is known to be free. For port 0, any free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Problem(
                f"Port {port} on {host} is in use by another program. Choose one with --port."
            ) from error
        raise Problem(f"Can't listen on {authority(host, port)}: {error.strerror}.") from error
    except (TypeError, UnicodeError) as error:
        raise Problem(f"--host {host!r} is not an address.") from error


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def address_of(host: str, port: int, public_url: str | None) -> Address:
    public_host = _network_address() if host in LOOPBACK_OF else host
    return Address(
        local_url=f"http://{authority(LOOPBACK_OF.get(host, host), port)}",
        public_url=origin(public_url or f"http://{authority(public_host, port)}"),
    )


def origin(url: str) -> str:
    """The URL as a browser would name it in an Origin header."""
    try:
        parts = urlsplit(url.strip())
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError as error:
        raise Problem(f"The public URL {url!r} is not a URL: {error}.") from error
    default_port = {"http": 80, "https": 443}.get(parts.scheme)
    extras = parts.path.strip("/") or parts.query or parts.fragment or parts.username
    if not default_port or not host or " " in host or extras:
        raise Problem(
            f"The public URL must look like https://unseat.example.com, with no path; got {url!r}."
        )
    named = authority(host, port or default_port).removesuffix(f":{default_port}")
    return f"{parts.scheme}://{named}"


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", *LOOPBACK_OF.values())


def _network_address() -> str:
    """The first address that other machines might reach."""
    found = (
        ipaddress.ip_address(address.address)
        for addresses in psutil.net_if_addrs().values()
        for address in addresses
        if address.family == socket.AF_INET
    )
    return str(next((ip for ip in found if not (ip.is_loopback or ip.is_link_local)), "127.0.0.1"))
