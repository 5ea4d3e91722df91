import asyncio
import gzip
from contextlib import suppress

import httpx
import pytest

from common import outbound
from common.outbound import Limits
from tests.benchmark_hub.support import Site

GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture
def site():
    with Site() as server:
        yield server


async def read(url, limits):
    async with outbound.connect() as http, outbound.request(http, "GET", url, limits) as response:
        return response.status_code, await response.aread()


def get(url, most_bytes=1000, redirects=0):
    return asyncio.run(read(url, Limits(30, most_bytes, redirects)))


@pytest.mark.parametrize("page", [b"a" * 1000, (200, GZIP, gzip.compress(b"a" * 1000))])
def test_the_size_limit_counts_decompressed_bytes(site, page):
    site.pages["/"] = page
    assert get(site.url) == (200, b"a" * 1000)
    with pytest.raises(outbound.TooLarge):
        get(site.url, most_bytes=999)


def test_a_reply_that_is_compressed_twice_is_refused(site):
    site.pages["/"] = 200, {"Content-Encoding": "gzip, gzip"}, gzip.compress(gzip.compress(b"a"))
    with pytest.raises(httpx.DecodingError, match="more than once"):
        get(site.url)


def test_redirects_are_followed_only_as_far_as_asked(site):
    site.pages["/"] = 302, {"Location": "/next"}, b"moved"
    site.pages |= {"/next": (302, {"Location": "/last"}, b""), "/last": b"here"}
    assert get(site.url) == (302, b"moved")
    assert get(site.url, redirects=2) == (200, b"here")
    with pytest.raises(httpx.TooManyRedirects):
        get(site.url, redirects=1)


@pytest.mark.timeout(20)
def test_the_deadline_ends_a_reply_that_keeps_trickling():
    async def trickle(_, writer):
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with suppress(ConnectionError, asyncio.CancelledError):
            while True:
                writer.write(b".")
                await writer.drain()
                await asyncio.sleep(0.01)
        writer.close()

    async def ask():
        async with await asyncio.start_server(trickle, "127.0.0.1", 0) as server:
            port = server.sockets[0].getsockname()[1]
            await read(f"http://127.0.0.1:{port}", Limits(seconds=0.1, most_bytes=10**6))

    with pytest.raises(TimeoutError):
        asyncio.run(ask())


@pytest.mark.parametrize("url", ["http://", "http://[", "http://127.0.0.1:99999"])
def test_a_malformed_address_is_one_of_the_listed_failures(url):
    with pytest.raises(outbound.FAILURES):
        get(url)


def test_a_proxy_variable_does_not_get_past_the_check_of_addresses(site, monkeypatch):
    monkeypatch.setenv("http_proxy", site.url)
    monkeypatch.setenv("no_proxy", "")

    async def ask():
        async with outbound.connect_only_to(lambda address: False) as http:
            await http.get(site.url)

    with pytest.raises(httpx.ConnectError, match="private address"):
        asyncio.run(ask())
    assert not site.requests
