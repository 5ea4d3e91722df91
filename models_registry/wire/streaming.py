"""One streamed attempt at a model's server, in any of the vendors' formats."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any, Protocol

import aiohttp
import httpx
import orjson

from common import outbound
from models_registry.wire.errors import classify, failure
from models_registry.wire.prompt_needs import needs_of
from models_registry.wire.sse import Events, parse
from models_registry.wire.text import storable
from models_registry.wire.transcript import StreamError, Transcript
from models_registry.wire.types import Fault, Reply, Request, Target

HEADERS = {
    "content-type": "application/json",
    "accept-encoding": "identity",
    "user-agent": "unseat",
}

MOST_BYTES = 128 * 2**20  # a token takes some 300 bytes of stream
MOST_ERROR_BYTES = 2**16
USAGE_WAIT = 10  # seconds to wait for token counts, once the model has finished
CLOSE_WAIT = 0.2  # and for the end of the body, which lets the connection be used again
LATE = 1  # seconds; a timer that is so late shows that the machine stood still
STALE_CONNECTIONS = 3  # how many closed connections one attempt may meet and go on
STALE_WITHIN = 2  # seconds; a later hang-up came from a server that had taken the call

CONNECTION_ERRORS = (httpx.HTTPError, aiohttp.ClientError, OSError)
MALFORMED = (ValueError, TypeError, AttributeError, LookupError, RecursionError)

Post = Callable[[], Awaitable[aiohttp.ClientResponse]]


class Format(Protocol):
    """One vendor's API. A module that has these names, such as `chat`, is one."""

    def url(self, target: Target) -> str: ...

    def models_url(self, target: Target) -> str: ...

    def headers(self, target: Target) -> dict[str, str]: ...

    def body(self, target: Target, request: Request) -> dict[str, Any]: ...

    @property
    def Reader(self) -> Callable[[Request], Transcript]: ...


class TooLong(Exception):
    pass


def headers_for(wire: Format, target: Target) -> dict[str, str]:
    return HEADERS | wire.headers(target) | dict(target.headers)


async def send(wire: Format, http: outbound.Client, target: Target, request: Request) -> Reply:
    try:
        content = orjson.dumps(wire.body(target, request))
    except MALFORMED as error:
        return failure(None, f"The prompt cannot be sent in this format: {error}", target)
    post = partial(http.send, "POST", wire.url(target), headers_for(wire, target), content)
    for _ in range(STALE_CONNECTIONS + 1):
        attempt = Attempt(target, request, wire.Reader(request))
        reply = await attempt.make(post)
        if not attempt.met_stale_connection(reply):
            break
    return reply


class Attempt:
    def __init__(self, target: Target, request: Request, transcript: Transcript) -> None:
        self.target = target
        self.request = request
        self.transcript = transcript
        self.started = perf_counter()
        self.server_responded = False
        # Times are seconds since the start.
        self.ends_by = target.timeout
        self.pieces_seen, self.last_output_at, self.longest_silence = 0, 0.0, 0.0
        self.cut_off = asyncio.timeout(None)
        self.timer: asyncio.TimerHandle | None = None

    def _deadline(self) -> float:
        silence = self.target.silence_limit
        return min(self.ends_by, self.last_output_at + silence) if silence else self.ends_by

    def _set_timer(self, at: float) -> None:
        if self.timer:
            self.timer.cancel()
        delay = at - (perf_counter() - self.started)
        self.timer = asyncio.get_running_loop().call_later(delay, self._on_timer, at)

    def _on_timer(self, set_for: float) -> None:
        """Output moves the deadline without touching the timer, which would cost time per token."""
        now = perf_counter() - self.started
        if now < self._deadline():
            self._set_timer(self._deadline())
        elif now - set_for > LATE:  # the answer may have come meanwhile, and be waiting to be read
            self._set_timer(now + LATE)
        else:
            self.cut_off.reschedule(0)

    def _note_output(self, at: float) -> None:
        """Text, reasoning and tool calls are output. Pings and empty events are not."""
        transcript = self.transcript
        pieces = len(transcript.pieces) + len(transcript.reasoning)
        for call in transcript.tool_calls.values():
            pieces += 1 + len(call.arguments)
        if pieces != self.pieces_seen:
            if not self.pieces_seen and self.target.on_first_output:
                self.target.on_first_output()
            self.longest_silence = max(self.longest_silence, at - self.last_output_at)
            self.pieces_seen, self.last_output_at = pieces, at

    def met_stale_connection(self, reply: Reply) -> bool:
        """The server had closed a kept connection, as llama.cpp does after every stream."""
        hung_up = reply.fault is Fault.TRANSIENT and not (self.server_responded or reply.timed_out)
        return hung_up and perf_counter() - self.started < STALE_WITHIN

    async def make(self, post: Post) -> Reply:
        self._set_timer(self._deadline())
        try:
            reply = await self._exchange(post)
        except StreamError as error:
            reply = classify(200, {}, error.event, self.target, needs_of(self.request))
            if reply.fault is Fault.RATE_LIMITED and self.transcript.has_output:
                reply = replace(reply, fault=Fault.TRANSIENT, rate_limited_midway=True)
        except TooLong:
            reply = failure(None, f"The reply passed {MOST_BYTES >> 20} MB.", self.target)
        except MALFORMED:
            reply = failure(Fault.TRANSIENT, "The stream could not be read.", self.target)
        finally:
            if self.timer:
                self.timer.cancel()
        if reply.total_ms is not None:
            return reply
        billed = self.transcript.has_output or self.transcript.token_counts or reply.timed_out
        return replace(
            reply,
            total_ms=(perf_counter() - self.started) * 1000,
            usage=self.transcript.usage() if billed else reply.usage,
        )

    async def _exchange(self, post: Post) -> Reply:
        try:
            async with self.cut_off, await post() as response:
                self.server_responded = True
                if response.status != 200:
                    async with outbound.limited(response, MOST_BYTES) as refusal:
                        return await error_reply(refusal, self.target, needs_of(self.request))
                await self._read(response)
                is_page = "text/html" in response.headers.get("content-type", "")
                if is_page and not self.transcript.last_event_at:
                    detail = "The address answered with a web page. Check the base URL."
                    return failure(Fault.NEEDS_ADMIN, detail, self.target)
        except CONNECTION_ERRORS as error:
            if not (self.transcript.finish_reason or self.transcript.closed):
                return self._broken_off(error)
        if not self.transcript.is_whole:
            detail = "The stream ended before the model had finished."
            return failure(Fault.TRANSIENT, detail, self.target)
        silence = max(self.longest_silence, self.transcript.last_event_at - self.last_output_at)
        reply = replace(self.transcript.reply(self.target.max_tokens), longest_silence=silence)
        # LiteLLM answers under the alias that was asked for; this names the deployment behind it.
        deployment = response.headers.get("x-litellm-model-id")
        return replace(reply, fingerprint=storable(deployment)) if deployment else reply

    def _broken_off(self, error: Exception) -> Reply:
        reply = connection_failure(error, self.target)
        if self.cut_off.expired() and self._deadline() < self.ends_by:
            return replace(reply, detail=f"No output for {self.target.silence_limit:.0f} seconds.")
        return reply

    async def _read(self, response: aiohttp.ClientResponse) -> None:
        transcript, events, room = self.transcript, Events(), MOST_BYTES
        while chunk := await response.content.readany():
            at = perf_counter() - self.started
            room -= len(chunk)
            if room < 0:
                raise TooLong
            if found := events.feed(chunk):
                self._read_events(found, at)
                self._note_output(at)
                if transcript.closed and events.stray():
                    break  # it may be an error, which the wait below would leave unread
                if transcript.closed or transcript.finish_reason:
                    wait = CLOSE_WAIT if transcript.closed else USAGE_WAIT
                    self.ends_by = min(at + wait, self.target.timeout)
                    self._set_timer(self.ends_by)
        at = perf_counter() - self.started
        for rest in (*events.close(), events.stray()):
            with suppress(*MALFORMED):  # cut short, or not JSON at all
                self._read_events([rest], at)

    def _read_events(self, events: list[bytes], at: float) -> None:
        transcript = self.transcript
        for data in events:
            if data == b"[DONE]":
                transcript.closed = True
            else:
                transcript.read_event(parse(data), at)
                transcript.last_event_at = at


async def read_up_to(response: httpx.Response, most: int) -> bytes:
    content = bytearray()
    with suppress(httpx.HTTPError):
        async for chunk in response.aiter_bytes():
            content += chunk
            if len(content) > most:
                break
    return bytes(content)


async def error_reply(response: httpx.Response, target: Target, needs: Sequence[str] = ()) -> Reply:
    """What an answer other than HTTP 200 means."""
    content = await read_up_to(response, MOST_ERROR_BYTES)
    try:
        body = parse(content)
    except MALFORMED:
        body = content.decode(errors="replace")
    return classify(response.status_code, response.headers, body, target, needs)


def connection_failure(error: Exception, target: Target) -> Reply:
    """What a time-out or a failed connection means."""
    if isinstance(error, TimeoutError) and not isinstance(error, aiohttp.ClientError):
        detail = f"No complete answer within {target.timeout:g} seconds."
        return replace(failure(Fault.TRANSIENT, detail, target), timed_out=True)
    cause = error.__cause__ if isinstance(error, httpx.HTTPError) else error
    if isinstance(cause, aiohttp.ClientSSLError):
        plain = "WRONG_VERSION_NUMBER" in str(cause)
        why = "It does not speak https there: try http://." if plain else cause.os_error
        return failure(Fault.NEEDS_ADMIN, f"No secure connection could be made. {why}", target)
    if isinstance(cause, aiohttp.ClientHttpProxyError):
        detail = f"The proxy answered {cause.status} when asked for {target.base_url}."
        return failure(Fault.UNREACHABLE, detail, target)
    if isinstance(cause, aiohttp.ClientProxyConnectionError):
        return failure(Fault.UNREACHABLE, f"Could not connect to the proxy {cause.host}.", target)
    if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        return failure(Fault.UNREACHABLE, f"Could not connect to {target.base_url}.", target)
    return failure(Fault.TRANSIENT, "The connection broke before the model had finished.", target)
