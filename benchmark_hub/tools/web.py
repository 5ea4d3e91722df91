"""Searching and reading the web for a model, which must not reach the team's own network."""

import asyncio
import errno
import json
import mimetypes
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from typing import Any

import aiohttp
from pydantic import BaseModel, ValidationError

from benchmark_hub.tools import documents
from benchmark_hub.tools.definitions import ARGUMENTS, PART_CHARACTERS, ReadPage, Search
from models_registry.wire.text import storable
from replay_sets.reading.errors import Unreadable

Network = IPv4Network | IPv6Network

SECONDS = 20
MOST_BYTES = 5 * 2**20
RESULTS = 8
SURE_HIT = "weather"
BANG = re.compile(r"(?<!\S)!+")  # SearXNG would redirect to another site
NAT64 = IPv6Network("64:ff9b::/96")
PUBLIC_IPV6 = IPv6Network("2000::/3")
# Azure's host agent has an address from the public range.
HOST_AGENT = IPv4Address("168.63.129.16")


class SearchDown(Exception):
    """The search service failed, which is not the model's fault."""


class Hit(BaseModel):
    url: str | None = None
    title: str | None = None
    content: str | None = None


class Hits(BaseModel):
    results: list[Hit]
    unresponsive_engines: list[tuple[str, str]] = []


def may_read(host: str, allowed: Sequence[Network] = ()) -> bool:
    """Whether an IP address is public, or in one of the private networks that were allowed."""
    address = ip_address(host)
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if any(address in network for network in allowed):
        return True
    routed = address.version == 4 or address in PUBLIC_IPV6
    return routed and address.is_global and not address.is_multicast and address != HOST_AGENT


@dataclass(frozen=True)
class Web:
    search_url: str = ""
    allowed: Sequence[Network] = ()

    def use(self, tool_calls: Sequence[dict[str, Any]]) -> list[str]:
        """What each call returns to the model. They run at the same time."""

        async def together() -> list[str]:
            return await asyncio.gather(*(self._use(call["function"]) for call in tool_calls))

        return [storable(text) for text in asyncio.run(together())]

    async def _use(self, function: dict[str, str]) -> str:
        if function["name"] not in ARGUMENTS:
            return f"Error: the only tools are {' and '.join(ARGUMENTS)}."
        try:
            asked = ARGUMENTS[function["name"]].model_validate_json(function["arguments"])
            return await (self._search(asked) if isinstance(asked, Search) else self._read(asked))
        except ValidationError as error:
            first = error.errors()[0]
            return f"Error in {'.'.join(map(str, first['loc'])) or 'the arguments'}: {first['msg']}"
        except TimeoutError:
            return f"Error: the page took over {SECONDS} seconds."
        except (aiohttp.ClientError, Unreadable, ValueError) as error:
            return f"Error: the page could not be read. {error}"

    async def _search(self, asked: Search) -> str:
        if not self.search_url:
            return "Error: there is no search service. You can still read pages by address."
        if not (query := BANG.sub("", asked.query).strip()):
            return "Error: the query has no words."
        hits = await self._hits(query)
        # One blocked engine is common. If all are, even a sure hit is not found.
        blocked = [] if hits.results else hits.unresponsive_engines
        if blocked and not (await self._hits(SURE_HIT)).results:
            raise SearchDown(f"Its engines give nothing ({'; '.join(map(': '.join, blocked))}).")
        found = [hit.model_dump(exclude_none=True) for hit in hits.results if hit.url]
        return json.dumps(found[:RESULTS], ensure_ascii=False, indent=1)[:PART_CHARACTERS]

    async def _hits(self, query: str) -> Hits:
        url = f"{self.search_url.rstrip('/').removesuffix('/search')}/search"
        try:
            _, body = await _get(url, None, q=query, format="json")
            return Hits.model_validate_json(body)
        except ValidationError as error:
            raise SearchDown("Its reply is not SearXNG's JSON.") from error
        except (aiohttp.ClientError, Unreadable, TimeoutError) as error:
            raise SearchDown(str(error) or "It timed out.") from error

    async def _read(self, asked: ReadPage) -> str:
        if not asked.url.lower().startswith(("http://", "https://")):
            raise Unreadable("Its address must start with http:// or https://.")
        response, body = await _get(asked.url, aiohttp.TCPConnector(socket_factory=self._socket))
        html = "html" in response.content_type
        name = "page.html" if html else f"page{mimetypes.guess_extension(response.content_type)}"
        text = await asyncio.to_thread(documents.text_of, body, name, response.charset)
        parts = max(1, -(-len(text) // PART_CHARACTERS))
        shown = text[(asked.part - 1) * PART_CHARACTERS :][:PART_CHARACTERS]
        return f"Part {asked.part} of {parts}.\n\n{shown}"

    def _socket(self, target: aiohttp.AddrInfoType) -> socket.socket:
        """Checked as each connection is made, so no redirect or second DNS answer gets past."""
        family, kind, protocol, _, (host, *_) = target
        if not may_read(host, self.allowed):
            raise PermissionError(errno.EACCES, "it is at a private address")
        return socket.socket(family, kind, protocol)


async def _get(
    url: str, connector: aiohttp.TCPConnector | None, **query: str
) -> tuple[aiohttp.ClientResponse, bytes]:
    timeout, headers = aiohttp.ClientTimeout(SECONDS), {"User-Agent": "Unseat benchmark reader"}
    async with (
        aiohttp.ClientSession(connector=connector, timeout=timeout, headers=headers) as session,
        session.get(url, params=query, max_redirects=6) as response,
    ):
        if not response.ok:
            raise Unreadable(f"It answered {response.status}.")
        body = bytearray()
        async for chunk in response.content.iter_any():
            body += chunk
            if len(body) > MOST_BYTES:
                raise Unreadable(f"It is over {MOST_BYTES // 2**20} MB.")
        return response, bytes(body)
