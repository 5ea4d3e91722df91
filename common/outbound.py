"""Requests to other people's servers, each with a total deadline and a size limit.

aiohttp carries the bytes, because it is the faster with hundreds of streams and can check each
address as it connects. It is slow to import, so that is done late. Replies and errors have httpx's
types, as in the client. Model calls use `Client.send` directly, and keep their own limits.
"""

import asyncio
import errno
import socket
import ssl
import urllib.request
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, Self

import httpx
import yarl

from unseat.shared.proxies import LOOPBACK

if TYPE_CHECKING:
    import aiohttp

CONNECT_SECONDS = 15
SILENT_SECONDS = 60  # so that a dead server does not use up a long deadline
KEEP_ALIVE_SECONDS = 4  # just under the five after which many servers hang up
REDIRECTS = {301, 302, 303, 307, 308}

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


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _route(address: str, by_proxy: bool) -> tuple[yarl.URL, str | None]:
    """The address as it is sent, and its proxy. Proxy variables don't apply to this machine."""
    url = yarl.URL(str(httpx.URL(address)), encoded=True)
    proxies = urllib.request.getproxies() if by_proxy and url.host not in LOOPBACK else {}
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(url.host_port_subcomponent or ""):
        return url, None
    return url, proxy if "://" in proxy else f"http://{proxy}"


class Client:
    """For any number of requests at once. It keeps no cookies, since it talks to many servers."""

    def __init__(self, by_proxy: bool, **connecting: Any) -> None:
        import aiohttp

        self._route = lru_cache(lambda address: _route(address, by_proxy))
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                ssl=_tls(), limit=0, keepalive_timeout=KEEP_ALIVE_SECONDS, **connecting
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def send(
        self, method: str, address: str, headers: Mapping[str, str], body: bytes, **options: Any
    ) -> "aiohttp.ClientResponse":
        """One request, with no limit and no redirect. Use the reply in `async with`."""
        url, proxy = self._route(address)
        return await self._session.request(
            method,
            url,
            headers=headers,
            data=body or None,
            proxy=proxy,
            allow_redirects=False,
            **options,
        )


def connect() -> Client:
    return Client(by_proxy=True)


def connect_only_to(is_allowed: Callable[[str], bool]) -> Client:
    """A client that refuses any IP address but those allowed. It uses no proxy, which hides them.

    Each connection is checked as it is made, so no redirect or second DNS answer gets past.
    """

    def checked_socket(target: "aiohttp.AddrInfoType") -> socket.socket:
        family, kind, protocol, _, (address, *_) = target
        if not is_allowed(address):
            raise PermissionError(errno.EACCES, "it is at a private address")
        return socket.socket(family, kind, protocol)

    return Client(by_proxy=False, socket_factory=checked_socket)


@asynccontextmanager
async def request(
    http: Client, method: str, url: str, limits: Limits, **options: Any
) -> AsyncIterator[httpx.Response]:
    """Yields the reply, still unread. However the block reads it, the limits hold.

    `options` are httpx's: `headers`, `params`, `json` or `content`.
    """
    async with asyncio.timeout(limits.seconds):
        reply = await _follow(http, method, url, limits.redirects, options)
        async with reply, limited(reply, limits.most_bytes) as response:
            yield response


async def _follow(
    http: Client, method: str, url: str, redirects: int, options: dict[str, Any]
) -> "aiohttp.ClientResponse":
    """Follows redirects itself, since each may need another proxy."""
    import aiohttp

    patience = aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=SILENT_SECONDS)
    try:
        outgoing = httpx.Request(method, url, **options)
        address, headers, body = outgoing.url, outgoing.headers, outgoing.content
        headers.pop("host", None)
        for _ in range(redirects + 1):
            reply = await http.send(method, str(address), headers, body, timeout=patience)
            if not (redirects and reply.status in REDIRECTS and "location" in reply.headers):
                return reply
            reply.close()
            earlier, address = address, address.join(reply.headers["location"])
            if (address.scheme, address.netloc) != (earlier.scheme, earlier.netloc):
                headers.pop("authorization", None)
    except (aiohttp.ClientError, httpx.InvalidURL, ValueError) as error:
        raise httpx.RequestError(str(error)) from error
    raise httpx.TooManyRedirects(f"It redirects more than {redirects} times.")


@asynccontextmanager
async def limited(
    reply: "aiohttp.ClientResponse", most_bytes: int
) -> AsyncIterator[httpx.Response]:
    """What `Client.send` gave, still unread. Reading more than so many bytes raises `TooLarge`."""
    # aiohttp has undone the encoding.
    headers = [pair for pair in reply.raw_headers if pair[0].lower() != b"content-encoding"]
    async with aclosing(_body(reply, most_bytes)) as body:
        yield httpx.Response(
            reply.status,
            headers=headers,
            content=body,
            request=httpx.Request(reply.method, str(reply.url)),
            extensions={"reason_phrase": (reply.reason or "").encode(errors="replace")},
        )


async def _body(reply: "aiohttp.ClientResponse", most_bytes: int) -> AsyncGenerator[bytes, None]:
    import aiohttp

    size = 0
    try:
        async for chunk in reply.content.iter_any():
            size += len(chunk)
            if size > most_bytes:
                raise TooLarge(f"The reply is over {most_bytes:,} bytes.")
            yield chunk
    except aiohttp.ClientError as error:
        raise httpx.ReadError(str(error)) from error
