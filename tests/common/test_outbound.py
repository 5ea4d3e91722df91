import asyncio
import base64
import gzip
import tracemalloc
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


async def read(url, limits, connect=outbound.connect, **options):
    async with connect() as http, outbound.request(http, "GET", url, limits, **options) as response:
        return response.status_code, await response.aread()


def get(url, most_bytes=1000, redirects=0, **options):
    return asyncio.run(read(url, Limits(30, most_bytes, redirects), **options))


@pytest.mark.parametrize("page", [b"a" * 1000, (200, GZIP, gzip.compress(b"a" * 1000))])
def test_the_size_limit_counts_decompressed_bytes(site, page):
    site.pages["/"] = page
    assert get(site.url) == (200, b"a" * 1000)
    with pytest.raises(outbound.TooLarge):
        get(site.url, most_bytes=999)


def test_a_small_reply_that_unpacks_to_a_huge_one_does_not_fill_the_memory(site):
    site.pages["/"] = 200, GZIP, gzip.compress(bytes(2**26), compresslevel=1)
    get(f"{site.url}/warm-up")
    tracemalloc.start()
    with pytest.raises(outbound.TooLarge):
        get(site.url)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**23


def test_a_token_does_not_follow_a_redirect_to_another_server(site):
    with Site() as other:
        site.pages["/"] = 302, {"Location": "/near"}, b""
        site.pages["/near"] = 302, {"Location": f"{other.url}/far"}, b""
        other.pages["/far"] = b"here"
        assert get(site.url, redirects=2, headers={"Authorization": "Bearer t"}) == (200, b"here")
    assert [headers.get("Authorization") for _, headers in site.requests] == ["Bearer t"] * 2
    assert [headers.get("Authorization") for _, headers in other.requests] == [None]


def test_a_proxy_gets_its_password_and_only_the_hosts_that_it_is_for(site, monkeypatch):
    monkeypatch.setenv("http_proxy", site.url.replace("//", "//ann:s%40cret@"))
    monkeypatch.setenv("no_proxy", "127.0.0.2")
    get("http://models.invalid/")
    [(_, headers)] = site.requests
    assert headers["Proxy-Authorization"] == f"Basic {base64.b64encode(b'ann:s@cret').decode()}"
    with pytest.raises(outbound.FAILURES):
        get(site.url.replace("127.0.0.1", "127.0.0.2"))
    assert len(site.requests) == 1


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
    with pytest.raises(httpx.RequestError, match="private address"):
        get(site.url, connect=lambda: outbound.connect_only_to(lambda address: False))
    assert not site.requests
