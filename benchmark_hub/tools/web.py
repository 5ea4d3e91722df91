"""Searching and reading the web for a model, which must not reach the team's own network."""

import asyncio
import json
import mimetypes
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from typing import Any

import httpx
from pydantic import BaseModel, ValidationError

from benchmark_hub.tools import documents
from benchmark_hub.tools.definitions import ARGUMENTS, PART_CHARACTERS, ReadPage, Search
from common import errands, outbound
from models_registry.wire.text import storable
from replay_sets.reading.errors import Unreadable

Network = IPv4Network | IPv6Network

LIMITS = outbound.Limits(seconds=20, most_bytes=5 * 2**20, redirects=5)
HEADERS = {"User-Agent": "Unseat benchmark reader"}
RESULTS = 8
ALWAYS_FOUND = "weather"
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

        return [storable(text) for text in errands.wait_for(together())]

    async def _use(self, function: dict[str, str]) -> str:
        if function["name"] not in ARGUMENTS:
            return f"Error: the only tools are {' and '.join(ARGUMENTS)}."
        try:
            arguments = ARGUMENTS[function["name"]].model_validate_json(function["arguments"])
            return await (
                self._search(arguments) if isinstance(arguments, Search) else self._read(arguments)
            )
        except ValidationError as error:
            first = error.errors()[0]
            return f"Error in {'.'.join(map(str, first['loc'])) or 'the arguments'}: {first['msg']}"
        except TimeoutError:
            return f"Error: the page took over {LIMITS.seconds} seconds."
        except (*outbound.FAILURES, Unreadable, ValueError) as error:
            return f"Error: the page could not be read. {error}"

    async def _search(self, arguments: Search) -> str:
        if not self.search_url:
            return "Error: there is no search service. You can still read pages by address."
        if not (query := BANG.sub("", arguments.query).strip()):
            return "Error: the query has no words."
        hits = await self._hits(query)
        # One blocked engine is common. If all are, even a common word finds nothing.
        blocked = [] if hits.results else hits.unresponsive_engines
        if blocked and not (await self._hits(ALWAYS_FOUND)).results:
            raise SearchDown(f"Its engines give nothing ({'; '.join(map(': '.join, blocked))}).")
        found = [hit.model_dump(exclude_none=True) for hit in hits.results if hit.url]
        return json.dumps(found[:RESULTS], ensure_ascii=False, indent=1)[:PART_CHARACTERS]

    async def _hits(self, query: str) -> Hits:
        url = f"{self.search_url.rstrip('/').removesuffix('/search')}/search"
        try:
            # An admin chose the search service, so it may be at any address.
            response = await _get(url, lambda _: True, {"q": query, "format": "json"})
            return Hits.model_validate_json(response.content)
        except ValidationError as error:
            raise SearchDown("Its reply is not SearXNG's JSON.") from error
        except (*outbound.FAILURES, Unreadable) as error:
            raise SearchDown(str(error) or "It timed out.") from error

    async def _read(self, arguments: ReadPage) -> str:
        if not arguments.url.lower().startswith(("http://", "https://")):
            raise Unreadable("Its address must start with http:// or https://.")
        response = await _get(arguments.url, lambda address: may_read(address, self.allowed))
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        extension = ".html" if "html" in media_type else mimetypes.guess_extension(media_type)
        text = await asyncio.to_thread(
            documents.text_of, response.content, f"page{extension}", response.charset_encoding
        )
        parts = max(1, -(-len(text) // PART_CHARACTERS))
        shown = text[(arguments.part - 1) * PART_CHARACTERS :][:PART_CHARACTERS]
        return f"Part {arguments.part} of {parts}.\n\n{shown}"


async def _get(
    url: str, is_allowed: Callable[[str], bool], query: dict[str, str] | None = None
) -> httpx.Response:
    async with (
        outbound.connect_only_to(is_allowed) as http,
        outbound.request(http, "GET", url, LIMITS, headers=HEADERS, params=query) as response,
    ):
        if response.is_error:
            raise Unreadable(f"It answered {response.status_code}.")
        try:
            await response.aread()
        except outbound.TooLarge:
            raise Unreadable(f"It is over {LIMITS.most_bytes // 2**20} MB.") from None
        return response
