"""An application behind HTTP: one JSON POST for each answer."""

import asyncio
import re
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import httpx
import jmespath
import orjson
from jmespath.exceptions import JMESPathError

from common import outbound
from models_registry.wire.application.answers import UnreadableAnswer, failed_call, reply_from
from models_registry.wire.application.inputs import body_for
from models_registry.wire.control_tokens import mentions
from models_registry.wire.errors import LONGEST_READ, failure, message_in, retry_after
from models_registry.wire.sse import parse
from models_registry.wire.streaming import CONNECTION_ERRORS, HEADERS, connection_failure
from models_registry.wire.types import Fault, Listing, Reply, Request, Target

MOST_BYTES = 16 * 2**20
WEB_PAGE = re.compile(r"\s*<(!doctype html|html)", re.IGNORECASE)
STREAMS = ("text/event-stream", "application/x-ndjson")

# With these, the call was turned away before the application worked on it.
NOT_TAKEN = {
    408: Fault.TRANSIENT,
    429: Fault.RATE_LIMITED,
    502: Fault.TRANSIENT,
    503: Fault.TRANSIENT,
}
# With these, every call will fail until someone puts it right.
WRONG_SETUP = {
    **dict.fromkeys(range(300, 400), "The address redirects elsewhere. Check it."),
    401: "It wants a key or a header, or did not accept the one sent.",
    405: "It does not take POST there. Check the address.",
}


@dataclass(frozen=True)
class Exchange:
    response: httpx.Response | None  # None if no whole reply came
    reply: Reply


class Endpoint:
    async def send(self, http: outbound.Client, target: Target, request: Request) -> Reply:
        return (await exchange(http, target, request)).reply

    async def list_models(self, http: outbound.Client, target: Target) -> Listing:
        """Nothing is asked, since any call may have side effects."""
        return Listing(ok=True, detail="An application lists no models.")


def headers_for(target: Target) -> dict[str, str]:
    key = {"authorization": f"Bearer {target.api_key}"} if target.api_key else {}
    return HEADERS | key | dict(target.headers)


async def exchange(http: outbound.Client, target: Target, request: Request) -> Exchange:
    body, started = orjson.dumps(body_for(target, request)), perf_counter()
    try:
        async with asyncio.timeout(target.timeout):
            response = await _post(http, target, body)
    except CONNECTION_ERRORS as error:
        total_ms = (perf_counter() - started) * 1000
        return Exchange(None, replace(_no_reply(error, target), total_ms=total_ms))
    total_ms = (perf_counter() - started) * 1000
    return Exchange(response, replace(_read(response, target, request), total_ms=total_ms))


async def _post(http: outbound.Client, target: Target, body: bytes) -> httpx.Response:
    reply = await http.send("POST", target.base_url, headers_for(target), body)
    async with reply, outbound.limited(reply, MOST_BYTES) as response:
        await response.aread()
    return response


def _no_reply(error: Exception, target: Target) -> Reply:
    if isinstance(error, outbound.TooLarge):
        return failed_call(f"The reply passed {MOST_BYTES >> 20} MB.", target)
    reply = connection_failure(error, target)
    if reply.fault is not Fault.TRANSIENT:  # no connection was made
        return reply
    if reply.timed_out:
        return replace(failed_call(reply.detail, target), timed_out=True)
    # One more try, since the server may only have closed a connection that was kept open.
    return failed_call("The connection broke before it had answered.", target, most_attempts=2)


def _read(response: httpx.Response, target: Target, request: Request) -> Reply:
    if not response.is_success:
        return _http_error(response, target)
    if response.headers.get("content-type", "").startswith(STREAMS):
        detail = "It streams its reply. Have it answer in one piece, as text or JSON."
        return replace(failed_call(detail, target), fault=Fault.NEEDS_ADMIN)
    try:
        answer = _answer_in(response, target.answer_path)
        return reply_from(answer, target, lambda: mentions(request.messages))
    except UnreadableAnswer as error:
        return failed_call(f"The answer could not be read. {error}", target)


def _answer_in(response: httpx.Response, path: str) -> Any:
    text = response.text.removeprefix("\ufeff")
    if WEB_PAGE.match(text) and "html" in response.headers.get("content-type", ""):
        raise UnreadableAnswer("It is a web page. Check the address and the headers.")
    must_be_json = path or (text and "json" in response.headers.get("content-type", ""))
    try:
        parsed = parse(text.encode())
    except (ValueError, RecursionError):
        if must_be_json:
            raise UnreadableAnswer("It is not JSON.") from None
        return text
    if path:
        return _at_path(parsed, path)
    # Small servers often send JSON without saying so.
    return parsed if must_be_json or (isinstance(parsed, dict) and "text" in parsed) else text


def _at_path(parsed: Any, path: str) -> Any:
    try:
        found = jmespath.search(path, parsed)
    except (JMESPathError, TypeError) as error:
        raise UnreadableAnswer(f"The answer path does not fit it: {error}") from None
    if found is None:
        raise UnreadableAnswer(f"It has nothing at {path}.")
    return found


def check_path(path: str) -> None:
    """Raises ValueError, with the cause."""
    try:
        jmespath.compile(path)
    except (JMESPathError, RecursionError):
        raise ValueError("Give a JMESPath expression, such as choices[0].message.text.") from None


def _http_error(response: httpx.Response, target: Target) -> Reply:
    """By its status alone: the words may be those of any model or service behind it."""
    status = response.status_code
    try:
        said = message_in(parse(response.content))
    except (ValueError, RecursionError):
        said = message_in(response.text[:LONGEST_READ])
    detail = f"HTTP {status}: {said}".removesuffix(": ")
    if advice := WRONG_SETUP.get(status):
        return failure(Fault.NEEDS_ADMIN, f"{advice} {detail}", target)
    if fault := NOT_TAKEN.get(status):
        return replace(failure(fault, detail, target), retry_after=retry_after(response.headers))
    return failed_call(detail, target)
