"""Requests to other people's servers, each with a total deadline and a size limit.

httpx is the interface. aiohttp carries the bytes, because it is the faster with hundreds of
streams and can check each address as it connects. It is slow to import, so that is done late.
Model calls use `connect` too, but keep their own limits while they stream.
"""

import asyncio
import errno
import socket
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from functools import cache
from http.cookiejar import CookieJar
from typing import Any

import httpx

from unseat.shared.proxies import LOOPBACK_DIRECT

CONNECT_SECONDS = 15
SILENT_SECONDS = 60  # so that a dead server does not use up a long deadline
KEEP_ALIVE_SECONDS = 4  # just under the five after which many servers hang up

# All that `request` raises. It includes `TooLarge`, and the deadline's `TimeoutError`.
FAILURES = (httpx.HTTPError, OSError)


@dataclass(frozen=True)
class Limits:
    seconds: float
    """For everything: connecting, redirects, and reading the reply."""
    most_bytes: int
    """Of the reply, once decompressed."""
    redirects: int = 0
    """How many to follow. With none, a redirect is the reply."""


class TooLarge(httpx.HTTPError):
    """The reply passed its size limit."""


class NoCookies(CookieJar):
    def extract_cookies(self, response: Any, request: Any) -> None:
        """Keep none: one client talks to many servers."""


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def connect() -> httpx.AsyncClient:
    """A client for any number of requests at once. Proxy variables apply, except to loopback."""
    from httpx_aiohttp import HttpxAiohttpClient

    return HttpxAiohttpClient(
        verify=_tls(),
        cookies=NoCookies(),
        limits=httpx.Limits(max_connections=None, keepalive_expiry=KEEP_ALIVE_SECONDS),
        timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
        mounts=LOOPBACK_DIRECT,
    )


def connect_only_to(is_allowed: Callable[[str], bool]) -> httpx.AsyncClient:
    """A client that refuses any IP address but those allowed. It uses no proxy, which hides them.

    Each connection is checked as it is made, so no redirect or second DNS answer gets past.
    """
    import aiohttp
    from httpx_aiohttp import AiohttpTransport

    def checked_socket(target: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, (address, *_) = target
        if not is_allowed(address):
            raise PermissionError(errno.EACCES, "it is at a private address")
        return socket.socket(family, kind, protocol)

    def session() -> aiohttp.ClientSession:
        connector = aiohttp.TCPConnector(socket_factory=checked_socket)
        return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())

    # The session checks certificates against the system's list. Without `verify`, the transport
    # would still load a list of its own each time, which is slow.
    transport = AiohttpTransport(client=session, verify=_tls())
    return httpx.AsyncClient(transport=transport, trust_env=False)


@asynccontextmanager
async def request(
    http: httpx.AsyncClient, method: str, url: str, limits: Limits, **options: Any
) -> AsyncIterator[httpx.Response]:
    """Yields the reply, still unread. However the block reads it, the limits hold.

    `options` are httpx's: `headers`, `params`, `json` or `content`.
    """
    async with asyncio.timeout(limits.seconds):
        response = await _send(http, method, url, limits.redirects, options)
        async with aclosing(response), aclosing(_body(response, limits.most_bytes)) as body:
            headers = response.headers.copy()
            headers.pop("content-encoding", None)  # `_body` has undone it
            yield httpx.Response(
                response.status_code,
                headers=headers,
                content=body,
                request=response.request,
                extensions=response.extensions,
            )


async def _send(
    http: httpx.AsyncClient, method: str, url: str, redirects: int, options: dict[str, Any]
) -> httpx.Response:
    """Follows redirects itself, since httpx would read the body of each, however large."""
    import aiohttp

    try:
        outgoing = http.build_request(method, url, timeout=SILENT_SECONDS, **options)
        for _ in range(redirects + 1):
            # aiohttp makes the header for a name and password in the address, and refuses a second.
            response = await http.send(outgoing, auth=httpx.Auth(), stream=True)
            if not (redirects and response.next_request):
                return response
            await response.aclose()
            outgoing = response.next_request  # without the Authorization header, if it changes host
    except (aiohttp.ClientError, httpx.InvalidURL, ValueError) as error:
        raise httpx.RequestError(str(error)) from error
    raise httpx.TooManyRedirects(f"It redirects more than {redirects} times.")


async def _body(response: httpx.Response, most_bytes: int) -> AsyncGenerator[bytes, None]:
    if "," in response.headers.get("content-encoding", ""):
        # One chunk of it could fill the memory before it is counted.
        raise httpx.DecodingError("The reply is compressed more than once.")
    size = 0
    async for chunk in response.aiter_bytes():
        size += len(chunk)
        if size > most_bytes:
            raise TooLarge(f"The reply is over {most_bytes:,} bytes.")
        yield chunk
